# frozen_string_literal: true

require_relative "../support/c_compiler"
require_relative "job"

module TFGPU
  # Builds the Linux keg's lib/libtensorflow.so from lib/c/front.c, which says why there is one.
  class FrontLibrary
    # `libraries` are TensorFlow's own, each after those that it needs. `cuda` is a CudaFolder, or nil.
    def initialize(job, libraries, cuda)
      @job = job
      @libraries = libraries
      @cuda = cuda
      @scratch = job.scratch("front")
    end

    def write(folder)
      soname = "libtensorflow.so.#{@job.plan.stack.tensorflow.to_i}"
      FileUtils.mkdir_p(folder)
      File.write(File.join(@scratch, "keg.h"), header)
      needed = [*linked_cuda, *@libraries.reverse].map { |file| by_path(file) }
      link(File.join(folder, soname), soname, "-O2", "-I", @scratch, File.join(ROOT, "lib/c/front.c"),
           "-Wl,--no-as-needed,-z,nodelete", *needed, "-ldl")
      # Some bindings link with both of upstream's names.
      ["libtensorflow.so", "libtensorflow_framework.so"].each { |name| File.symlink(soname, File.join(folder, name)) }
    end

    private

    def header
      lines = ["#define FUNCTIONS(F) #{functions.map { |name| "F(#{name})" }.join(" ")}"]
      if @cuda
        lines << "#define CUDA_FOLDER #{c_string(@cuda.path)}"
        lines << "#define CUDA_LIBRARIES #{@cuda.in_load_order.map { |name| "#{c_string(name)}," }.join(" ")}"
      end
      "#{lines.join("\n")}\n"
    end

    def functions
      listing = @job.run(CCompiler.tool("nm"), "--dynamic", "--defined-only", *@libraries)
      names = listing.scan(/^\h+ [TW] (TFE?_\w+)(?:@\S+)?$/).flatten.uniq.sort
      raise Error, "#{@libraries.last} exports none of TensorFlow's C functions." if names.empty?

      names
    end

    # What TensorFlow is linked to is loaded before any constructor runs, so the front library asks for it first.
    def linked_cuda
      return [] unless @cuda

      listing = @job.run(CCompiler.tool("readelf"), "--dynamic", *@libraries, env: { "LC_ALL" => "C" })
      (@cuda.in_load_order & listing.scan(/\(NEEDED\).*\[(.+)\]/).flatten).map { |name| File.join(@cuda.lib, name) }
    end

    # An empty library whose name is a path. What links to it then loads that very file, whatever LD_LIBRARY_PATH is.
    def by_path(file)
      File.join(@scratch, File.basename(file)).tap { |empty| link(empty, file, "-x", "c", File::NULL) }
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
