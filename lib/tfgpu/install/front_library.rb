# frozen_string_literal: true

require_relative "../support/c_compiler"
require_relative "job"

module TFGPU
  # Builds the Linux keg's small libraries: lib/libtensorflow.so from lib/c/front.c, which says why there is one, and
  # those that give TensorFlow and cuDNN a name that they would miss.
  class FrontLibrary
    # The CUDA libraries that need or open others, and those others.
    ASKERS = "lib{cublas,cudnn_cnn_infer,nvrtc}.so.*"
    ASKED_FOR = "lib{{cublasLt,cudnn_cnn_train}.so.*,{cuda,nvrtc,nvrtc-builtins}.so}"

    # `libraries` are TensorFlow's own, each after those that it needs. `cuda` is a CudaFolder, or nil.
    def initialize(job, libraries, cuda)
      @job = job
      @libraries = libraries
      @cuda = cuda
      @scratch = job.scratch("front")
    end

    # cuDNN opens libcuda.so, and WSL2 and many containers have only libcuda.so.1. This one is empty and depends on
    # that, so it leads to whichever driver the machine has when it is opened, and cannot hide one.
    def write_bare_driver_name
      link(File.join(@cuda.lib, "libcuda.so"), "libcuda.so", "-x", "c", File::NULL, "-x", "none",
           *depending_on(["libcuda.so.1"]))
    end

    def write(folder)
      soname = "libtensorflow.so.#{@job.plan.stack.tensorflow.to_i}"
      FileUtils.mkdir_p(folder)
      needed = depending_on([*linked_cuda, *@libraries.reverse])
      private_library = write_python_placeholders(needed) if python_symbols.any?
      File.write(File.join(@scratch, "keg.h"), header(private_library))
      link(File.join(folder, soname), soname, "-O2", "-I", @scratch, File.join(ROOT, "lib/c/front.c"),
           "-Wl,-z,nodelete", *(needed unless private_library), *search_cuda, "-ldl")
      # Some bindings link with both of upstream's names.
      ["libtensorflow.so", "libtensorflow_framework.so"].each { |name| File.symlink(soname, File.join(folder, name)) }
    end

    private

    def header(private_library)
      lines = ["#define FUNCTIONS(F) #{functions.map { |name| "F(#{name})" }.join(" ")}"]
      lines << "#define PRIVATE_LIBRARY #{c_string(private_library)}" if private_library
      lines << "#define ADAPTED_STACK #{c_string(@job.plan.stack.id)}" if @job.plan.adapted?
      lines << "#define MEMORY_GROWTH" if memory_growth?
      if @cuda
        lines << "#define CUDA_FOLDER #{c_string(@cuda.path)}"
        { "CUDA_LIBRARIES" => @cuda.in_load_order, "CUDA_OUT_OF_REACH" => out_of_reach }.each do |macro, names|
          lines << "#define #{macro} #{names.map { |name| "#{c_string(name)}," }.join(" ")}"
        end
      end
      "#{lines.join("\n")}\n"
    end

    # Whether the release fails on one of the plan's cards unless it takes memory as it needs it.
    def memory_growth?
      capabilities = JSON.parse(@job.stack_description).fetch("memory_growth", [])
      (capabilities & @job.plan.capabilities).any?
    end

    # An older wheel has the C API inside its Python module, which does not load while a name of Python's is
    # undefined. Only ops such as PyFunc call one, and with 0 for an answer they fail with an ordinary status.
    def write_python_placeholders(needed)
      source = File.join(@scratch, "placeholders.c")
      File.write(source, python_symbols.map { |name| "long #{name}(void) { return 0; }\n" }.join)
      name = "libpython_placeholders.so"
      File.join(File.dirname(@libraries.last), name).tap { |file| link(file, name, source, *needed) }
    end

    def symbols
      @symbols ||= @job.run(CCompiler.tool("nm"), "--dynamic", "--no-sort", *@libraries)
    end

    def python_symbols
      symbols.scan(/^ +U (_?Py\w+)$/).flatten.uniq.sort
    end

    def functions
      names = symbols.scan(/^\h+ [TW] (TFE?_\w+)(?:@\S+)?$/).flatten.uniq.sort
      raise Error, "#{@libraries.last} exports none of TensorFlow's C functions." if names.empty?

      names
    end

    # What TensorFlow is linked to is loaded before any constructor runs, so it is asked for first, by its path.
    def linked_cuda
      return [] unless @cuda

      needed = dynamic_sections(@libraries).scan(/\(NEEDED\).*\[(.+)\]/).flatten
      (@cuda.in_load_order & needed).map { |name| File.join(@cuda.lib, name) }
    end

    # Up to CUDA 11.0, some of NVIDIA's libraries have no search path, and miss what lies beside them. A Python lends
    # them its own. A C program has none to lend, so the front library loads what they will ask for.
    def out_of_reach
      askers = Dir.glob(ASKERS, base: @cuda.lib).map { |name| File.realpath(File.join(@cuda.lib, name)) }.uniq
      return [] if askers.all? { |file| dynamic_sections([file]).match?(/PATH\).*\$ORIGIN/) }

      @cuda.in_load_order & Dir.glob(ASKED_FOR, base: @cuda.lib)
    end

    def search_cuda
      @cuda ? ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", @cuda.lib] : []
    end

    def dynamic_sections(files)
      @job.run(CCompiler.tool("readelf"), "--dynamic", *files, env: { "LC_ALL" => "C" })
    end

    # The linker's arguments for a dependency on each name: an empty library with that soname. Where the name is a
    # path, that very file is loaded, whatever LD_LIBRARY_PATH is.
    def depending_on(names)
      empty = names.map do |name|
        File.join(@scratch, File.basename(name)).tap { |file| link(file, name, "-x", "c", File::NULL) }
      end
      ["-Wl,--no-as-needed", *empty]
    end

    def link(output, soname, *arguments)
      compiler = CCompiler.path
      @job.run(compiler, "-shared", "-fPIC", "-o", output, "-Xlinker", "-soname", "-Xlinker", soname, *arguments,
               env: { "PATH" => "#{File.dirname(compiler)}:/usr/bin:/bin" })
    end

    def c_string(text)
      "\"#{text.b.gsub(%r{[^\w/.@+-]}) { |byte| format("\\%03o", byte.ord) }}\""
    end
  end
end
