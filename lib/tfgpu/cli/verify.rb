# frozen_string_literal: true

require_relative "command"
require_relative "../machine/machine"
require_relative "../doctor/verification"

module TFGPU
  module Commands
    # `brew tfgpu verify`
    class Verify < Command
      USAGE = "verify [FORMULA] [--json]"
      SUMMARY = "Prove that TensorFlow computes on every card, and time it against the CPU.\n" \
                "With HOMEBREW_TFGPU_NO_GPU=1, check only the libraries and the values on the CPU."

      def call(formula = nil)
        verification = Verification.new(Keg.find(cellar, formula), machine: Machine.new, env: env)
        verification.measure_speed
        json? ? say_json(verification.to_h) : out.puts(verification)
        out.flush
        err.puts "#{paint("Error:", :red, on: err)} #{verification.failure}" unless verification.passed?
        verification.passed? ? 0 : 1
      end

      private

      def options(parser)
        json_option(parser)
      end
    end
  end
end
