# frozen_string_literal: true

require_relative "../support/c_compiler"
require_relative "job"

module TFGPU
  # Builds the Linux keg's small libraries: lib/libtensorflow.so from lib/c/front.c, which says why
  # there is one, and those that give TensorFlow and cuDNN a name that they would miss.
  class FrontLibrary
    # The CUDA libraries that need or open others, and those others.
    DEPENDENTS = "lib{cublas,cudnn_cnn_infer,nvrtc}.so.*"
    DEPENDENCIES = "lib{{cublasLt,cudnn_cnn_train}.so.*,{cuda,nvrtc,nvrtc-builtins}.so}"
    # Some bindings link with both of upstream's names.
    LINK_NAMES = ["libtensorflow.so", "libtensorflow_framework.so"].freeze
    NO_SOURCE = ["-x", "c", File::NULL, "-x", "none"].freeze

    # `libraries` are TensorFlow's own, each after those that it needs. `cuda` is a CudaFolder, or
    # nil in a keg for the CPU.
    def initialize(job, libraries, cuda)
      @job = job
      @libraries = libraries
      @cuda = cuda
      @scratch = job.scratch("front")
    end

    # cuDNN opens libcuda.so, and WSL2 and many containers have only libcuda.so.1. This one is
    # empty and depends on that, so it leads to whichever driver the machine has when it is opened,
    # and cannot hide one.
    def write_bare_driver_name
      driver = depending_on(["libcuda.so.1"])
      link(File.join(@cuda.lib, "libcuda.so"), "libcuda.so", *NO_SOURCE, *driver)
    end

    def write(folder)
      dependencies = depending_on([*linked_cuda, *@libraries.reverse])
      if python_symbols.any?
        private_library = write_python_placeholders(dependencies)
        dependencies = []
      end
      File.write(File.join(@scratch, "keg.h"), header(private_library))

      soname = "libtensorflow.so.#{@job.plan.stack.tensorflow.to_i}"
      source = ["-O2", "-I", @scratch, File.join(ROOT, "lib/c/front.c")]
      linking = ["-Wl,-z,nodelete", *dependencies, *search_cuda, "-ldl"]
      FileUtils.mkdir_p(folder)
      link(File.join(folder, soname), soname, *source, *linking)
      LINK_NAMES.each { |name| File.symlink(soname, File.join(folder, name)) }
    end

    private

    # Returns the arguments of keep_kernels in first_run.h, or nil if the wheel has machine code.
    def first_run
      plan = @job.plan
      card = plan.cells("adapted").keys.first
      return "#{c_string(plan.stack.id)}, #{c_string(card)}, COMPILED_BYTES" if card
      # The front cannot tell which card it runs on, and for another the notice would never end.
      return unless plan.gpu? && plan.cells("from_ptx").keys == plan.capabilities

      "#{c_string(plan.stack.id)}, #{c_string(plan.capabilities.first)}, COMPILED_LAZILY_BYTES"
    end

    # What front.c has to know of this keg.
    def header(private_library)
      macros = { "FUNCTIONS(F)" => functions.map { |name| "F(#{name})" }.join(" ") }
      macros["PRIVATE_LIBRARY"] = c_string(private_library) if private_library
      macros["FIRST_RUN"] = first_run if first_run
      macros["MEMORY_GROWTH"] = "" if memory_growth?
      if @cuda
        macros["CUDA_FOLDER"] = c_string(@cuda.path)
        macros["CUDA_LIBRARIES"] = c_list(@cuda.in_load_order)
        macros["CUDA_OUT_OF_REACH"] = c_list(out_of_reach)
      end
      macros.map { |name, value| "#define #{name} #{value}\n" }.join
    end

    # Whether the release fails on one of the plan's cards unless it takes memory as it needs it.
    def memory_growth?
      capabilities = JSON.parse(@job.stack_description).fetch("memory_growth", [])
      (capabilities & @job.plan.capabilities).any?
    end

    # An older wheel has the C API inside its Python module, which does not load while a name of
    # Python's is undefined. Only ops such as PyFunc call one, and with 0 for an answer they fail
    # with an ordinary status. Returns the path of the library that defines those names.
    def write_python_placeholders(dependencies)
      source = File.join(@scratch, "placeholders.c")
      File.write(source, python_symbols.map { |name| "long #{name}(void) { return 0; }\n" }.join)
      soname = "libpython_placeholders.so"
      library = File.join(File.dirname(@libraries.last), soname)
      link(library, soname, source, *dependencies)
      library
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

    # The paths of the CUDA libraries that TensorFlow is linked to. Those are loaded before any
    # constructor runs, so the front library has to ask for them first.
    def linked_cuda
      return [] unless @cuda

      needed = dynamic_sections(@libraries).scan(/\(NEEDED\).*\[(.+)\]/).flatten
      (@cuda.in_load_order & needed).map { |name| File.join(@cuda.lib, name) }
    end

    # The libraries that the front library has to load for others. Up to CUDA 11.0, some of
    # NVIDIA's have no search path, and miss what lies beside them. A Python gives them its own,
    # but a C program has none to give.
    def out_of_reach
      names = Dir.glob(DEPENDENTS, base: @cuda.lib)
      dependents = names.map { |name| File.realpath(File.join(@cuda.lib, name)) }.uniq
      return [] if dependents.all? { |file| dynamic_sections([file]).match?(/PATH\).*\$ORIGIN/) }

      @cuda.in_load_order & Dir.glob(DEPENDENCIES, base: @cuda.lib)
    end

    def search_cuda
      return [] unless @cuda

      ["-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", @cuda.lib]
    end

    def dynamic_sections(files)
      @job.run(CCompiler.tool("readelf"), "--dynamic", *files, env: { "LC_ALL" => "C" })
    end

    # The linker's arguments for a dependency on each name: an empty library with that soname.
    # Where the name is a path, that very file is loaded, whatever LD_LIBRARY_PATH is.
    def depending_on(names)
      empty_libraries = names.map do |name|
        file = File.join(@scratch, File.basename(name))
        link(file, name, "-x", "c", File::NULL)
        file
      end
      ["-Wl,--no-as-needed", *empty_libraries]
    end

    def link(output, soname, *arguments)
      compiler = CCompiler.path
      options = ["-shared", "-fPIC", "-o", output, "-Xlinker", "-soname", "-Xlinker", soname]
      env = { "PATH" => "#{File.dirname(compiler)}:/usr/bin:/bin" }
      @job.run(compiler, *options, *arguments, env: env)
    end

    def c_list(names)
      names.map { |name| "#{c_string(name)}," }.join(" ")
    end

    def c_string(text)
      escaped = text.b.gsub(%r{[^\w/.@+-]}) { |byte| format("\\%03o", byte.ord) }
      "\"#{escaped}\""
    end
  end
end
