# frozen_string_literal: true

require_relative "command"
require_relative "../machine/machine"
require_relative "../doctor/doctor"
require_relative "../doctor/verification"
require_relative "../keg/python_environment"
require_relative "../support/paste"

module TFGPU
  module Commands
    # `brew tfgpu doctor`
    class Doctor < Command
      USAGE = "doctor [LOG] [--python PATH] [--json]"
      SUMMARY = "Name the cause of a failure and its fix, from a log (- for standard input) or from this machine.\n" \
                "Without a log, examine the active Python environment too, else the kegs, and exit 1 on a fault."
      HEADLINE_COLORS = { "healthy" => :green, "unknown" => :yellow }.freeze

      def call(log = nil)
        misuse("Name a log or a Python, not both.") if log && @python
        report = log ? TFGPU::Doctor.of_log(Paste.read(log, stdin: stdin)) : examine_machine
        json? ? say_json(report.to_h) : show(report)
        (log || report.healthy?) ? 0 : 1
      end

      private

      def options(parser)
        @python = nil
        parser.on("--python PATH", "Examine this interpreter, or the environment in this folder.") { |v| @python = v }
        json_option(parser)
      end

      def examine_machine
        python = PythonEnvironment.chosen(@python, env)
        detection = Detection.of_machine(path: env["HOMEBREW_PATH"] || env["PATH"])
        probed = python && Verification.new(python, machine: Machine.new(detection: detection), env: env,
                                                    skip: "the doctor leaves the cards alone")
        TFGPU::Doctor.of_machine(detection: detection, environment: probed&.outcome, kegs: -> { Keg.all(cellar) },
                                 loader: TFGPU::Doctor::Loader.new(env: env))
      end

      def show(report)
        out.puts report.causes.map { |cause| describe(cause) }.join("\n\n")
        report.notes.each { |note| out.puts "#{paint("Note:", :yellow)} #{note}" }
      end

      def describe(cause)
        [
          "#{paint(cause.title, HEADLINE_COLORS.fetch(cause.id, :red))} (#{cause.id})",
          *cause.evidence.map { |line| "  > #{line}" },
          "  #{cause.why}",
          "  #{paint("What to do:", :bold)} #{cause.fix}",
        ].join("\n")
      end
    end
  end
end
