# frozen_string_literal: true

require_relative "search"

module TFGPU
  # What Homebrew prints after an install, and in `brew info`.
  # `usage` is the formula's own text on how to use it.
  module Caveats
    LICENCES = <<~TEXT.chomp
      CUDA and cuDNN come from NVIDIA, under NVIDIA's licences:
        https://docs.nvidia.com/cuda/eula/
        https://docs.nvidia.com/deeplearning/cudnn/latest/reference/eula.html
    TEXT

    class << self
      # `record` is a plan file's content.
      def for_keg(table, record, usage)
        paragraphs = [how_to_verify(record), usage.chomp, summary(table, record)]
        paragraphs += [*record["notes"], *record["warnings"], newer_release(table, record)]
        paragraphs << LICENCES if record["capabilities"].any?
        paragraphs.join("\n\n")
      end

      # For a formula that is not installed, and so has no plan yet.
      def before_install(table, stacks, usage)
        best = stacks.first
        levels = best.verdicts.values.map { |cell| cell["evidence"] }
        strongest = (table["levels"] & levels).last
        outlook = "Your card and driver decide what you get. " \
                  "`brew tfgpu plan` shows that, and downloads nothing.\n" \
                  "The first choice is #{best.title}.\n#{TFGPU.say(strongest)}"
        [outlook, usage.chomp, LICENCES].join("\n\n")
      end

      private

      def how_to_verify(record)
        command = "brew tfgpu verify"
        command += " #{record["formula"]}" if record["formula"] != "tensorflow-gpu"
        place = " on your GPU" if record["capabilities"].any?
        "Check that it really runs#{place}:\n  #{command}"
      end

      def summary(table, record)
        cards = record["capabilities"]
        target = " for compute capability #{cards.join(", ")}" if cards.any?
        tested = TFGPU.say(record["evidence"]) if table["levels"].include?(record["evidence"])
        "#{record["title"]}#{target}.\n#{tested}"
      end

      # A compile is advised only where no newer wheel fits.
      def newer_release(table, record)
        request = Plan.request_in(record).with(release: nil, cuda: nil, cudnn: nil)
        plans = [false, true].map { |source| Search.new(table, request.with(source: source)).plan }
        newer = plans.compact.find { |plan| plan.stack.release > record["tensorflow"] }
        return "No newer release fits this card and driver." unless newer

        command = newer.command
        command = command.sub("install", "reinstall") if record["formula"] == request.name
        route = " from source, in some hours" if newer.source?
        "A newer release can be had#{route}: #{newer.title}.\n  #{command}"
      end
    end
  end
end
