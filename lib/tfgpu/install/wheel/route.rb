# frozen_string_literal: true

require "fileutils"

module TFGPU
  module Wheel
    # TensorFlow as its makers built it: one more of the lock's packages.
    class Route
      # The wheel's own folder. Some releases leave only a shell under the first name.
      FOLDER = "tensorflow{,_core}"
      LICENCES = "{#{FOLDER}/{,include/},*.dist-info/{,licenses/}}" \
                 "{LICENSE,License.txt,THIRD_PARTY_NOTICES.txt}"

      # Why the plan cannot go ahead. It is asked before any download.
      def self.problems(_plan, _user_inputs, _cache, **)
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

      # The wheel that is still to be installed into `python`'s environment.
      def built_wheel(_nvidia, _python); end

      # Puts the C library and its headers into the LibraryKeg. Returns the folder that holds
      # NVIDIA's packages.
      def unpack_library(keg)
        installer = keg.installer
        @job.step "Installing TensorFlow's C library#{" and CUDA" if @plan.gpu?}"
        adapted = installer.adapted_files
        installer.unpack_packages(@plan.packages("pip"), keg.unpacked, adapted: adapted)
        move_libraries(keg)
        copy_headers(keg)
        keg.keep_licences(LICENCES)
        keg.unpacked
      end

      private

      # A wheel with no libtensorflow_cc has the C API in its Python module.
      def move_libraries(keg)
        api = in_wheel(keg, "libtensorflow_cc.so*")
        api = in_wheel(keg, "python/_pywrap_tensorflow_internal.so") if api.empty?
        FileUtils.mkdir_p(keg.own)
        FileUtils.mv(api + in_wheel(keg, "libtensorflow_framework.so*"), keg.own)
      end

      def in_wheel(keg, pattern)
        keg.within(keg.unpacked, "#{FOLDER}/#{pattern}")
      end

      # The oldest wheels have none, and their locks name a later wheel to take them from.
      def copy_headers(keg)
        require_relative "c_headers"
        include = File.join(@job.prefix, "include")
        later_wheel, = @plan.packages("headers")
        return CHeaders.copy(CHeaders::ALL, keg.unpacked, include) unless later_wheel

        @job.step "Taking the C headers from #{later_wheel["name"]} #{later_wheel["version"]}"
        site = File.join(keg.unpacked, "headers")
        keg.installer.unpack_packages([later_wheel], site)
        CHeaders.copy(CHeaders::STABLE, site, include)
      end
    end
  end
end
