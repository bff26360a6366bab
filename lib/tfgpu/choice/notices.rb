# frozen_string_literal: true

require_relative "search"

module TFGPU
  # The texts before an install: what was chosen, or why nothing was.
  module Notices
    class << self
      # `result` is a refusal, as Planner#to_h gives it.
      def refusal(result)
        lines = [result["error"]]
        lines += result["reasons"].map { |reason| "  #{reason}" }
        lines << "The nearest that works:" if result["nearest"].any?
        lines += result["nearest"].map { |offer| "  #{offer}" }
        lines.join("\n")
      end

      def announcement(planner)
        plan = planner.plan
        [
          target(plan, planner.origin),
          why_chosen(plan, planner.to_h["passed_over"]),
          *planner.to_h["unlock"],
          download(plan),
          *plan.notes,
        ].join("\n")
      end

      # Says how to get the old keg back, if an adapted wheel of another release replaces it.
      # `record` is the old keg's plan file.
      def way_back(plan, record)
        return unless plan.adapted? && record["tensorflow"] != plan.stack.tensorflow

        request = Plan.request_in(record).with(release: Version[record["tensorflow"]].series)
        old_plan = Search.new(plan.table, request).plan
        "This replaces #{record["title"]}. To have that again:\n  #{old_plan.command}" if old_plan
      end

      private

      def target(plan, origin)
        return "For the CPU alone." unless plan.gpu?

        request = plan.request
        text = "For compute capability #{plan.capabilities.join(", ")} (#{origin})"
        text += ", driver #{request.driver}" if request.driver
        text += ", #{TFGPU.say(request.virtual)}" if request.virtual
        return "#{text}." if request.driver || plan.oldest_driver.nil?

        "#{text}. It needs driver #{plan.oldest_driver} or newer."
      end

      def why_chosen(plan, passed_over)
        kind = if plan.source?
          "release that can be built for this request"
        elsif plan.stack.runtime
          "release that fits"
        else
          "official wheel that fits"
        end
        ["It is the newest #{kind}.", *why_not_newer(plan, passed_over)].join(" ")
      end

      # Names the next newer releases that share a reason, with that reason.
      def why_not_newer(plan, passed_over)
        # Of one release's stacks, the last came closest to fitting, so its reason is kept.
        reasons = passed_over.to_h do |entry|
          stack = plan.table.stack(entry["id"])
          [[stack.tensorflow, stack.route], entry["why"]]
        end
        reasons.delete([plan.stack.tensorflow, plan.stack.route])
        return if reasons.empty?

        runs = reasons.keys.chunk { |release, route| [route, reasons[[release, route]]] }
        (route, reason), run = runs.to_a.last
        releases = span(run.map(&:first))
        releases += " from source" if route == "source"
        "Not #{releases}: #{reason}."
      end

      def span(newest_first)
        case newest_first.size
        when 1 then newest_first.first
        when 2 then "#{newest_first.last} and #{newest_first.first}"
        else "#{newest_first.last} to #{newest_first.first}"
        end
      end

      def download(plan)
        bytes, unmeasured = plan.download.values_at("bytes", "unmeasured")
        amount = if bytes >= 1e9
          format("%.2f GB", bytes / 1e9)
        else
          "#{(bytes / 1e6).ceil} MB"
        end
        amount += ", and 1 archive of unrecorded size" if unmeasured == 1
        amount += ", and #{unmeasured} archives of unrecorded size" if unmeasured > 1
        "Download: #{amount}, less what is in Homebrew's cache."
      end
    end
  end
end
