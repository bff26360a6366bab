# frozen_string_literal: true

require_relative "../python_keg"
require_relative "clients"
require_relative "cuda_folder"
require_relative "linkage"

module TFGPU
  module MacOS
    # Fills the keg of tensorflow-gpu on a Mac, where libexec is a virtual environment of the
    # user's Python.
    class PythonKeg < TFGPU::PythonKeg
      def initialize(job)
        super
        @clients = Clients.new(job)
        @nvidia = Nvidia.new(job)
      end

      private

      def install_stack
        python = @installer.python
        @clients.pip(@plan.packages("pip"), python: python)
        wheel = @job.route.built_wheel(@nvidia, python)
        @clients.built_wheel(wheel, python: python) if wheel

        @job.step "Linking TensorFlow to CUDA"
        cuda = CudaFolder.new(@job)
        cuda.fill(@nvidia)
        Linkage.point_at(cuda.lib, File.join(@installer.site_packages, "tensorflow"))
        @installer.complete_on_macos
        cuda.libraries
      end
    end
  end
end
