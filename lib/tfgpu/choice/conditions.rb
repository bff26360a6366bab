# frozen_string_literal: true

require_relative "table"

module TFGPU
  # The conditions that a stack has to meet for a request, and the sentences for those it fails.
  # tfgpu_cli/choice/conditions.py is this file's twin.
  class Conditions
    # `objection` says why one stack fails the condition, or returns nil if it passes.
    # `reasons` says why the request is refused, when every stack that is left fails it.
    Condition = Struct.new(:objection, :reasons)

    # `offered` is every stack of the request's formula.
    def initialize(table, request, offered)
      @table = table
      @request = request
      @offered = offered
      @cards = table.served(request.capabilities)
    end

    def in_order
      @in_order ||= [
        Condition.new(method(:other_release), method(:no_release)),
        Condition.new(method(:not_source), method(:no_source)),
        Condition.new(method(:unserved_card), method(:no_stack_for_cards)),
        Condition.new(method(:other_cuda), method(:no_cuda)),
        Condition.new(method(:other_cudnn), method(:no_cudnn)),
        Condition.new(method(:needs_avx), method(:no_avx)),
        Condition.new(method(:needs_newer_driver), method(:no_driver)),
        Condition.new(method(:later_major), method(:no_major)),
        avoid(method(:fails_on_card)),
        avoid(method(:fails_on_machine)),
      ]
    end

    # Whether the stack has the release and the route that the request names.
    def asked_for?(stack)
      !other_release(stack) && !not_source(stack)
    end

    def objections(stack)
      in_order.map { |condition| condition.objection.call(stack) }.compact
    end

    def title(stack)
      stack.title_for(@cards, request.edition)
    end

    private

    attr_reader :request

    def oldest_driver(stack)
      stack.oldest_driver(@cards) || "0"
    end

    # Compares the parts that both have: the pins 12 and 12.5.82 both allow 12.5.
    def meets_pin?(version, pin)
      return true unless pin

      version = "#{version}.0" unless version.include?(".")
      given = Version[version].numbers
      asked = Version[pin].numbers
      asked.first(given.size) == given.first(asked.size)
    end

    def listed(versions)
      Version.in_order(versions).join(", ")
    end

    def other_release(stack)
      return if meets_pin?(stack.tensorflow, request.release)

      TFGPU.say(:other_release, release: request.release)
    end

    def no_release(stacks)
      too_old = too_old_for_cards(stacks)
      return too_old if too_old.any?

      words = request.to_h.slice(:formula, :release, :os)
      [TFGPU.say(:no_release, have: listed(stacks.map(&:tensorflow)), **words)]
    end

    # Blames the cards for a series that the tap lacks, if even the next one is too old.
    def too_old_for_cards(stacks)
      asked = Version[request.release].numbers.first(2)
      own_kernels = stacks.reject { |stack| stack.runtime || stack.build }
      later = own_kernels.select { |stack| (stack.release.numbers.first(2) <=> asked) >= 0 }
      following = later.min_by { |stack| stack.release.numbers.first(2) }
      return [] if following.nil? || following.release.numbers.first(asked.size) == asked

      cards = @cards.select { |card| following.verdicts[card]["code"] == "cuda_too_old" }
      reasons = following.cells(cards, "why").map do |card, why|
        TFGPU.say(:too_old, release: request.release, card: card, why: why)
      end
      reasons + advice(following, cards)
    end

    def advice(stack, unserved)
      stack.cells(unserved, "advice").values.uniq.map { |text| Sentence.new(text, :advice) }
    end

    def not_source(stack)
      TFGPU.say(:not_source) if request.source && !stack.build
    end

    def no_source(stacks)
      [TFGPU.say(:no_source, formula: request.formula, release: listed(stacks.map(&:tensorflow)))]
    end

    def unserved_card(stack)
      whys = stack.cells(@cards, "why").values
      return Sentence.new(whys.join("; "), stack.cells(@cards, "code").values.first) if whys.any?

      # Mixed cards share one driver.
      oldest = oldest_driver(stack)
      card = @cards.find { |capability| @table.dropped?(capability, oldest) }
      return unless card

      last = @table["cards"][card]["last_driver"]
      TFGPU.say(:no_common_driver, oldest: oldest, card: card, last: last)
    end

    def no_stack_for_cards(stacks)
      unserved = @cards.select { |card| stacks.all? { |stack| stack.verdicts[card]["why"] } }
      return [TFGPU.say(:no_mix, scope: scope, cards: @cards.join(" and "))] if unserved.empty?

      best = stacks.first
      reasons = best.cells(unserved, "why").map do |card, why|
        TFGPU.say(:no_card, scope: scope, card: card, stack: title(best), why: why)
      end
      return reasons unless request.release

      reasons + advice(best, unserved)
    end

    # Says what was searched, as in "source build of libtensorflow 2.3".
    def scope
      kind = request.source ? "source build" : "stack"
      [kind, "of", request.formula, request.release].compact.join(" ")
    end

    def other_cuda(stack)
      TFGPU.say(:other_cuda, asked: request.cuda) unless meets_pin?(stack.cuda, request.cuda)
    end

    def other_cudnn(stack)
      TFGPU.say(:other_cudnn, asked: request.cudnn) unless meets_pin?(stack.cudnn, request.cudnn)
    end

    def no_cuda(stacks)
      with_pin = @offered.reject { |stack| other_cuda(stack) }
      [unmet_pin(with_pin, what: "CUDA", asked: request.cuda, have: listed(stacks.map(&:cuda)))]
    end

    def no_cudnn(stacks)
      with_pin = @offered.reject { |stack| other_cudnn(stack) }
      [unmet_pin(with_pin, what: "cuDNN", asked: request.cudnn, have: listed(stacks.map(&:cudnn)))]
    end

    # Blames the cards if they rule out every stack that has the pinned version.
    def unmet_pin(stacks_with_pin, **words)
      card_objections = stacks_with_pin.map { |stack| unserved_card(stack) }
      return TFGPU.say(:no_pin, **words) if card_objections.empty? || !card_objections.all?

      TFGPU.say(:pin_declines, why: card_objections.first, **words)
    end

    def needs_avx(stack)
      TFGPU.say(:avx) if stack.avx && !request.avx
    end

    def no_avx(stacks)
      [TFGPU.say(:no_avx, stack: title(stacks.first))]
    end

    # A bare branch, such as 525, stands for its latest release.
    def needs_newer_driver(stack)
      given = Version[request.driver].numbers
      needed = Version[oldest_driver(stack)].numbers.first(given.size)
      return unless (given <=> needed).negative?

      TFGPU.say(:old_driver, oldest: oldest_driver(stack), driver: request.driver)
    end

    def no_driver(stacks)
      least_demanding = stacks.min_by { |stack| Version[oldest_driver(stack)] }
      words = { stack: title(least_demanding), oldest: oldest_driver(least_demanding) }
      [TFGPU.say(:no_driver, driver: request.driver, **words)]
    end

    def later_major(stack)
      return unless request.major && stack.release.major > request.major

      TFGPU.say(:other_major, major: request.major)
    end

    def no_major(_stacks)
      [TFGPU.say(:no_major, major: request.major)]
    end

    # Whoever names a release gets it with a warning, even if it is reported to fail.
    def fails_on_card(stack)
      card, warning = stack.cells(@cards, "warning").first
      return if card.nil? || request.release

      TFGPU.say(:reported, card: card, warning: warning, formula: request.formula,
                           series: stack.release.series)
    end

    def fails_on_machine(stack)
      failure = stack.virtual[request.virtual]
      return if failure.nil? || request.release

      TFGPU.say(:virtual, failure: failure, formula: request.formula, series: stack.release.series)
    end

    # Returns the condition for one kind of reported failure.
    def avoid(objection)
      reasons = lambda do |stacks|
        best = stacks.first
        [TFGPU.say(:no_default, stack: title(best), objection: objection.call(best))]
      end
      Condition.new(objection, reasons)
    end
  end
end
