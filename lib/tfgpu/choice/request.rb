# frozen_string_literal: true

module TFGPU
  # What is asked for. No `capabilities` means the CPU alone. generator/tfgpu/judging/request.py is this file's twin.
  Request = Struct.new(:formula, :release, :os, :capabilities, :driver, :cuda, :cudnn, :source, :avx,
                       keyword_init: true) do
    def with(**changes)
      self.class.new(**to_h.merge(changes))
    end

    # What is installed: the key of a stack's "downloads".
    def edition
      capabilities.empty? ? "without-cuda" : formula
    end

    def name
      [formula, release].compact.join("@")
    end
  end
end
