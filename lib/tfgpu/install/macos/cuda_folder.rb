# frozen_string_literal: true

require_relative "nvidia"

module TFGPU
  module MacOS
    # The keg's libexec/cuda/lib: cuDNN, and links to the toolkit's libraries and to the driver's.
    class CudaFolder
      TOOLKIT = "{lib,extras/CUPTI/lib}/libcu{dart,blas,fft,pti,rand,solver,sparse}*.dylib"
      # NVIDIA installs libcuda.dylib. TensorFlow opens libcuda.1.dylib, and crashes if that is
      # missing (tensorflow/tensorflow#3263).
      DRIVER_NAMES = ["libcuda.dylib", "libcuda.1.dylib"].freeze

      attr_reader :lib

      def initialize(job)
        @lib = File.join(job.libexec, "cuda/lib")
      end

      def fill(nvidia)
        FileUtils.mkdir_p(File.dirname(lib))
        FileUtils.cp_r(File.join(nvidia.cudnn, "lib"), File.dirname(lib))
        Dir.glob(TOOLKIT, base: nvidia.cuda).each do |name|
          FileUtils.ln_sf(File.join(nvidia.cuda, name), lib)
        end
        driver = TFGPU.data("macos")["driver"]["library"]
        DRIVER_NAMES.each { |name| File.symlink(driver, File.join(lib, name)) }
      end

      # None for the probe to look for: TensorFlow is linked to them, and does not load if one is
      # missing.
      def libraries
        []
      end
    end
  end
end
