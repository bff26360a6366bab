# frozen_string_literal: true

module TFGPU
  module Wheel
    # TensorFlow as its makers built it: one more of the lock's packages.
    class Route
      # Why the plan cannot go ahead. It is asked before any download.
      def self.problems(_plan, _own_parts, _cache, **)
        []
      end

      def initialize(job)
        @job = job
        @plan = job.plan
      end

      # Where large things are unpacked.
      def workspace
        @job.scratch("work")
      end

      # The packages that can arrive while TensorFlow is imported. A wheel that is linked to CUDA has none.
      def late_packages
        @plan.packages("pip").select { |package| package["name"].start_with?("nvidia-") }
      end

      # The wheel that is still to be installed into `python`'s environment.
      def built_wheel(_nvidia, _python); end

      # Puts the C library and its headers into the LibraryKeg. Returns the folder that holds NVIDIA's packages.
      def unpack_library(keg)
        require_relative "c_headers"
        wanted = @plan.packages("pip").select { |each| each["name"].match?(/\Atensorflow(-gpu)?\z|\Anvidia-/) }
        python = keg.python
        @job.step "Installing TensorFlow's C library#{" and CUDA" if @plan.gpu?}"
        keg.clients.pip(wanted, python: python, target: keg.unpacked)
        FileUtils.mkdir_p(keg.own)
        FileUtils.mv(keg.within(keg.unpacked, "tensorflow/libtensorflow_{cc,framework}.so.*"), keg.own)
        CHeaders.copy(File.join(keg.unpacked, "tensorflow/include"), File.join(@job.prefix, "include"))
        keg.keep_licences("{tensorflow/{,include/},*.dist-info/{,licenses/}}" \
                          "{LICENSE,License.txt,THIRD_PARTY_NOTICES.txt}")
        keg.unpacked
      end
    end
  end
end
