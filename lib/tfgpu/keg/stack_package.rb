# frozen_string_literal: true

require "fileutils"
require_relative "../support/errors"
require_relative "../support/tap"

module TFGPU
  # A stack as the Python package tfgpu-stack. generator/tfgpu/writing/stack_packages.py decided all that is in it.
  class StackPackage
    HOME = File.join(ROOT, "lib/python").freeze

    def initialize(stack)
      @row = TFGPU.data("packages")["stacks"].fetch(stack) do
        raise Error, "The tap no longer has the stack #{stack}. Run: brew upgrade"
      end
    end

    # "pythons", "constraints", "refusal" or "usage".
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

    def write(folder, contents = files)
      contents.each do |name, content|
        FileUtils.mkdir_p(File.dirname(File.join(folder, name)))
        File.binwrite(File.join(folder, name), content)
      end
    end
  end
end
