# frozen_string_literal: true

require "fileutils"
require_relative "../support/errors"
require_relative "../support/tap"

module TFGPU
  # A stack as the Python package tfgpu-stack. generator/tfgpu/writing/stack_packages.py decided all that is in it.
  class StackPackage
    HOME = File.join(ROOT, "lib/python").freeze

    def self.say(key, **values)
      TFGPU.data("packages")["sentences"].fetch(key).gsub(/\{(\w+)\}/) { values.fetch(Regexp.last_match(1).to_sym) }
    end

    def self.free?(folder)
      !File.exist?(folder) || (File.directory?(folder) && Dir.empty?(folder))
    end

    def initialize(stack)
      @row = TFGPU.data("packages")["stacks"].fetch(stack) do
        raise Error, "The tap no longer has the stack #{stack}. Run: brew upgrade"
      end
    end

    # "pythons", "constraints" or "refusal".
    def [](key)
      @row.fetch(key)
    end

    # Path => content.
    def files
      code = ["tfgpu_stack.pth", *Dir.glob("tfgpu_stack/**/*.py", base: HOME)]
      code.to_h { |name| [name, File.binread(File.join(HOME, name))] }.merge(self["files"])
    end

    # Puts the start-up code, the probes and the description where a Python finds them.
    def install(site_packages)
      write(site_packages, files.select { |name, _| name.start_with?("tfgpu_stack") })
    end

    # Writes the whole package into a new folder, or over an earlier export. Other files in it stay.
    def export(folder)
      raise Error, StackPackage.say("taken", folder: folder) unless StackPackage.free?(folder) || exported?(folder)

      stale = Dir.glob("tfgpu_stack/**/*.py", base: folder) - files.keys
      FileUtils.rm(stale.map { |name| File.join(folder, name) })
      # The heading goes first, so that an export that was cut short can be run again.
      write(folder, files.slice("pyproject.toml").merge(files))
    rescue SystemCallError => e
      raise Error, StackPackage.say("unwritable", folder: folder, cause: e.message)
    end

    private

    def exported?(folder)
      file = File.join(folder, "pyproject.toml")
      File.file?(file) && File.binread(file).include?(TFGPU.data("packages")["heading"])
    end

    # A file that is the same is left alone, so that uv does not build the package again.
    def write(folder, contents)
      contents.each do |name, content|
        file = File.join(folder, name)
        FileUtils.mkdir_p(File.dirname(file))
        File.binwrite(file, content) unless File.file?(file) && File.binread(file) == content.b
      end
    end
  end
end
