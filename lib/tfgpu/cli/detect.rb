# frozen_string_literal: true

require_relative "command"
require_relative "../machine/detection"
require_relative "../support/paste"

module TFGPU
  module Commands
    # `brew tfgpu detect`
    class Detect < Command
      USAGE = "detect [--from FILE] [--json]"
      SUMMARY = "Show this machine's NVIDIA cards, their compute capabilities and the driver."
      VIRTUAL = { "wsl2" => " (WSL2)", "vgpu" => " (virtual GPU)" }.freeze

      def initialize(**)
        super
        @source = nil
      end

      def call
        detection = if @source
          Detection.of_text(Paste.read(@source, stdin: stdin))
        else
          Detection.of_machine(path: env["HOMEBREW_PATH"] || env["PATH"])
        end
        json? ? say_json(detection.to_h) : show(detection)
        0
      end

      private

      def options(parser)
        parser.on("--from FILE", "Read any text that names the cards instead, such as the output",
                  "of nvidia-smi or lspci (- for standard input).") { |source| @source = source }
        json_option(parser)
      end

      def show(detection)
        detection.gpus.each_with_index { |gpu, index| out.puts "#{paint("GPU #{index}:", :bold)} #{describe(gpu)}" }
        out.puts no_card if detection.gpus.empty?
        out.puts "#{paint("Driver:", :bold)} #{detection.driver || "not found"}#{VIRTUAL[detection.virtual]}"
        detection.notes.each { |note| out.puts "#{paint("Note:", :yellow)} #{note}" }
        return if detection.ambiguous? || detection.capabilities.empty? || detection.arm

        out.puts "Next: #{plan_command(detection)}"
      end

      # `plan` would otherwise take the driver and the kind of machine from the one that it runs on.
      def plan_command(detection)
        known = @source ? { "--driver" => detection.driver, "--virtual" => detection.virtual }.compact : {}
        ["brew tfgpu plan --with-cc=#{detection.capabilities.join(",")}", *known.flatten].join(" ")
      end

      def describe(gpu)
        capability = gpu.capabilities.empty? ? "unknown" : gpu.capabilities.join(" or ")
        [gpu.name, "compute capability #{capability}", ("#{gpu.memory_mb} MiB" if gpu.memory_mb)].compact.join(", ")
      end

      def no_card
        return "The text names no NVIDIA card. The output of `nvidia-smi -q` or `lspci -nn` would." if @source

        "No NVIDIA card was found. To install for another machine, name its card, as in --with-cc=6.1."
      end
    end
  end
end
