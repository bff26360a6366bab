# frozen_string_literal: true

require "tmpdir"
require_relative "../../support/c_compiler"
require_relative "../../support/subprocess"

module TFGPU
  module Probes
    # Compiles lib/c/probes/*.c against a keg of libtensorflow, and runs it. `placement` returns a Subprocess::Result.
    class C
      # A card that has to compile TensorFlow's kernels from PTX takes many minutes to start.
      TIMEOUT = 3600

      # `env` is for the probe, and not for the compiler.
      def initialize(keg, env: {}, timeout: TIMEOUT)
        @keg = keg
        @env = env
        @timeout = timeout
      end

      def placement(cpu:)
        Dir.mktmpdir("tfgpu-probe") do |folder|
          program = File.join(folder, "placement")
          compiled = compile(program)
          next compiled unless compiled.success?

          libraries = Array(@keg.plan["libraries"]).map { |name| "--library=#{name}" }
          Subprocess.capture([program, "--keg=#{@keg.path}", *libraries, *("--cpu" if cpu)],
                             timeout: @timeout, env: @env)
        end
      end

      private

      def compile(program)
        compiler = CCompiler.path
        sources = ["placement.c", "libraries.c", "first_use.c"].map { |name| File.join(ROOT, "lib/c/probes", name) }
        lib = File.join(@keg.path, "lib")
        headers = File.join(@keg.path, "include")
        early = ("-DBEFORE_GRAPHS" if File.exist?(File.join(headers, "tensorflow/core/public/tensor_c_api.h")))
        Subprocess.capture(
          [compiler, "-std=c99", *early, "-o", program, *sources, "-I", headers, "-L", lib,
           "-Xlinker", "-rpath", "-Xlinker", lib, "-ltensorflow", "-ldl", "-lm"],
          timeout: @timeout, env: { "PATH" => "#{File.dirname(compiler)}:/usr/bin:/bin" },
        )
      end
    end
  end
end
