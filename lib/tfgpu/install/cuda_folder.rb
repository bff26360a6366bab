# frozen_string_literal: true

require "pathname"
require_relative "job"

module TFGPU
  # The keg's libexec/cuda: every CUDA library in lib/, and XLA's ptxas and libdevice in bin/ and nvvm/.
  class CudaFolder
    # Never libcuda, which is the driver's.
    TOOLKIT = /\Alib(cu(dart|blas|dnn|fft|pti|rand|solver|sparse)|nccl|nvJitLink|nvrtc)[\w-]*\.so[\d.]*\z/.freeze
    # cuDNN is linked to zlib.
    LIBRARY = Regexp.union(TOOLKIT, /\Alibz\.so\.1\z/).freeze
    # What cuDNN and cuBLAS open by a name without a number, which NVIDIA's Python packages lack. No other library
    # gets one: TensorFlow would take it in place of a release that is missing.
    OPENED_BARE = "lib{nvrtc,cudnn_*}.so.*"
    LIBRARY_FOLDERS = "{,lib/,lib64/,lib/x86_64-linux-gnu/,extras/CUPTI/lib64/,targets/x86_64-linux/lib/}"
    TOOLS = { "bin/{ptxas,nvlink}" => "bin", "{nvvm/libdevice,lib}/libdevice*.bc" => "nvvm/libdevice" }.freeze
    LOAD_FIRST = %w[z. nvJitLink nvrtc-builtins cublasLt cublas cusparse cudnn_graph cudnn_ops].freeze

    attr_reader :path

    def initialize(job)
      @job = job
      @path = File.join(job.libexec, "cuda")
    end

    def lib
      File.join(path, "lib")
    end

    # `roots` are inside the keg: NVIDIA's Python packages, or a conda environment.
    def link_from(roots)
      contents(roots).each { |file, folder| link(file, File.join(path, folder)) }
    end

    # `roots` are toolkits outside the keg. A library's other names become links to its one copy.
    def copy_from(roots)
      take(roots) { |file, copy| FileUtils.cp(file, copy, preserve: true) }
    end

    # `roots` are thrown away afterwards.
    def move_from(roots)
      take(roots) { |file, copy| FileUtils.mv(file, copy) }
    end

    # TensorFlow's search path has gaps, and a library that it cannot find hides the GPU with no error. So all are
    # linked into folders that it does search; each then finds the others beside itself.
    def expose_in(folders)
      Dir.glob(OPENED_BARE, base: lib).sort.each { |name| link(File.join(lib, name), lib, name[/\A.+\.so/]) }
      folders.select { |folder| File.directory?(folder) }.each do |folder|
        Dir.glob("*", base: lib).each { |name| link(File.join(lib, name), folder) }
      end
    end

    # The names by which TensorFlow loads its libraries: as measured for a wheel, else each library's shortest.
    def libraries
      present = Dir.glob("*", base: lib).sort
      wanted = @job.plan.lock["libraries"]
      missing = wanted - present
      raise Error, "The CUDA and cuDNN that were given lack #{missing.join(", ")}." if missing.any?
      return wanted if wanted.any?

      present.grep(/\Alib(cudart|cublas|cudnn|cufft|curand|cusolver|cusparse)\.so\./)
             .group_by { |name| name[/\A\w+/] }.map { |_, names| names.min_by(&:size) }
    end

    # A library comes after those that it is linked to.
    def in_load_order
      Dir.glob("*", base: lib).sort_by do |name|
        [LOAD_FIRST.index { |start| name.start_with?("lib#{start}") } || LOAD_FIRST.size, name]
      end
    end

    private

    def take(roots)
      contents(roots).map { |file, folder| [File.realpath(file), File.basename(file), folder] }
                     .each do |file, name, folder|
        copy = File.join(path, folder, File.basename(file))
        FileUtils.mkdir_p(File.dirname(copy))
        yield file, copy unless File.exist?(copy)
        link(copy, File.dirname(copy), name)
      end
    end

    # Pairs of a file and the folder that it belongs in.
    def contents(roots)
      roots.flat_map do |root|
        patterns = TOOLS.merge("#{LIBRARY_FOLDERS}lib*.so*" => "lib")
        patterns.flat_map do |pattern, folder|
          names = Dir.glob(pattern, base: root).sort
          names.select! { |name| File.basename(name).match?(LIBRARY) } if folder == "lib"
          names.map { |name| [File.join(root, name), folder] }.select { |file, _| File.file?(file) }
        end
      end
    end

    def link(file, folder, name = File.basename(file))
      return if File.exist?(File.join(folder, name))

      FileUtils.mkdir_p(folder)
      target = Pathname.new(File.realpath(file)).relative_path_from(Pathname.new(File.realpath(folder)))
      File.symlink(target, File.join(folder, name))
    end
  end
end
