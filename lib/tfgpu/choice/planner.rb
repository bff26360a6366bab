# frozen_string_literal: true

require_relative "../machine/machine"
require_relative "options"
require_relative "search"

module TFGPU
  # Turns the options, the installed keg's request and the machine into a request, and so a plan.
  # tfgpu_cli/choice/planner.py is this file's twin.
  class Planner
    # `plan` is nil for a refusal. `origin` says in words where the capabilities came from.
    attr_reader :plan, :origin, :warnings

    # `keg` is the installed one, or nil. Raises InputError for an option that cannot be read.
    def initialize(table, name, options, machine, keg)
      @table = table
      @options = options
      @machine = machine
      @keg = keg
      @warnings = []
      # What the installed keg adds to the request, which the user cannot see in their command.
      @reminders = []
      @formula, @release = Spelling.formula(name)

      obstacles = machine.reasons(cuda: !options.without_cuda)
      if obstacles.any?
        refuse(obstacles, "machine")
      else
        choose(request)
      end
    rescue Undecided => e
      refuse(e.message.lines.map(&:chomp), "undecided")
    end

    # Returns what `plan --json` prints, for a plan or for a refusal.
    def to_h
      @result
    end

    private

    def detection
      @machine.detection
    end

    def refuse(reasons, code)
      @result ||= { "error" => TFGPU.say(:refusal), "reasons" => [], "codes" => [],
                    "nearest" => [] }
      @result["reasons"] += reasons
      @result["codes"] += reasons.map { code }
    end

    def choose(request)
      search = Search.new(@table, request)
      @plan = search.plan
      @result = search.to_h
      if plan
        warnings.concat(@reminders)
      else
        refuse(@reminders, "remembered")
      end
    end

    def request
      request = Request.new(formula: @formula, release: @release, os: @machine.os,
                            avx: @machine.avx?, capabilities: [])
      return without_cuda(request) if @options.without_cuda

      installed = installed_request
      request = with_pins(request, installed)
      installed = nil if @options.auto?(:cc)
      request = request.with(capabilities:       capabilities(installed),
                             forward_compatible: accepts_forward_compatibility?(installed))
      request = with_driver(request, installed) if request.capabilities.any?
      return request unless repeats?(installed)

      Search.held_to_major(@table, request, @keg.plan["tensorflow"])
    end

    def without_cuda(request)
      raise InputError, TFGPU.say(:needs_cuda) if @formula != "libtensorflow"
      raise InputError, TFGPU.say(:contradiction) if @options.pinned?

      with_pins(request, nil)
    end

    def installed_request
      @keg&.request
    rescue Error
      # Naming the cards is how a user gets past a damaged plan file.
      raise unless @options.cc
    end

    # Whether the keg's request stands, since no option chooses another stack.
    def repeats?(installed)
      installed && !@options.pinned? && (installed.source || !@options.source)
    end

    def with_pins(request, installed)
      if repeats?(installed)
        return request.with(cuda: installed.cuda, cudnn: installed.cudnn, source: installed.source)
      end

      request.with(cuda:   Spelling.version(@options.cuda, "CUDA"),
                   cudnn:  Spelling.version(@options.cudnn, "cuDNN"),
                   source: @options.source == true)
    end

    def accepts_forward_compatibility?(installed)
      return Spelling.switch(@options.forward_compatible) if @options.forward_compatible

      installed&.forward_compatible == true
    end

    def capabilities(installed)
      if @options.cc && !@options.auto?(:cc)
        @origin = "as you asked"
        named_capabilities
      elsif installed && (installed.capabilities.any? || !@options.pinned?)
        @origin = "as in the installed keg"
        installed.capabilities
      else
        @origin = "found on this machine: #{detection.names}"
        detected_capabilities
      end
    end

    # Returns the capabilities of --with-cc, less a named card that TensorFlow would ignore.
    def named_capabilities
      named = Detection.new(Spelling.named_cards(@options.cc) { detection.driver })
      # A bare capability says nothing of the machine, and is how a user keeps a small card in.
      return named.capabilities unless named.records.all?(&:name)

      used_capabilities(named)
    end

    def used_capabilities(cards)
      warnings.concat(cards.small_card_notes)
      cards.used_capabilities
    end

    def detected_capabilities
      raise Undecided, detection.arm if detection.arm
      return used_capabilities(detection) if detection.settled?

      lines = if detection.gpus.any?
        ["A card on this machine could not be identified for sure."]
      else
        ["No NVIDIA card was found on this machine."]
      end
      lines += detection.notes
      lines << 'Name the card that it is for, as in --with-cc=8.6 or --with-cc="GTX 1080 Ti".'
      lines << "For the CPU alone, add --without-cuda." if @formula == "libtensorflow"
      raise Undecided, lines.join("\n")
    end

    # Adds the driver and the kind of machine: as stated, else as in the keg, else as found.
    def with_driver(request, installed)
      stated = stated_values(installed)
      absent = absent_cards(request)
      warn_about_machine(absent) unless stated.key?(:driver)
      return request if request.os == "macos"

      values = { driver: detection.driver, virtual: detection.virtual }
      # A driver that has dropped a card which is not here is not the one that the keg is for.
      values[:driver] = nil if absent.any? { |card| @table.dropped?(card, detection.driver) }
      request.with(stated: stated.keys.map(&:to_s), **values.merge(stated))
    end

    # Returns the driver and the kind of machine, where the user or the keg states them.
    def stated_values(installed)
      stated = {}
      if @options.driver
        stated[:driver] = Spelling.version(@options.driver, "driver") unless @options.auto?(:driver)
      elsif installed&.stated?(:driver)
        stated[:driver] = remember("DRIVER", installed.driver)
      end

      if @options.virtual
        stated[:virtual] = Spelling.virtual(@options.virtual) unless @options.auto?(:virtual)
      elsif Instances.as_cards(@options.cc.to_s).match?(Cards::VIRTUAL_PROFILE)
        stated[:virtual] = "vgpu"
      elsif installed&.stated?(:virtual)
        stated[:virtual] = remember("VIRTUAL", installed.virtual)
      end
      stated
    end

    # Returns a value of the keg's request, and notes a reminder that it still holds.
    def remember(variable, value)
      @reminders << TFGPU.say(:remembered, variable: variable, value: value || "none")
      value
    end

    # Returns the requested capabilities that the machine lacks, if it has any card at all.
    def absent_cards(request)
      return [] if detection.capabilities.empty?

      (request.capabilities & @table["cards"].keys) - detection.capabilities
    end

    def warn_about_machine(absent)
      if absent.any?
        warnings << TFGPU.say(:absent, absent: absent.join(" or "), names: detection.names,
                                       cards: detection.capabilities.join(", "))
      end
      warnings.concat(detection.faults.values)
    end
  end
end
