# frozen_string_literal: true

require "optparse"
require_relative "../support/errors"
require_relative "../support/tap"

module TFGPU
  # One subcommand of `brew tfgpu`. A subclass has USAGE and SUMMARY, may declare `options(parser)`, and
  # defines `call(*arguments)`, which returns the exit code. The arity of `call` says how many it takes.
  class Command
    COLORS = { bold: 1, red: 31, green: 32, yellow: 33 }.freeze

    def initialize(cellar: ENV["HOMEBREW_CELLAR"], env: ENV, stdin: $stdin, out: $stdout, err: $stderr)
      @cellar = cellar
      @env = env
      @stdin = stdin
      @out = out
      @err = err
      @json = false
    end

    def run(argv)
      catch(:exit) { call(*arguments(argv)) }
    rescue Error => e
      say_json("error" => e.message, "reasons" => [e.message]) if json?
      err.puts "#{paint("Error:", :red, on: err)} #{e.message}"
      e.exit_code
    rescue Interrupt
      err.puts
      130
    end

    private

    attr_reader :cellar, :env, :stdin, :out, :err

    def options(_parser); end

    def json_option(parser)
      parser.on("--json", "Print the answer as JSON.") { @json = true }
    end

    def json?
      @json
    end

    def say_json(value)
      out.puts JSON.pretty_generate(value)
    end

    # Homebrew passes NO_COLOR on as HOMEBREW_NO_COLOR.
    def paint(text, color, on: out)
      plain = !on.tty? || %w[NO_COLOR HOMEBREW_NO_COLOR].any? { |name| !env[name].to_s.empty? }
      plain ? text : "\e[#{COLORS.fetch(color)}m#{text}\e[0m"
    end

    def arguments(argv)
      named = parser.permute(argv.map { |word| word.dup.force_encoding("UTF-8").scrub })
      kinds = method(:call).parameters.map(&:first)
      misuse("An argument is missing.") if named.size < kinds.count(:req)
      misuse("#{named[kinds.size].inspect} is one argument too many.") if named.size > kinds.size
      named
    rescue OptionParser::ParseError => e
      misuse("#{e.reason.capitalize}: #{e.args.join(" ")}.")
    end

    def misuse(cause)
      raise InputError, "#{cause}\nUsage: brew tfgpu #{self.class::USAGE}"
    end

    def parser
      OptionParser.new("Usage: brew tfgpu #{self.class::USAGE}\n\n#{self.class::SUMMARY}\n\n", 26, "  ") do |parser|
        parser.base.long.clear
        options(parser)
        parser.on("-h", "--help", "Show this message.") do
          out.puts parser.help
          throw :exit, 0
        end
      end
    end
  end
end
