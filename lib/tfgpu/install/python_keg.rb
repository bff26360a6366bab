# frozen_string_literal: true

require_relative "clients"
require_relative "cuda_folder"
require_relative "nvidia_archives"
require_relative "python_installer"

module TFGPU
  # Fills the keg of tensorflow-gpu: libexec is a Python environment with TensorFlow and CUDA, and
  # tf-python runs it. Once the keg has its Python, the installer does the rest.
  class PythonKeg
    def self.for(job)
      job.system.python_keg(job)
    end

    def initialize(job)
      @job = job
      @plan = job.plan
      @clients = Clients.new(job)
      @nvidia = NvidiaArchives.new(job)
      @installer = PythonInstaller.new(job, job.libexec)
    end

    def install
      @job.fill_keg do
        @job.step "Installing Python #{@plan.stack.python}"
        @clients.conda(@plan.packages("conda"), @job.libexec)
        @job.step "Installing #{@plan.packages("pip").size} Python packages"
        install_stack
      end
    end

    private

    # Returns the CUDA libraries that `verify` is to look for.
    def install_stack
      # A compile runs on the lock's packages.
      @installer.install_packages(@plan.packages("pip")) if @plan.source?
      wheel = @job.route.built_wheel(@nvidia, @installer.python)
      @installer.fill(toolkits: toolkits, built_wheel: wheel)
      CudaFolder.new(@job).libraries
    end

    def toolkits
      return [] if @plan.stack.libraries != "archives"

      [@nvidia.cuda, @nvidia.cudnn]
    end
  end
end
