# frozen_string_literal: true

require_relative "job"

module TFGPU
  # The files by which pkg-config and CMake find libtensorflow. They name the opt prefix, which
  # outlasts an upgrade.
  class BuildFiles
    def initialize(job)
      @job = job
      @release = job.plan.stack.tensorflow
    end

    # With CMake's lower-case file names, find_package takes TensorFlow and tensorflow alike.
    def write
      files = { "pkgconfig/tensorflow.pc"                          => pkg_config,
                "cmake/tensorflow/tensorflow-config.cmake"         => cmake_package,
                "cmake/tensorflow/tensorflow-config-version.cmake" => cmake_version }
      files.each do |name, text|
        file = File.join(@job.prefix, "lib", name)
        FileUtils.mkdir_p(File.dirname(file))
        File.write(file, text)
      end
    end

    private

    def pkg_config
      <<~PC
        prefix=#{@job.opt_prefix.gsub(" ") { "\\ " }}
        libdir=${prefix}/lib
        includedir=${prefix}/include

        Name: TensorFlow
        Description: #{@job.plan.title}
        Version: #{@release}
        Cflags: -I${includedir}
        Libs: -L${libdir} -Wl,-rpath,${libdir} -ltensorflow
      PC
    end

    def cmake_package
      <<~CMAKE
        if(NOT TARGET tensorflow::tensorflow)
          add_library(tensorflow::tensorflow SHARED IMPORTED)
          set_target_properties(tensorflow::tensorflow PROPERTIES
            IMPORTED_LOCATION [[#{@job.opt_prefix}/lib/libtensorflow.so]]
            INTERFACE_INCLUDE_DIRECTORIES [[#{@job.opt_prefix}/include]])
        endif()
      CMAKE
    end

    # One version asks for that or a later one of its major release. A range may span several.
    def cmake_version
      <<~CMAKE
        set(PACKAGE_VERSION #{@release})
        if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
          set(PACKAGE_VERSION_COMPATIBLE FALSE)
        elseif(NOT PACKAGE_FIND_VERSION_RANGE)
          string(COMPARE EQUAL "${PACKAGE_FIND_VERSION_MAJOR}" #{@release.to_i}
                 PACKAGE_VERSION_COMPATIBLE)
        elseif(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION_MAX OR
               (PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX AND
                PACKAGE_FIND_VERSION_RANGE_MAX MATCHES INCLUDE))
          set(PACKAGE_VERSION_COMPATIBLE TRUE)
        endif()
        if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
          set(PACKAGE_VERSION_EXACT TRUE)
        endif()
      CMAKE
    end
  end
end
