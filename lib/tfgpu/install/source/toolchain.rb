# frozen_string_literal: true

require_relative "../clients"
require_relative "host_compiler"

module TFGPU
  module Source
    # The compiler, CUDA and the other programs of a Linux build.
    class Toolchain
      TRIPLE = "x86_64-conda-linux-gnu"
      NVIDIA = /\A(cuda-|cudnn|libcu(blas|fft|rand|solver|sparse)|libnv)/.freeze
      SAMPLE = File.join(__dir__, "sample.cu").freeze

      def initialize(job, nvidia)
        @job = job
        @plan = job.plan
        @nvidia = nvidia
        @own_gcc = HostCompiler.new(@plan, job.user_inputs).outside_the_lock
      end

      def install
        @job.step "Installing the toolchain"
        packages = @plan.packages("toolchain")
        # NvidiaArchives lays NVIDIA's packages out as a toolkit, in a folder of its own.
        packages = packages.reject { |package| package["name"].match?(NVIDIA) } if local_cuda?
        @prefix = @job.workspace.once("toolchain", packages) do |folder|
          Clients.new(@job).conda(packages, folder)
        end
      end

      # What a recipe's <gcc>, <binutils>, <cuda> and <cudnn> stand for.
      def paths
        @paths ||= compiler_paths.merge(cuda_paths)
      end

      # The folders that come first on the build's PATH.
      def folders
        programs = File.join(@prefix, "bin")
        return [programs] if @own_gcc

        [paths["binutils"], programs]
      end

      # What configure and Bazel need beside the recipe's variables.
      def environment
        variables = {}
        variables["CC"] = paths["gcc"] unless hermetic?
        javac = Dir.glob("{lib/jvm/,}bin/javac", base: @prefix).max_by(&:size)
        variables["JAVA_HOME"] = File.expand_path("#{javac}/../..", @prefix) if javac
        variables["LD_LIBRARY_PATH"] = library_path if local_cuda?
        variables
      end

      # Bazel, where it is a package and not an archive.
      def bazel
        File.join(@prefix, "bin/bazel")
      end

      def cuobjdump
        File.join(paths["cuda"] || @prefix, "bin/cuobjdump")
      end

      # Compiles one kernel for each capability, or one C++ program, and raises if that fails.
      def check(env)
        if hermetic?
          puts "This release compiles with a Clang that Bazel downloads. " \
               "Configure records #{paths["gcc"]}, which is then not used."
          return
        end

        @job.step "Trying #{File.basename(paths["gcc"])}#{" with nvcc" if @plan.gpu?}"
        command = @plan.gpu? ? nvcc_command : gcc_command
        @job.run(*command, "-o", File.join(@job.scratch("sample"), "sample"), env: env)
      rescue Job::Failed => e
        raise Error, "#{e.message}\nA small sample does not compile, so TensorFlow was not " \
                     "started. #{advice}"
      end

      private

      # Whether Bazel downloads the compiler and CUDA itself.
      def hermetic?
        @plan.stack.build.key?("hermetic")
      end

      def local_cuda?
        @plan.gpu? && !hermetic?
      end

      def compiler_paths
        return { "gcc" => @own_gcc, "binutils" => "/usr/bin" } if @own_gcc

        {
          "gcc"      => File.realpath(File.join(@prefix, "bin/#{TRIPLE}-gcc")),
          "binutils" => File.join(@prefix, "#{TRIPLE}/bin"),
        }
      end

      def cuda_paths
        return {} unless local_cuda?

        { "cuda" => @nvidia.cuda, "cudnn" => @nvidia.cudnn }
      end

      def opt_flags
        @job.user_inputs.opt_flags.split
      end

      def gcc_command
        [paths["gcc"], "-std=c++11", *opt_flags, "-x", "c++", SAMPLE, "-lstdc++", "-lm"]
      end

      def nvcc_command
        architectures = @plan.capabilities.map { |card| card.delete(".") }
        [
          File.join(paths["cuda"], "bin/nvcc"),
          "-std=c++11",
          "--compiler-bindir=#{paths["gcc"]}",
          *opt_flags.flat_map { |flag| ["--compiler-options", flag] },
          *architectures.map { |number| "-gencode=arch=compute_#{number},code=sm_#{number}" },
          SAMPLE,
          "-c",
        ]
      end

      def advice
        if @own_gcc
          "#{@own_gcc} uses this machine's C headers, which may be too new for that nvcc. Unset " \
            "or change #{HostCompiler::VARIABLE}, or build in a container of an older system."
        else
          "Check HOMEBREW_TFGPU_OPT_FLAGS and HOMEBREW_TFGPU_CUDA_HOME, if you set them."
        end
      end

      def library_path
        roots = paths.values_at("cuda", "cudnn").uniq
        folders = roots.flat_map { |root| ["#{root}/lib64", "#{root}/lib"] }
        [*folders, driver_stub_folder].select { |folder| File.directory?(folder) }.join(":")
      end

      # The build runs programs that link to the driver's library, which the machine need not have.
      def driver_stub_folder
        stub = File.join(paths["cuda"], "lib64/stubs/libcuda.so")
        folder = @job.workspace.folder("driver")
        FileUtils.ln_sf(stub, File.join(folder, "libcuda.so.1")) if File.exist?(stub)
        folder
      end
    end
  end
end
