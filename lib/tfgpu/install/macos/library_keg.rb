# frozen_string_literal: true

require_relative "../library_keg"
require_relative "clients"
require_relative "cuda_folder"
require_relative "linkage"

module TFGPU
  module MacOS
    # Fills the keg of libtensorflow on a Mac. An absolute rpath finds CUDA, so FrontLibrary is
    # not needed.
    class LibraryKeg < TFGPU::LibraryKeg
      # Bazel ends the library's name in .so on macOS too.
      NAME = "libtensorflow.so"

      def initialize(job)
        super
        @clients = Clients.new(job)
        @nvidia = Nvidia.new(job)
        @cuda = CudaFolder.new(job) if @plan.gpu?
      end

      def own
        File.join(@job.prefix, "lib")
      end

      private

      def install_cuda(_site_packages)
        @cuda.fill(@nvidia)
      end

      def install_library
        Linkage.point_at(@cuda.lib, own) if @cuda
        Linkage.rename(File.join(own, NAME), File.join(@job.opt_prefix, "lib", NAME))
        File.symlink(NAME, File.join(own, "libtensorflow.dylib"))
      end
    end
  end
end
