# frozen_string_literal: true

require "shellwords"
require_relative "command"
require_relative "../keg/venv"

module TFGPU
  module Commands
    # `brew tfgpu venv`
    class Venv < Command
      USAGE = "venv DIR [--formula NAME]"
      SUMMARY = "Make a virtual environment that sees the keg's TensorFlow and keeps its packages pinned.\n" \
                "Run it again on the same folder after a change of stack."

      def initialize(**)
        super
        @formula = nil
      end

      def call(folder)
        keg = Keg.find(cellar, @formula, family: "tensorflow-gpu")
        opt = File.join(env["HOMEBREW_PREFIX"] || File.dirname(cellar.to_s), "opt", keg.formula)
        venv = TFGPU::Venv.new(folder, keg, opt: opt)
        out.puts(*venv.make, "#{venv.path} has #{keg.plan["title"]}. To use it:",
                 "  source #{File.join(venv.path, "bin/activate").shellescape}", "  pip install pandas jupyter")
        0
      end

      private

      def options(parser)
        parser.on("--formula NAME", "The keg to use, such as tensorflow-gpu@2.14.") { |name| @formula = name }
      end
    end
  end
end
