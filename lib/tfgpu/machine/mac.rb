# frozen_string_literal: true

require_relative "../support/paths"
require_relative "../support/tap"
require_relative "../support/version"

module TFGPU
  # What the Mac's own tools say. An answer that cannot be had is nil.
  class Mac
    SECONDS = 30
    # nvcc drives Apple's clang under this name, and fails obscurely with a real GCC.
    GCC = "/usr/bin/gcc"

    # `root` stands for / in the paths of Apple's programs and python.org's Python.
    def initialize(root: "/", env: ENV, facts: nil)
      @facts = facts
      @root = root
      @env = env
    end

    # Returns what CUDA needs of a Mac.
    def facts
      @facts ||= TFGPU.data("macos")
    end

    # Says why no stack can run here. The block says whether the cards will do.
    def reasons
      return [TFGPU.say(:apple_silicon)] if apple_silicon?

      reasons = [*release_reason]
      reasons << TFGPU.say(:mac_without_card) unless yield
      reasons
    end

    # Returns the release of macOS, as in 10.13 or 14.5.
    def release
      @release ||= ask("/usr/bin/sw_vers", "-productVersion")&.slice(/\A\d+\.\d+/)
    end

    # Also true under Rosetta, where uname says x86_64.
    def apple_silicon?
      ask("/usr/sbin/sysctl", "-n", "hw.optional.arm64") == "1"
    end

    def loaded?(kernel_extension)
      ask("/usr/sbin/kextstat", "-l", "-b", kernel_extension)&.include?(kernel_extension)
    end

    # Returns Apple's own version number for clang, as in 8.0.
    def clang
      ask(GCC, "--version")&.slice(/^Apple (?:LLVM|clang) version (\d+\.\d+)/, 1)
    end

    # Returns the folder of Java 8. The Bazel of that time runs on no other.
    def java_home
      home = ask("/usr/libexec/java_home", "--failfast", "--version", "1.8")
      home if home && File.executable?(File.join(home, "bin/javac"))
    end

    # Returns the path that the user has put in a variable.
    def given(variable)
      text = Text.of(@env[variable]).strip
      Paths.absolute(text) unless text.empty?
    end

    # Lists the Pythons of a series: python.org's, then any on the user's PATH.
    def pythons(series)
      folders = [File.join(@root, "Library/Frameworks/Python.framework/Versions", series, "bin"),
                 *@env["HOMEBREW_PATH"].to_s.split(":")]
      files = folders.map { |folder| File.join(folder, "python#{series}") }
      files.select { |file| File.file?(file) }
    end

    private

    def release_reason
      return if release.nil? || facts["releases"].include?(release)

      oldest, newest = facts["releases"].values_at(0, -1)
      key = (Version[release] < oldest) ? :old_macos : :new_macos
      TFGPU.say(key, release: release, oldest: oldest, newest: newest)
    end

    def ask(program, *arguments)
      run = Subprocess.capture([File.join(@root, program), *arguments], timeout: SECONDS)
      run.stdout.strip if run.success?
    end
  end
end
