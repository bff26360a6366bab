# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/paths"

module TFGPU
  # A Python that the user works in, whoever made it. A link is never resolved: that would leave the environment.
  class PythonEnvironment
    NAMES = ["python", "python3"].freeze

    # What --python names, else the active environment, else nil. `env` is Homebrew's.
    def self.chosen(named, env)
      folders = (env["HOMEBREW_PATH"] || env["PATH"]).to_s.b.split(":").map { |each| each.force_encoding("UTF-8") }
      named ? find(named, folders) : active(folders)
    end

    # An interpreter, an environment's folder, or a command such as python3.11.
    def self.find(text, folders)
      path = Paths.absolute(text)
      inside = NAMES.map { |name| Paths.which(name, [File.join(path, "bin"), path]) } unless text.strip.empty?
      python = [(Paths.which(text, folders) unless text.include?("/")), Paths.which(path, ["/"]), *inside].compact
      return new(python.first) if python.any?

      raise InputError, "--python #{text.inspect} is no Python that can be run. " \
                        "Name an interpreter or an environment's folder, as in `--python .venv`."
    end

    # Homebrew withholds VIRTUAL_ENV and CONDA_PREFIX, but every activation puts its Python first on PATH.
    def self.active(folders)
      python = folders.lazy.flat_map { |folder| NAMES.map { |name| Paths.which(name, [folder]) } }.find(&:itself)
      environment = new(python) if python
      environment if environment&.activated?
    end

    attr_reader :python

    def initialize(python)
      @python = File.absolute_path(python)
    end

    # conda activates its base environment in every shell, so that one counts only with a TensorFlow in it.
    def activated?
      prefix = File.dirname(File.dirname(python))
      has = ->(pattern) { Dir.glob(pattern, base: prefix).any? }
      has["condabin"] ? has["lib/python*/site-packages/tensorflow"] : has["{pyvenv.cfg,conda-meta}"]
    end
  end
end
