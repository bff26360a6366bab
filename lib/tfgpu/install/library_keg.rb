# frozen_string_literal: true

require_relative "build_files"
require_relative "clients"
require_relative "cuda_folder"
require_relative "front_library"
require_relative "nvidia_archives"
require_relative "python_installer"

module TFGPU
  # Fills the keg of libtensorflow: the C library, its headers, the files for build tools, and
  # CUDA. It keeps no Python.
  class LibraryKeg
    # TensorFlow's own: the framework, and the one with the C API under each name that it can have.
    LIBRARIES = ["libtensorflow_framework.so*",
                 "{libtensorflow,libtensorflow_cc,_pywrap_tensorflow_internal}.so*"].freeze

    def self.for(job)
      job.system.library_keg(job)
    end

    attr_reader :clients, :nvidia

    def initialize(job)
      @job = job
      @plan = job.plan
      @clients = Clients.new(job)
      @nvidia = NvidiaArchives.new(job)
      @cuda = CudaFolder.new(job) if @plan.gpu?
    end

    def install
      @job.fill_keg do
        nvidia_packages = @job.route.unpack_library(self)
        install_cuda(nvidia_packages) if @cuda
        install_library
        BuildFiles.new(@job).write
        FileUtils.rm_rf(unpacked)
        installer.seal
        @cuda&.libraries || []
      end
    end

    # The folder of TensorFlow's own libraries. They look for CUDA here, or in ../nvidia/.
    def own
      File.join(@job.libexec, "tensorflow")
    end

    # A folder for the time of the install. It is inside the keg, so that gigabytes are renamed
    # and not copied.
    def unpacked
      File.join(@job.libexec, "unpacked")
    end

    # The prefix of the Python that the install runs on.
    def environment
      File.join(@job.scratch("python"), "env")
    end

    def installer
      @installer ||= begin
        @job.step "Installing Python #{@plan.stack.python}, which the keg does not keep"
        @clients.conda(@plan.packages("conda"), environment)
        PythonInstaller.new(@job, environment)
      end
    end

    def python
      installer.python
    end

    def keep_licences(pattern)
      Dir.glob(pattern, base: unpacked).each do |name|
        copy = File.join(@job.libexec, "licenses", name.tr("/", "-"))
        FileUtils.mkdir_p(File.dirname(copy))
        FileUtils.cp(File.join(unpacked, name), copy)
      end
    end

    # The paths in `folder` that match the pattern.
    def within(folder, pattern)
      Dir.glob(pattern, base: folder).sort.map { |name| File.join(folder, name) }
    end

    private

    def install_cuda(site_packages)
      if @plan.stack.libraries == "archives"
        installer.lay_out_cuda("copy", @cuda.path, @nvidia.cuda, @nvidia.cudnn)
      end
      installer.lay_out_cuda("move_packages", @cuda.path, site_packages)
      installer.lay_out_cuda("copy", @cuda.path, environment)
    end

    def install_library
      libraries = LIBRARIES.flat_map { |pattern| within(own, pattern).first(1) }
      if libraries.empty?
        raise Error, "TensorFlow #{@plan.stack.tensorflow} came without its C library."
      end

      front = FrontLibrary.new(@job, libraries, @cuda)
      if @cuda
        front.write_bare_driver_name
        searched = [own, File.join(@job.libexec, "nvidia/cublas/lib")]
        FileUtils.mkdir_p(searched)
        installer.lay_out_cuda("expose", @cuda.path, *searched)
      end
      front.write(File.join(@job.prefix, "lib"))
    end
  end
end
