# frozen_string_literal: true

require "fileutils"
require "shellwords"
require_relative "keg"
require_relative "../support/paths"

module TFGPU
  # A virtual environment on top of a keg. It reaches the keg through Homebrew's opt link, which outlives a
  # reinstall; the keg's start-up code reads its mark at each start, and speaks up when the stack has changed.
  class Venv
    MARK = "tfgpu-venv.json"
    CONSTRAINTS = "tfgpu-constraints.txt"
    FORMAT = 1

    attr_reader :path

    def initialize(folder, keg, opt:)
      raise InputError, "The folder's name is empty. Name one, as in `brew tfgpu venv .venv`." if folder.strip.empty?

      @path = Paths.absolute(folder)
      @keg = keg
      @opt = opt
    end

    # Makes the environment, or brings one of its own up to date. Returns what the user should be told.
    def make
      notes = notes_on(previous)
      pins = JSON.parse(python("-c", "import tfgpu_venv; tfgpu_venv.print_pins()"))
      FileUtils.mkdir_p(path)
      mark = { "format" => FORMAT }.merge(@keg.plan.slice("formula", "stack", "python"), "pins" => pins)
      write(MARK, JSON.pretty_generate(mark))
      FileUtils.rm_f(Dir.glob("bin/python{,3,3.*}", base: path).map { |name| File.join(path, name) })
      python("-m", "venv", "--system-site-packages", path)
      anchor_at_opt
      pin(pins)
      notes
    rescue SystemCallError => e
      raise Error, "#{path} cannot be written (#{e.message}). Name another folder."
    end

    private

    def previous
      return if !File.exist?(path) || (File.directory?(path) && Dir.empty?(path))

      mark = JSON.parse(File.read(File.join(path, MARK), encoding: "UTF-8"))
      raise JSON::ParserError unless mark.is_a?(Hash) && mark["format"] == FORMAT

      mark
    rescue JSON::ParserError, EncodingError, Errno::ENOENT, Errno::ENOTDIR
      raise Error, "#{path} holds something else, and was left alone. Name a new or empty folder."
    end

    # Packages for another Python stay on disk, unused, so nothing is lost.
    def notes_on(mark)
      return [] if mark.nil? || mark["python"] == @keg.plan["python"]

      old = File.join(path, "lib/python#{mark["python"]}/site-packages")
      ["Python has changed from #{mark["python"]} to #{@keg.plan["python"]}, so install your packages again. " \
       "This lists them:\n  pip freeze --path #{old.shellescape}"]
    end

    def python(*arguments, folder: File.join(@opt, "libexec"))
      run = Subprocess.capture([File.join(folder, "bin/python"), "-I", *arguments], timeout: 600)
      return run.stdout if run.success?

      raise Error,
            "The keg's Python failed: #{run.stderr.strip}\nIf the keg is damaged: brew reinstall #{@keg.formula}"
    end

    # Python resolves the link and writes the Cellar's versioned path, which the next revision removes.
    def anchor_at_opt
      real = File.realpath(@opt)
      write("pyvenv.cfg", File.read(File.join(path, "pyvenv.cfg"), encoding: "UTF-8").gsub(real) { @opt }.chomp)
      FileUtils.ln_sf(File.join(@opt, "libexec/bin/python"), File.join(path, "bin/python"))
      FileUtils.ln_sf("python", File.join(path, "bin/python3"))
    end

    # pip splits this setting at spaces, so the file goes by its URL.
    def pin(pins)
      write(CONSTRAINTS, pins.map { |name, version| "#{name}==#{version}" }.join("\n"))
      setting = ["install.constraint", Paths.url(File.join(path, CONSTRAINTS))]
      python("-m", "pip", "config", "--site", "set", *setting, folder: path)
    end

    def write(name, text)
      File.write(File.join(path, name), "#{text}\n")
    end
  end
end
