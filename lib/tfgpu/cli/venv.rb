# frozen_string_literal: true

require "shellwords"
require_relative "command"
require_relative "../keg/venv"

module TFGPU
  module Commands
    # `brew tfgpu venv`
    class Venv < Command
      USAGE = "venv DIR [--formula NAME] [--python X.Y]"
      SUMMARY = "Make a virtual environment that shares the keg's TensorFlow and CUDA.\n" \
                "Run it again on the same folder after a change of stack: your own packages stay."

      def initialize(**)
        super
        @formula = nil
        @python = nil
      end

      def call(folder)
        venv = TFGPU::Venv.new(folder, env: env)
        keg = Keg.find(cellar, @formula || venv.mark["formula"], family: "tensorflow-gpu")
        opt = File.join(env["HOMEBREW_PREFIX"] || File.dirname(cellar.to_s), "opt", keg.formula)
        out.puts(*venv.make(keg, opt: opt, python: @python), "#{venv.path} has #{keg.plan["title"]}. To use it:",
                 "  source #{File.join(venv.path, "bin/activate").shellescape}", "  pip install pandas jupyter")
        0
      end

      private

      def options(parser)
        parser.on("--formula NAME", "The keg to use, such as tensorflow-gpu@2.14.") { |name| @formula = name }
        parser.on("--python X.Y", "Another Python, by version or path.") { |text| @python = text }
      end
    end
  end
end
