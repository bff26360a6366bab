# frozen_string_literal: true

require "optparse"
require_relative "request"

module TFGPU
  # The formulae's options as they were typed. One with no value, as `brew bundle dump` writes it, was not given.
  Options = Struct.new(:cc, :cuda, :cudnn, :without_cuda, :source, keyword_init: true) do
    def self.from_env(env)
      new.tap do |options|
        [:cc, :cuda, :cudnn].each { |key| options.take(key, env["HOMEBREW_TFGPU_#{key.upcase}"]) }
      end
    end

    def declare(parser)
      parser.on("--with-cc=LIST", "Compute capabilities or card names, or auto.") { |value| take(:cc, value) }
      parser.on("--with-cuda=VERSION", "This CUDA release and no other.") { |value| take(:cuda, value) }
      parser.on("--with-cudnn=VERSION", "This cuDNN release and no other.") { |value| take(:cudnn, value) }
      parser.on("--without-cuda", "libtensorflow for the CPU alone.") { self.without_cuda = true }
      parser.on("-s", "--build-from-source", "Compile TensorFlow, which takes hours.") { self.source = true }
    end

    # A second --with-cc adds to the first.
    def take(key, value)
      text = Spelling.squeeze(value)
      self[key] = [(cc if key == :cc), text].compact.join("; ") unless text.empty?
    end

    # The environment stands in for what the command line leaves out.
    def over(fallback)
      without_cuda ? self : Options.new(**fallback.to_h.merge(to_h.compact))
    end

    def choose_a_stack?
      [cc, cuda, cudnn, without_cuda].any?
    end
  end

  # The `brew` command that is loading a formula. Homebrew hands a formula no option's value, so it reads ARGV itself.
  class Invocation
    INSTALLING = %w[install reinstall upgrade fetch].freeze

    attr_reader :command, :options

    def initialize(command, argv)
      @command = command
      @options = Options.new
      @names = installing? ? parse(argv.map { |word| word.dup.force_encoding("UTF-8").scrub }) : []
    end

    # Other commands have flags that look alike: `brew cleanup -s` asks for no source build.
    def installing?
      INSTALLING.include?(command)
    end

    def names?(formula)
      @names.any? { |name| File.basename(name, ".rb").casecmp?(formula) }
    end

    private

    def parse(words)
      parser = OptionParser.new
      parser.base.long.clear
      options.declare(parser)
      # Homebrew's other short flags, so that the s of -vs is found.
      [*"a".."r", *"t".."z"].each { |letter| parser.on("-#{letter}") }
      names = []
      begin
        parser.order!(words) { |name| names << name }
      rescue OptionParser::ParseError
        retry
      end
      names + words
    end
  end
end
