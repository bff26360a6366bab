# frozen_string_literal: true

require "shellwords"
require_relative "clients"
require_relative "cuda_folder"
require_relative "nvidia_archives"
require_relative "byte_code"

module TFGPU
  # Fills the keg of tensorflow-gpu: libexec is a Python environment with TensorFlow and CUDA, and tf-python runs it.
  class PythonKeg
    STARTUP = "tfgpu_startup"

    def self.for(job)
      job.system.python_keg(job)
    end

    def initialize(job)
      @job = job
      @plan = job.plan
      @clients = Clients.new(job)
      @nvidia = NvidiaArchives.new(job)
      @cuda = CudaFolder.new(job)
    end

    def install
      @job.fill_keg do
        install_packages
        wheel = @job.route.built_wheel(@nvidia, python)
        @clients.built_wheel(wheel, python: python) if wheel
        install_startup
        finish_beside_import
        write_launcher
        @cuda.libraries
      end
    end

    private

    def python
      File.join(@job.libexec, "bin/python")
    end

    def site_packages
      @site_packages ||= @job.run(python, "-I", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").chomp
    end

    def install_packages
      @job.step "Installing Python #{@plan.stack.python}"
      @clients.conda(@plan.lock["conda"], @job.libexec)
      @clients.require_room(@plan.lock["pip"], @job.libexec)
      @job.step "Installing #{@plan.lock["pip"].size} Python packages"
      @clients.pip(@plan.lock["pip"] - late_packages, python: python)
    end

    def late_packages
      @job.route.late_packages
    end

    def finish_beside_import
      if late_packages.empty?
        install_cuda
        return ByteCode.write(python)
      end

      ByteCode.write(python) do
        @clients.pip(late_packages, python: python)
        install_cuda
      end
    end

    def install_cuda
      case @plan.stack.libraries
      when "archives" then @cuda.copy_from([@nvidia.cuda, @nvidia.cudnn])
      when "conda" then @cuda.link_from([@job.libexec])
      else @cuda.link_from(Dir.glob("nvidia/*", base: site_packages).sort.map do |each|
                             File.join(site_packages, each)
                           end)
      end
      searched = ["tensorflow", "tensorflow_core", "nvidia/cublas/lib"]
      @cuda.expose_in(searched.map { |folder| File.join(site_packages, folder) })
    end

    def install_startup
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
