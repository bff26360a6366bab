# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/paths"

module TFGPU
  # Finds the Python that `brew tfgpu venv --python` names.
  class OtherPython
    Found = Struct.new(:path, :version)
    # Behind pyenv's shim or a virtual environment stands the Python that will outlive them.
    QUESTION = "import os, sys; v = '%d.%d' % sys.version_info[:2]; " \
               "print(v); print(os.path.join(sys.base_prefix, 'bin', 'python' + v))"

    # `versions` are those that the keg's TensorFlow has a wheel for.
    def initialize(plan, versions, env)
      @plan = plan
      @versions = versions
      @env = env
    end

    # nil stands for the keg's own.
    def find(wanted)
      return unless wanted

      found = wanted.include?("/") ? at(Paths.absolute(wanted)) : by_version(wanted.strip)
      found if found && checked(found.version) != @plan["python"]
    end

    private

    def at(path)
      ask(path) || raise(InputError, "#{path} is no Python 3. Give --python a version, such as #{@plan["python"]}.")
    end

    def by_version(text)
      version = text[/\A(?:python ?)?(\d+\.\d+)(?:\.\d+)?\z/i, 1]
      raise InputError, "--python takes a version, such as #{@plan["python"]}, or a path." unless version
      return if checked(version) == @plan["python"]

      candidates(version).lazy.map { |path| ask(path) }.find { |each| each&.version == version } ||
        raise(Error, "Python #{version} was not found. Install it (`brew install python@#{version}` or " \
                     "`uv python install #{version}`), or give --python its path.")
    end

    # Homebrew keeps the user's PATH in HOMEBREW_PATH.
    def candidates(version)
      folders = [*@env["HOMEBREW_PATH"].to_s.split(":"), "#{@env["HOMEBREW_PREFIX"]}/opt/python@#{version}/bin"]
      managed = Dir.glob("{.local/share/uv/python/cpython-,.pyenv/versions/}#{version}.*/bin",
                         base: @env["HOME"].to_s)
      folders += managed.sort.map { |folder| File.join(@env["HOME"].to_s, folder) } + Paths::SYSTEM
      folders.map { |folder| File.join(folder, "python#{version}") }.select { |path| File.executable?(path) }
    end

    def ask(path)
      run = Subprocess.capture([path, "-I", "-c", QUESTION], timeout: 60)
      version, base = run.stdout.lines(chomp: true)
      Found.new(base, version) if run.success? && base && File.executable?(base)
    end

    def checked(version)
      return version if @versions.include?(version)

      raise Error, "#{@plan["title"]} is for Python #{@versions.join(", ")}, and not for #{version}. " \
                   "Choose one of those with --python."
    end
  end
end
