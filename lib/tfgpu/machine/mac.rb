# frozen_string_literal: true

require_relative "../support/subprocess"
require_relative "../choice/table"

module TFGPU
  module MacOS
    # What the Mac's own tools say. An answer that cannot be had is nil.
    class Mac
      SECONDS = 30
      # nvcc drives Apple's clang under this name, and fails obscurely with a real GCC.
      GCC = "/usr/bin/gcc"

      # `root` stands for / in the paths of Apple's programs and python.org's Python.
      def initialize(root: "/", env: ENV)
        @root = root
        @env = env
      end

      # As in 10.13, or 14.5.
      def release
        @release ||= ask("/usr/bin/sw_vers", "-productVersion")&.[](/\A\d+\.\d+/)
      end

      # Also true under Rosetta, where uname says x86_64.
      def apple_silicon?
        ask("/usr/sbin/sysctl", "-n", "hw.optional.arm64") == "1"
      end

      def loaded?(kernel_extension)
        ask("/usr/sbin/kextstat", "-l", "-b", kernel_extension)&.include?(kernel_extension)
      end

      # Apple's own version number, as in 8.0.
      def clang
        ask(GCC, "--version")&.[](/^Apple (?:LLVM|clang) version (\d+\.\d+)/, 1)
      end

      # The Bazel of that time runs on Java 8 and no other.
      def java_home
        home = ask("/usr/libexec/java_home", "--failfast", "--version", "1.8")
        home if home && File.executable?(File.join(home, "bin/javac"))
      end

      def given(variable)
        text = @env[variable].to_s.scrub.strip
        File.absolute_path(text.sub(%r{\A~(?=/)}) { Dir.home }) unless text.empty?
      end

      # python.org's, then any on the user's PATH, which Homebrew keeps in HOMEBREW_PATH.
      def pythons(series)
        folders = [File.join(@root, "Library/Frameworks/Python.framework/Versions", series, "bin"),
                   *@env["HOMEBREW_PATH"].to_s.split(":")]
        folders.map { |folder| File.join(folder, "python#{series}") }.select { |file| File.file?(file) }
      end

      private

      def ask(program, *arguments)
        run = Subprocess.capture([File.join(@root, program), *arguments], timeout: SECONDS)
        run.stdout.strip if run.success?
      end
    end
  end
end
