# frozen_string_literal: true

require_relative "subprocess"

module TFGPU
  # Paths as users give them, and what is to be found there.
  module Paths
    # The system's own programs.
    # Homebrew's PATH has compiler shims first, which break Bazel and nvcc.
    SYSTEM = ["/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin"].freeze

    module_function

    # Returns the absolute path, with a leading ~ expanded.
    def absolute(text)
      File.absolute_path(text.sub(%r{\A~(?=/|\z)}) { Dir.home })
    end

    # Returns the file: URL of a path.
    def url(path)
      escaped = path.to_s.b.gsub(%r{[^\w/.@+-]}) { |byte| format("%%%02X", byte.ord) }
      "file://#{escaped}"
    end

    # Returns the path of a file: URL.
    def of_url(url)
      escaped = url.sub(%r{\Afile:(//(localhost)?)?}, "")
      Text.of(escaped.b.gsub(/%\h\h/) { |code| code[1, 2].hex.chr })
    end

    # Lists the folders of the user's PATH. Homebrew resets it, and keeps it in HOMEBREW_PATH.
    def of_user
      (ENV["HOMEBREW_PATH"] || ENV["PATH"]).to_s.b.split(":").reject(&:empty?)
    end

    def which(program, folders = SYSTEM)
      files = folders.map { |folder| File.join(folder, program) }
      files.find { |file| File.file?(file) && File.executable?(file) }
    end

    # Returns the room on the disk that holds or would hold `folder`, or nil if it cannot be read.
    def free_bytes(folder)
      folder = File.dirname(folder) until File.exist?(folder)
      blocks = Subprocess.capture(["df", "-Pk", folder], timeout: 30).stdout[/\s(\d+)\s+\d+%/, 1]
      blocks.to_i * 1024 if blocks
    end
  end
end
