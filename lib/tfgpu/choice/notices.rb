# frozen_string_literal: true

require_relative "choice"

module TFGPU
  # The texts around an install: what was chosen, why nothing was, and the caveats.
  module Notices
    module_function

    def refusal(answer)
      [answer["error"], *indent(answer["reasons"]), *section("The nearest that works", answer["nearest"])].join("\n")
    end

    def announcement(plan, answer, origin, own_parts)
      [target(plan, origin), why(plan, answer["passed_over"]), answer["unlock"], download(plan),
       *own_parts.notes].compact.join("\n")
    end

    def target(plan, origin)
      return "For the CPU alone." unless plan.gpu?

      driver = plan.request.driver
      "For compute capability #{plan.capabilities.join(", ")} (#{origin})#{", driver #{driver}" if driver}." \
        "#{" It needs driver #{plan.oldest_driver} or newer." if plan.oldest_driver && !driver}"
    end

    def evidence(record)
      "Evidence: #{record["evidence"]}. #{record["evidence_note"]}"
    end

    def why(plan, passed_over)
      kind = plan.source? ? "release that can be built for this request" : "official wheel that fits"
      last = passed_over.last
      "It is the newest #{kind}.#{" Not #{last["stack"]}: #{last["why"]}." if last}"
    end

    def download(plan)
      bytes, unmeasured = plan.download.values_at("bytes", "unmeasured")
      size = (bytes >= 1e9) ? format("%.2f GB", bytes / 1e9) : format("%.0f MB", (bytes / 1e6).ceil)
      if unmeasured.positive?
        more = ", and #{unmeasured} #{(unmeasured == 1) ? "archive" : "archives"} of unrecorded size"
      end
      "Download: #{size}#{more}, less what is in Homebrew's cache."
    end

    # `record` is a plan file's content, and `usage` the formula's own words on how to use it.
    def caveats(table, record, usage)
      cards = record["capabilities"].join(", ")
      [check(record), usage.chomp,
       "#{record["title"]}#{" for compute capability #{cards}" unless cards.empty?}.\n#{evidence(record)}",
       *record["warnings"], from_source(table, record), (licences unless cards.empty?)].compact.join("\n\n")
    end

    # For `brew info`, before there is a plan.
    def prospectus(table, stacks, usage)
      ["The card and the driver decide what is installed. `brew tfgpu plan` shows that beforehand.",
       section("Stacks", stacks.map do |stack|
                           "#{table.title(stack)}, #{stack.os}: #{stack.evidence}"
                         end).join("\n"),
       usage.chomp, licences].join("\n\n")
    end

    def check(record)
      name = (record["formula"] == "tensorflow-gpu") ? "" : " #{record["formula"]}"
      "Check that it really runs#{" on your GPU" if record["capabilities"].any?}:\n  brew tfgpu verify#{name}"
    end

    def from_source(table, record)
      request = Plan.request_in(record).with(release: nil, cuda: nil, cudnn: nil, source: true)
      other = Choice.new(table, request).plan
      newer = other && other.stack.release > record["tensorflow"]
      return "No newer release can be had from source for this card and driver." unless newer

      command = (record["formula"] == request.name) ? other.command.sub("install", "reinstall") : other.command
      "A newer release can be had from source, in some hours: #{other.title}.\n  #{command}"
    end

    def licences
      "CUDA and cuDNN come from NVIDIA, under NVIDIA's licences:\n  https://docs.nvidia.com/cuda/eula/\n  " \
        "https://docs.nvidia.com/deeplearning/cudnn/latest/reference/eula.html"
    end

    def section(heading, items)
      items.empty? ? [] : ["#{heading}:", *indent(items)]
    end

    def indent(lines)
      lines.map { |line| "  #{line}" }
    end
  end
end
