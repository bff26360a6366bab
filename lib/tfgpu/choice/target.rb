# frozen_string_literal: true

require_relative "spelling"

module TFGPU
  # The driver and the kind of the machine that a keg is for: as the user states them, else as the installed keg was
  # told them, else as they are found here.
  class Target
    KEYS = [:driver, :virtual].freeze

    # `kept` is the installed keg's request, or nil.
    def initialize(table, cards, options, machine, kept)
      @table = table
      @cards = cards
      @options = options
      @machine = machine
      @kept = kept
    end

    # These members of a Request.
    def to_h
      return {} if @cards.empty? || @machine.os == "macos"

      values = found.merge(remembered, given)
      stated = @options.from ? values.compact.keys | given.keys : remembered.keys | given.keys
      values.merge(stated: stated.map(&:to_s).sort)
    end

    def warnings
      return [] if @cards.empty? || remembered.key?(:driver) || given.key?(:driver)

      mismatch = "This machine has no card of compute capability #{absent.join(" or ")}. It has " \
                 "#{here.gpus.map(&:name).uniq.join(", ")} (#{here.capabilities.join(", ")})."
      [*(mismatch if absent.any?), *here.faults.values]
    end

    # What the user cannot see in their own command.
    def reminders
      remembered.map do |key, value|
        "The installed keg was made with HOMEBREW_TFGPU_#{key.upcase}=#{value || "none"}, which still holds. " \
          "Set that to auto for this machine's."
      end
    end

    private

    def here
      @machine.detection
    end

    def absent
      here.capabilities.empty? ? [] : (@cards & @table["cards"].keys) - here.capabilities
    end

    # A driver that has dropped a card which is not here says nothing about the machine that the keg is for.
    def found
      lasts = @table.last_drivers(absent).values
      { driver: (here.driver if lasts.none? { |last| here.driver.to_i > last }), virtual: here.virtual }
    end

    def remembered
      KEYS.select { |key| @kept&.stated?(key) && @options[key].nil? }.to_h { |key| [key, @kept[key]] }
    end

    def given
      spelling = Spelling.new(@table)
      typed = @options.to_h.slice(*KEYS).compact.reject { |_, text| text.casecmp?("auto") }
      typed.to_h { |key, text| [key, (key == :driver) ? spelling.version(text, "driver") : spelling.virtual(text)] }
    end
  end
end
