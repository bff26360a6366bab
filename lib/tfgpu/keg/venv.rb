# frozen_string_literal: true

require "shellwords"
require_relative "keg"
require_relative "other_python"
require_relative "stack_package"
require_relative "../support/paths"

module TFGPU
  # A virtual environment that shares a keg's packages; lib/python/tfgpu_venv says how. It reaches the keg through
  # Homebrew's opt link, which outlives a reinstall. Its mark lets the start-up code tell when the keg has changed.
  class Venv
    MARK = "tfgpu-venv.json"
    FORMAT = 2
    # Without `site`, the keg's own copy of tfgpu_stack does not get in before the tap's.
    MAKER = ["-I", "-S", "-B", "-c",
             "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); " \
             "runpy.run_module('tfgpu_venv', None, '__main__')",
             StackPackage::HOME].freeze

    attr_reader :path

    def initialize(folder, env: ENV)
      raise InputError, "The folder's name is empty. Name one, as in `brew tfgpu venv .venv`." if folder.strip.empty?

      @path = Paths.absolute(folder)
      @env = env
    end

    # What the environment was last made from; empty for a new one.
    def mark
      @mark ||= StackPackage.free?(path) ? {} : read_mark
    end

    # Makes the environment, or brings one of its own up to date. Returns what the user should be told.
    # `python` is a version or a path; without it the environment keeps the Python that was chosen for it.
    def make(keg, opt:, python: nil)
      package = StackPackage.new(keg.plan["stack"])
      other = OtherPython.new(keg.plan, package["pythons"], @env).find(python || mark["interpreter"])
      version = other ? other.version : keg.plan["python"]
      notes = notes_on(version)
      record = { "format" => FORMAT, "keg" => opt, "python" => version, "interpreter" => other&.path }
      run_maker(keg, record.merge(keg.plan.slice("formula", "stack")), package["constraints"])
      package.install(File.join(path, "keg/site-packages"))
      download(package["constraints"]) if other
      notes
    rescue SystemCallError => e
      raise Error, "#{path} cannot be written (#{e.message}). Name another folder."
    end

    private

    def read_mark
      mark = JSON.parse(File.read(File.join(path, MARK), encoding: "BOM|UTF-8"))
      raise JSON::ParserError unless mark.is_a?(Hash) && mark["format"].is_a?(Integer)
      raise Error, "A newer release of the tap made #{path}. Run: brew update" if mark["format"] > FORMAT

      mark.select { |_, value| value.is_a?(String) }
    rescue JSON::ParserError, EncodingError, SystemCallError
      raise Error, "#{path} holds something else, and was left alone. Name a new or empty folder. " \
                   "For an environment that you already have, see: brew tfgpu help export"
    end

    # Packages for another Python stay on disk, unused, so nothing is lost.
    def notes_on(version)
      return [] if [nil, version].include?(mark["python"])

      old = File.join(path, "lib/python#{mark["python"]}/site-packages")
      ["Python has changed from #{mark["python"]} to #{version}, so install your packages again. " \
       "This lists them:\n  pip freeze --path #{old.shellescape}"]
    end

    def run_maker(keg, record, constraints)
      order = JSON.generate({ "folder" => path, "constraints" => constraints, "mark" => record }, ascii_only: true)
      run = Subprocess.capture([File.join(record["keg"], "libexec/bin/python"), *MAKER, order], timeout: 600)
      return if run.success?

      raise Error, "#{path} could not be made: #{run.stderr.strip}\n" \
                   "Mend that and run this again. If the keg is damaged: brew reinstall #{keg.formula}"
    end

    # The keg's TensorFlow is for the keg's Python. pip prints its own progress.
    def download(requirements)
      settings = { "PIP_INDEX_URL" => @env["HOMEBREW_PIP_INDEX_URL"], "PIP_CERT" => @env["HOMEBREW_TFGPU_CA_BUNDLE"] }
      pip = [File.join(path, "bin/python"), "-I", "-m", "pip", "install", "--disable-pip-version-check"]
      return if system(settings.compact, *pip, *requirements, in: File::NULL, out: :err)

      raise Error, "pip could not install #{requirements.first}, for the reason above. Run this again once it can."
    end
  end
end
