# frozen_string_literal: true

require "optparse"
require_relative "spelling"

module TFGPU
  # The formulae's options as they were typed.
  # One with no value, as `brew bundle dump` writes it, counts as not given.
  Options = Struct.new(:cc, :cuda, :cudnn, :without_cuda, :source, :driver, :virtual,
                       :forward_compatible, keyword_init: true) do
    # Adds the options to an OptionParser, which will store their values here.
    def declare(parser)
      parser.on("--with-cc=LIST", "Compute capabilities or card names, or auto.") do |value|
        set(:cc, value)
      end
      parser.on("--with-cuda=VERSION", "This CUDA release and no other.") do |value|
        set(:cuda, value)
      end
      parser.on("--with-cudnn=VERSION", "This cuDNN release and no other.") do |value|
        set(:cudnn, value)
      end
      parser.on("--without-cuda", "libtensorflow for the CPU alone.") { self.without_cuda = true }
      parser.on("-s", "--build-from-source", "Compile TensorFlow, which takes hours.") do
        self.source = true
      end
    end

    def set(key, value)
      text = Spelling.squeeze(value)
      return if text.empty?

      # A second --with-cc adds to the first.
      text = "#{cc}; #{text}" if key == :cc && cc
      self[key] = text
    end

    # Returns a copy in which the HOMEBREW_TFGPU_ variables fill in what was left out.
    def with_variables(env)
      options = dup
      return options if without_cuda

      [:cc, :cuda, :cudnn, :driver, :virtual, :forward_compatible].each do |key|
        options.set(key, env["HOMEBREW_TFGPU_#{key.upcase}"]) unless self[key]
      end
      options
    end

    # Whether the user has named the cards, the CUDA or the cuDNN.
    def pinned?
      [cc, cuda, cudnn].any?
    end

    def auto?(key)
      self[key]&.casecmp?("auto")
    end
  end
end
