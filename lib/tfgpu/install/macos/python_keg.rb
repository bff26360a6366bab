# frozen_string_literal: true

require_relative "../python_keg"
require_relative "clients"
require_relative "cuda_folder"
require_relative "linkage"

module TFGPU
  module MacOS
    # Fills the keg of tensorflow-gpu on a Mac: libexec is a virtual environment of the user's Python.
    class PythonKeg < TFGPU::PythonKeg
      def initialize(job)
        super
        @clients = Clients.new(job)
        @nvidia = Nvidia.new(job)
        @cuda = CudaFolder.new(job)
      end

      private

      def install_cuda
        @job.step "Linking TensorFlow to CUDA"
        @cuda.fill(@nvidia)
        Linkage.point_at(@cuda.lib, File.join(site_packages, "tensorflow"))
      end
    end
  end
end
