# frozen_string_literal: true

require_relative "clients"
require_relative "cuda_folder"
require_relative "front_library"
require_relative "nvidia_archives"

module TFGPU
  # Fills the keg of libtensorflow: the C library, its headers, a pkg-config file and CUDA, with no Python.
  class LibraryKeg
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
        install_cuda(@job.route.unpack_library(self))
        install_library
        write_pkg_config
        FileUtils.rm_rf(unpacked)
        @cuda ? @cuda.libraries : []
      end
    end

    # TensorFlow's own libraries. They look for CUDA here, or in ../nvidia/.
    def own
      File.join(@job.libexec, "tensorflow")
    end

    # Inside the keg, so that gigabytes are renamed and not copied.
    def unpacked
      File.join(@job.libexec, "unpacked")
    end

    def environment
      File.join(@job.scratch("python"), "env")
    end

    def python
      @python ||= begin
        @job.step "Installing Python #{@plan.stack.python}, which the keg does not keep"
        @clients.conda(@plan.packages("conda"), environment)
        File.join(environment, "bin/python")
      end
    end

    def keep_licences(pattern)
      Dir.glob(pattern, base: unpacked).each do |name|
        copy = File.join(@job.libexec, "licenses", name.tr("/", "-"))
        FileUtils.mkdir_p(File.dirname(copy))
        FileUtils.cp(File.join(unpacked, name), copy)
      end
    end

    def within(folder, pattern)
      Dir.glob(pattern, base: folder).sort.map { |name| File.join(folder, name) }
    end

    private

    def install_cuda(site_packages)
      return unless @cuda

      case @plan.stack.libraries
      when "archives" then @cuda.copy_from([@nvidia.cuda, @nvidia.cudnn])
      when "conda" then @cuda.copy_from([environment])
      else @cuda.move_from(within(site_packages, "nvidia/*"))
      end
      searched = [own, File.join(@job.libexec, "nvidia/cublas/lib")]
      FileUtils.mkdir_p(searched)
      @cuda.expose_in(searched)
    end

    def install_library
      libraries = ["_framework", "{,_cc}"].flat_map { |part| within(own, "libtensorflow#{part}.so*").first(1) }
      raise Error, "TensorFlow #{@plan.stack.tensorflow} came without its C library." if libraries.empty?

      FrontLibrary.new(@job, libraries, @cuda).write(File.join(@job.prefix, "lib"))
    end

    def write_pkg_config
      FileUtils.mkdir_p(File.join(@job.prefix, "lib/pkgconfig"))
      File.write(File.join(@job.prefix, "lib/pkgconfig/tensorflow.pc"), <<~PC)
        prefix=#{@job.opt_prefix.gsub(" ") { "\\ " }}
        libdir=${prefix}/lib
        includedir=${prefix}/include

        Name: TensorFlow
        Description: #{@plan.title}
        Version: #{@plan.stack.tensorflow}
        Cflags: -I${includedir}
        Libs: -L${libdir} -Wl,-rpath,${libdir} -ltensorflow
      PC
    end
  end
end
