# frozen_string_literal: true

require_relative "command"
require_relative "../machine/machine"
require_relative "../doctor/verification"
require_relative "../keg/python_environment"

module TFGPU
  module Commands
    # `brew tfgpu verify`
    class Verify < Command
      USAGE = "verify [FORMULA] [--python PATH] [--json]"
      SUMMARY = "Prove that TensorFlow computes on every card, and time it against the CPU: in the active\n" \
                "Python environment, else in the keg.\n" \
                "With HOMEBREW_TFGPU_NO_GPU=1, check only the libraries and the values on the CPU."

      def call(formula = nil)
        misuse("Name a formula or a Python, not both.") if formula && @python
        target = (PythonEnvironment.chosen(@python, env) unless formula) || Keg.find(cellar, formula)
        verification = Verification.new(target, machine: Machine.new, speed: true, env: env)
        json? ? say_json(verification.to_h) : out.puts(verification)
        out.flush
        err.puts "#{paint("Error:", :red, on: err)} #{verification.failure}" unless verification.passed?
        verification.passed? ? 0 : 1
      end

      private

      def options(parser)
        @python = nil
        parser.on("--python PATH", "Verify this interpreter, or the environment in this folder.") { |v| @python = v }
        json_option(parser)
      end
    end
  end
end
