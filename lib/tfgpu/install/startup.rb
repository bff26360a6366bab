# frozen_string_literal: true

require "shellwords"
require_relative "job"

module TFGPU
  # How the keg's Python starts: the code that points TensorFlow at the keg's CUDA, and tf-python.
  class Startup
    STARTUP = "tfgpu_startup"

    attr_reader :python, :site_packages

    def initialize(job, python, site_packages)
      @job = job
      @python = python
      @site_packages = site_packages
    end

    def install
      { "startup" => STARTUP, "environment" => "tfgpu_venv" }.each do |file, name|
        FileUtils.cp(File.join(ROOT, "lib/python/tfgpu_stack/#{file}.py"), File.join(site_packages, "#{name}.py"))
      end
      File.write(File.join(site_packages, "#{STARTUP}.pth"), "import #{STARTUP}; #{STARTUP}.prepare()\n")
    end

    # -s: a NumPy in ~/.local must not replace the keg's.
    def write_launcher
      launcher = File.join(@job.prefix, "bin/tf-python")
      FileUtils.mkdir_p(File.dirname(launcher))
      File.write(launcher, "#!/bin/sh\nunset PYTHONHOME\nexec #{python.shellescape} -s \"$@\"\n")
      File.chmod(0o755, launcher)
    end
  end
end
