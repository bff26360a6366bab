# frozen_string_literal: true

require "shellwords"
require_relative "job"
require_relative "../keg/stack_package"

module TFGPU
  # How the keg's Python starts: the code that points TensorFlow at the keg's CUDA, and tf-python.
  class Startup
    attr_reader :python, :site_packages

    def initialize(job, python, site_packages)
      @job = job
      @python = python
      @site_packages = site_packages
    end

    def install
      StackPackage.new(@job.plan.stack.id).install(site_packages)
      FileUtils.cp(File.join(StackPackage::HOME, "sitecustomize.py"), File.dirname(site_packages))
    end

    # -s leaves ~/.local out. A child process does not inherit it; there the start-up code puts ~/.local last.
    def write_launcher
      launcher = File.join(@job.prefix, "bin/tf-python")
      FileUtils.mkdir_p(File.dirname(launcher))
      File.write(launcher, "#!/bin/sh\nunset PYTHONHOME\nexec #{python.shellescape} -s \"$@\"\n")
      File.chmod(0o755, launcher)
    end
  end
end
