# frozen_string_literal: true

require_relative "errors"

module TFGPU
  # Finds the system's C compiler and the tools beside it.
  # Homebrew's shims would link to Homebrew's own glibc, which can hide the driver.
  module CCompiler
    module_function

    def path
      tool("cc", "gcc", "clang")
    end

    # Returns the first program with one of these names.
    def tool(*names)
      folders = ["/usr/bin", *ENV.values_at("HOMEBREW_PATH", "PATH").compact.join(":").split(":")]
      files = folders.grep_v(%r{/Homebrew/shims/}).product(names).map { |parts| File.join(parts) }
      program = files.find { |file| File.file?(file) && File.executable?(file) }
      return program if program

      raise Error, "libtensorflow needs `#{names.first}`, which is not on PATH. " \
                   "Install the system's C compiler: build-essential on Debian and Ubuntu, " \
                   "gcc on Fedora, `xcode-select --install` on macOS."
    end
  end
end
