# frozen_string_literal: true

require_relative "job"

module TFGPU
  # What is in the keg's libexec/cuda, which lib/python/tfgpu_keg/cuda_links.py lays out.
  class CudaFolder
    # A library comes after those that it is linked to. The others follow by name.
    LOAD_FIRST = %w[
      z. nvJitLink nvrtc-builtins cublasLt cublas cusparse cudnn_graph cudnn_ops
    ].freeze
    OPENED_BY_TENSORFLOW = /\Alib(cudart|cublas|cudnn|cufft|curand|cusolver|cusparse)\.so\./.freeze

    attr_reader :path

    def initialize(job)
      @job = job
      @path = File.join(job.libexec, "cuda")
    end

    def lib
      File.join(path, "lib")
    end

    # The names by which TensorFlow loads its libraries: as measured for a wheel, or else each
    # library's shortest.
    def libraries
      present = Dir.glob("*", base: lib).sort
      measured = @job.plan.lock["libraries"]
      missing = measured - present
      raise Error, "The CUDA and cuDNN that were given lack #{missing.join(", ")}." if missing.any?
      return measured if measured.any?

      by_library = present.grep(OPENED_BY_TENSORFLOW).group_by { |name| name[/\A\w+/] }
      by_library.values.map { |names| names.min_by(&:size) }
    end

    def in_load_order
      Dir.glob("*", base: lib).sort_by do |name|
        rank = LOAD_FIRST.index { |start| name.start_with?("lib#{start}") }
        [rank || LOAD_FIRST.size, name]
      end
    end
  end
end
