# frozen_string_literal: true

require_relative "plan"

module TFGPU
  # Searches the table of verdicts. generator/tfgpu/judging/choice.py is its twin, and a test holds the two together.
  # Each test in turn narrows the stacks. One that would leave none adds a reason instead, so a refusal has them all.
  class Choice
    TESTS = [:release, :source, :cards, :cuda, :cudnn, :avx, :driver, :reported].freeze
    LIBRARIES = { cuda: "CUDA", cudnn: "cuDNN" }.freeze
    PINS = { cudnn: nil, cuda: nil, release: nil, source: false }.freeze

    # `plan` is the answer, or nil with the `reasons`.
    attr_reader :plan, :reasons

    def initialize(table, request)
      @table = table
      @request = request
      @cards = request.capabilities.select { |card| table["cards"][card] && !table["cards"][card]["instead"] }
      @offered = table.stacks.select { |s| s.os == request.os && s.downloads.key?(request.edition) }
      @reasons = request.capabilities.map { |card| card_reason(card) }.compact
      formula = "#{request.formula}#{" without CUDA" if request.capabilities.empty?}"
      @reasons << say(:no_stack, formula: formula, os: request.os) if @offered.empty?
      stack = narrow(@offered).first unless @offered.empty?
      @plan = Plan.new(table, stack, request) if @reasons.empty?
    end

    # What `--json` prints.
    def answer
      return { "error" => say(:refusal), "reasons" => reasons, "nearest" => nearest } unless plan

      plan.facts.merge("passed_over" => passed_over, "unlock" => unlock)
    end

    private

    attr_reader :table, :request

    def say(key, **values)
      table.say(key, **values)
    end

    def numbers(version)
      Version[version].numbers
    end

    def narrow(stacks)
      TESTS.reduce(stacks) do |pool, test|
        passing = pool.reject { |stack| objection(test, stack) }
        @reasons.concat(Array(reasons_for(test, pool))) if passing.empty?
        passing.empty? ? pool : passing
      end
    end

    def card_reason(card)
      facts = table["cards"][card]
      return unknown(card) unless facts

      words = { card: card, architecture: facts["architecture"] }
      return say(:instead, instead: facts["instead"], **words) if facts["instead"]
      return unless request.driver && facts["last_driver"] && request.driver.to_i > facts["last_driver"]

      say(:dropped, driver: request.driver, last: facts["last_driver"], **words)
    end

    def unknown(card)
      return say(:is_cuda, card: card) if table["cuda_releases"].include?(card) || (9...20).cover?(card.to_i)

      served = table["cards"].reject { |_, facts| facts["instead"] }.keys
      below, above = served.partition { |each| (numbers(each) <=> numbers(card)).negative? }
      say(:unknown, card: card, near: (below.last(1) + above.first(1)).join(" and "))
    end

    def objection(test, stack)
      case test
      when :release then say(:other_release, release: request.release) unless fits?(test, stack.tensorflow)
      when :source then say(:not_source) if request.source && !stack.build
      when :cards then cells(stack, "why").empty? ? gap(stack) : cells(stack, "why").values.join("; ")
      when :cuda, :cudnn then say("other_#{test}", asked: request[test]) unless fits?(test, stack[test.to_s])
      when :avx then say(:avx) if stack.avx && !request.avx
      when :driver then say(:old_driver, oldest: oldest(stack), driver: request.driver) if too_new?(stack)
      when :reported then reported(stack)
      end
    end

    # Card => that part of its verdict, where it has one.
    def cells(stack, part)
      @cards.to_h { |card| [card, stack.verdicts[card][part]] }.compact
    end

    # 12 and 12.5.82 both match 12.5.
    def fits?(pin, version)
      have = numbers(version.include?(".") ? version : "#{version}.0")
      numbers(request[pin].to_s).first(have.size).zip(have).all? { |asked, given| asked == given }
    end

    # A bare branch, such as 525, stands for its latest release.
    def too_new?(stack)
      have = numbers(request.driver.to_s)
      (have <=> numbers(oldest(stack)).first(have.size)).negative?
    end

    def oldest(stack)
      ["0", *cells(stack, "driver").values].max_by { |driver| numbers(driver) }
    end

    def last_drivers(cards)
      cards.to_h { |card| [card, table["cards"][card]["last_driver"]] }.compact
    end

    # Mixed cards share one driver.
    def gap(stack)
      card, last = last_drivers(@cards).find { |_, branch| oldest(stack).to_i > branch }
      say(:no_common_driver, oldest: oldest(stack), card: card, last: last) if card
    end

    def reported(stack)
      card, warning = cells(stack, "warning").first
      return if request.release || !card

      say(:reported, card: card, warning: warning, formula: request.formula, series: stack.release.series)
    end

    def reasons_for(test, pool)
      releases = listed(pool, "tensorflow")
      case test
      when :release then say(:no_release, have: releases, **request.to_h.slice(:formula, :release, :os))
      when :source then say(:no_source, formula: request.formula, release: releases)
      when :cards then unserved(pool)
      when :cuda, :cudnn then unpinned(test, pool)
      when :avx then say(:no_avx, stack: table.title(pool.first))
      when :driver
        stack = pool.min_by { |each| numbers(oldest(each)) }
        say(:no_driver, driver: request.driver, stack: table.title(stack), oldest: oldest(stack))
      else say(:no_default, stack: table.title(pool.first), objection: objection(test, pool.first))
      end
    end

    def listed(stacks, key)
      stacks.map { |stack| stack[key] }.uniq.sort_by { |version| numbers(version) }.join(", ")
    end

    def unserved(pool)
      scope = [request.source ? "source build" : "stack", "of", request.formula, request.release].compact.join(" ")
      cards = @cards.select { |card| pool.all? { |stack| stack.verdicts[card]["why"] } }
      return say(:no_mix, scope: scope, cards: @cards.join(" and ")) if cards.empty?

      cards.map do |card|
        say(:no_card, scope: scope, card: card, stack: table.title(pool.first), why: cells(pool.first, "why")[card])
      end
    end

    def unpinned(pin, pool)
      words = { what: LIBRARIES.fetch(pin), asked: request[pin], have: listed(pool, pin.to_s) }
      whys = @offered.reject { |stack| objection(pin, stack) }.map { |stack| objection(:cards, stack) }
      (whys.any? && whys.all?) ? say(:pin_declines, why: whys.first, **words) : say(:no_pin, **words)
    end

    # The least change that serves all the cards; failing that, one for each card.
    def nearest
      return [] if @cards.empty? && request.capabilities.any?

      together = relaxed(@cards)
      (together ? [together] : @cards.map { |card| relaxed([card]) }).compact.map { |each| offer(each) }
    end

    def relaxed(cards)
      pins = PINS.keys.select { |pin| request[pin] }
      subsets = (0..pins.size).flat_map { |count| pins.combination(count).to_a }
      [request.driver, nil].product(subsets).lazy.map do |driver, dropped|
        Choice.new(table, request.with(capabilities: cards, driver: driver, **PINS.slice(*dropped))).plan
      end.find(&:itself)
    end

    def offer(other)
      last = last_drivers(other.capabilities).values.min
      key = last && :driver_until
      key = last ? :driver_range : :driver_from if other.oldest_driver
      driver = say(key, oldest: other.oldest_driver, last: last) if key && request.driver && !other.request.driver
      say(:nearest, stack: table.title(other.stack), driver: driver, command: other.command)
    end

    # The stacks that would have been preferred, less those that the formula's name or the route rules out.
    def passed_over
      ahead = @offered.take_while { |stack| !stack.equal?(plan.stack) }
      ahead.reject { |stack| objection(:release, stack) || objection(:source, stack) }.map do |stack|
        { "stack" => table.title(stack), "why" => TESTS.map { |test| objection(test, stack) }.compact.join("; ") }
      end
    end

    def unlock
      better = Choice.new(table, request.with(driver: nil)).plan
      return if better.nil? || better.stack.equal?(plan.stack)

      say(:unlock, oldest: better.oldest_driver, stack: table.title(better.stack))
    end
  end
end
