# frozen_string_literal: true

require_relative "conditions"
require_relative "nearest"
require_relative "plan"

module TFGPU
  # Searches the table of verdicts for the stacks that fit a request.
  # tfgpu_cli/choice/search.py is this file's twin, and a test holds the two together.
  class Search
    # An unknown capability with one of these major numbers is more likely a CUDA version.
    CUDA_LIKE_MAJORS = (9...20).freeze

    # Returns a keg's request, held to the major version of its release if it would leave that.
    # Programs for one major version do not run on the next, so the user has to ask for that step.
    def self.held_to_major(table, request, installed_release)
      major = Version[installed_release].major
      plan = new(table, request).plan
      return request unless plan && plan.stack.release.major > major

      request.with(major: major)
    end

    # `plan` is nil if there are `reasons` to refuse the request.
    # `fitting` is every stack that would do, the best first. Those that need forward compatibility
    # come last, so that it never changes the plan for a request that has one without it.
    attr_reader :plan, :reasons, :fitting

    def initialize(table, request)
      @table = table
      @request = request
      @cards = table.served(request.capabilities)
      offered = table.stacks.select do |stack|
        stack.os == request.os && stack.downloads.key?(request.edition)
      end
      choose_among(offered)
      # The C library has no import at which it could prove its values.
      return unless request.forward_compatible && request.formula == "tensorflow-gpu"

      forward = offered.map { |stack| stack.forward_to(@cards) }
      if plan
        further = forward.select { |stack| stack.cells(@cards, "forward_compatible").any? }
        @fitting += further.select { |stack| @conditions.objections(stack).empty? }
      else
        choose_among(forward)
      end
    end

    # Returns what `--json` prints, for a plan or for a refusal.
    def to_h
      return refusal unless plan

      plan.facts.merge("passed_over" => passed_over, "unlock" => gain_from_newer_driver)
    end

    private

    attr_reader :table, :request

    def choose_among(offered)
      @offered = offered
      @conditions = Conditions.new(table, request, offered)
      @reasons = request.capabilities.map { |card| card_reason(card) }.compact

      remaining = narrow
      @fitting = reasons.empty? ? remaining : []
      @plan = fitting.first&.then { |best| Plan.new(table, best, request) }
    end

    def refusal
      on_request = nearest_on_request
      all_reasons = reasons + on_request.map(&:condition)
      nearest = nearest_to(request)
      {
        "error"   => TFGPU.say(:refusal),
        "reasons" => all_reasons,
        "codes"   => all_reasons.map(&:code),
        "nearest" => (on_request + nearest.plans).map { |offered| nearest.offer(offered) },
      }
    end

    def nearest_to(refused)
      Nearest.new(table, refused) { |relaxed| Search.new(table, relaxed) }
    end

    # Returns the plans that would be the nearest with forward compatibility.
    def nearest_on_request
      could_help = @offered.any? { |stack| stack.cells(@cards, "on_request").any? }
      return [] if request.forward_compatible || !could_help

      nearest_to(request.with(forward_compatible: true)).plans.select(&:forward_compatible?)
    end

    # Applies the conditions in turn, and returns the stacks that are left.
    # A condition that would leave none adds its reasons instead, so that a refusal has them all.
    def narrow
      remaining = @offered
      if remaining.empty?
        reasons << no_stack
        return remaining
      end

      @conditions.in_order.each do |condition|
        passing = remaining.reject(&condition.objection)
        if passing.any?
          remaining = passing
        else
          reasons.concat(condition.reasons.call(remaining))
        end
      end
      remaining
    end

    def no_stack
      formula = request.formula
      formula += " without CUDA" if request.capabilities.empty?
      TFGPU.say(:no_stack, formula: formula, os: request.os)
    end

    # Says why a card is refused whatever the stack, if it is.
    def card_reason(card)
      facts = table["cards"][card]
      return unknown_card(card) unless facts

      words = { card: card, architecture: facts["architecture"] }
      return TFGPU.say(:instead, instead: facts["instead"], **words) if facts["instead"]
      return unless table.dropped?(card, request.driver)

      TFGPU.say(:dropped, driver: request.driver, last: facts["last_driver"], **words)
    end

    def unknown_card(card)
      is_cuda = table["cuda_releases"].include?(card) || CUDA_LIKE_MAJORS.cover?(card.to_i)
      return TFGPU.say(:is_cuda, card: card) if is_cuda

      below, above = table.served(table["cards"].keys).partition { |other| Version[other] < card }
      TFGPU.say(:unknown, card: card, near: (below.last(1) + above.first(1)).join(" and "))
    end

    # Lists the preferred stacks that did not fit, of the release and route that were asked.
    def passed_over
      preferred = @offered.take_while { |stack| !stack.equal?(plan.stack) }
      preferred.select { |stack| @conditions.asked_for?(stack) }.map do |stack|
        objections = @conditions.objections(stack)
        {
          "stack" => @conditions.title(stack),
          "id"    => stack.id,
          "why"   => objections.join("; "),
          "code"  => objections.first.code,
        }
      end
    end

    def gain_from_newer_driver
      better = Search.new(table, request.with(driver: nil)).plan
      return if better.nil? || better.stack == plan.stack

      TFGPU.say(:unlock, oldest: better.oldest_driver, stack: better.title)
    end
  end
end
