# frozen_string_literal: true

require_relative "../choice/options"
require_relative "../support/text"

module TFGPU
  # The `brew` command that is loading a formula.
  # Homebrew hands a formula no option's value, so this parses ARGV again.
  class Invocation
    INSTALLING = %w[install reinstall upgrade fetch].freeze

    attr_reader :command, :options

    def initialize(command, argv)
      @command = command
      @options = Options.new
      @dry_run = false
      @names = []
      parse(argv.map { |word| Text.of(word) }) if installing?
    end

    # Other commands have flags that look alike: `brew cleanup -s` asks for no source build.
    def installing?
      INSTALLING.include?(command)
    end

    # Whether it may change a keg.
    def changing?
      installing? && command != "fetch" && !@dry_run
    end

    def names?(formula)
      @names.any? { |name| File.basename(name, ".rb").casecmp?(formula) }
    end

    private

    def parse(words)
      parser = OptionParser.new
      # OptionParser's own --help and --version would end the process.
      parser.base.long.clear
      options.declare(parser)
      # Homebrew's other short flags, so that the s of -vs is found.
      ([*"a".."z"] - ["n", "s"]).each { |letter| parser.on("-#{letter}") }
      parser.on("-n", "--dry-run") { @dry_run = true }
      begin
        parser.order!(words) { |name| @names << name }
      rescue OptionParser::ParseError
        # It is one of Homebrew's own options, which `order!` has consumed by now.
        retry
      end
      # What follows `--`.
      @names += words
    end
  end
end
