# frozen_string_literal: true

require_relative "choice"
require_relative "../machine/machine"
require_relative "named_cards"
require_relative "options"

module TFGPU
  # Turns the options, the installed keg's request and the machine into one request, and so into a choice.
  class RequestBuilder
    attr_reader :warnings

    # `stored` is called for the installed keg's request, or nil, only if the options leave something open.
    def initialize(table, name, options, machine, stored: -> {})
      @table = table
      @spelling = Spelling.new(table)
      @formula, @release = @spelling.formula(name)
      @options = options
      @machine = machine
      @stored = stored
      @warnings = []
    end

    # Shaped as Choice#answer. Raises InputError for an option that cannot be read.
    def answer
      reasons = @machine.reasons(cuda: !@options.without_cuda)
      return refusal(reasons) if reasons.any?

      choice.answer
    rescue Undecided => e
      refusal(e.message.lines.map(&:chomp))
    end

    def choice
      @choice ||= Choice.new(@table, request)
    end

    # Where the capabilities came from, in words.
    def origin
      request
      @origin
    end

    private

    def refusal(reasons)
      { "error" => @table.say(:refusal), "reasons" => reasons, "nearest" => [] }
    end

    # An option that chooses a stack starts afresh, keeping only the capability. So does a first -s.
    def request
      @request ||= begin
        check_without_cuda if @options.without_cuda
        kept = @stored.call unless @options.cc || @options.without_cuda
        pins = pins_from(kept)
        cards = capabilities(kept)
        Request.new(formula: @formula, release: @release, os: @machine.os, capabilities: cards, driver: driver(cards),
                    avx: @machine.avx?, **pins)
      end
    end

    def pins_from(kept)
      if kept && !@options.choose_a_stack? && (kept.source || !@options.source)
        return kept.to_h.slice(:cuda, :cudnn, :source)
      end

      { cuda: @spelling.version(@options.cuda, "CUDA"), cudnn: @spelling.version(@options.cudnn, "cuDNN"),
        source: @options.source == true }
    end

    def check_without_cuda
      raise InputError, @table.say(:needs_cuda) unless @formula == "libtensorflow"
      raise InputError, @table.say(:contradiction) if @options.cc || @options.cuda || @options.cudnn
    end

    def capabilities(kept)
      return [] if @options.without_cuda
      return named if @options.cc && !@options.cc.casecmp?("auto")
      return detected unless kept && (kept.capabilities.any? || !@options.choose_a_stack?)

      @origin = "as in the installed keg"
      kept.capabilities
    end

    def named
      @origin = "as you asked"
      NamedCards.new(@table, @machine).capabilities(@options.cc)
    end

    def detected
      gpus = @machine.detection.gpus
      doubtful = gpus.empty? || gpus.any? { |gpu| !gpu.capabilities.one? }
      raise Undecided, undetected(gpus).join("\n") if doubtful

      @origin = "found on this machine: #{gpus.map(&:name).uniq.join(", ")}"
      @machine.detection.capabilities
    end

    def undetected(gpus)
      [gpus.empty? ? "No NVIDIA card was found on this machine." : "A card here could not be identified for sure.",
       *@machine.detection.notes,
       "Name the card that it is for, as in --with-cc=8.6 or --with-cc=\"GTX 1080 Ti\".",
       ("For the CPU alone, add --without-cuda." if @formula == "libtensorflow")].compact
    end

    # A driver that has dropped a card which is not here says nothing about the machine that the keg is for.
    def driver(cards)
      return if cards.empty?

      here = @machine.detection
      absent = here.capabilities.empty? ? [] : (cards & @table["cards"].keys) - here.capabilities
      warn_of(absent, here)
      return if @machine.os == "macos"

      lasts = absent.map { |card| @table["cards"][card]["last_driver"] }.compact
      here.driver if lasts.none? { |last| here.driver.to_i > last }
    end

    def warn_of(absent, here)
      if absent.any?
        @warnings << "This machine has no card of compute capability #{absent.join(" or ")}. It has " \
                     "#{here.gpus.map(&:name).uniq.join(", ")} (#{here.capabilities.join(", ")})."
      end
      @warnings.concat(here.faults.values)
    end
  end
end
