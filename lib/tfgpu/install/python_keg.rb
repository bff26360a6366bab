# frozen_string_literal: true

require_relative "clients"
require_relative "cuda_folder"
require_relative "nvidia_archives"
require_relative "byte_code"
require_relative "startup"

module TFGPU
  # Fills the keg of tensorflow-gpu: libexec is a Python environment with TensorFlow and CUDA, and tf-python runs it.
  class PythonKeg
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
        startup = Startup.new(@job, python, site_packages)
        startup.install
        finish_beside_import
        startup.write_launcher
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
  end
end
