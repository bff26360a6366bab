# frozen_string_literal: true

require_relative "../machine/cards"
require_relative "spelling"

module TFGPU
  # The cards are not known well enough to choose.
  class Undecided < Error; end

  # Reads the value of --with-cc: capabilities, or the names of cards.
  class NamedCards
    def initialize(table, machine)
      @spelling = Spelling.new(table)
      @machine = machine
    end

    def capabilities(text)
      @spelling.capabilities(text)
    rescue InputError => e
      cards = text.split(/[,;]/).map(&:strip).reject(&:empty?)
      raise e unless cards.any? { |name| name.match?(/[a-z]/i) && Cards.named(name).any? }

      Cards.in_order(cards.flat_map { |name| by_name(name) })
    end

    private

    def by_name(name)
      found = name.match?(/[a-z]/i) ? Cards.named(name, driver: @machine.detection.driver) : []
      return @spelling.capabilities(name) if found.empty?
      return found if found.one?

      raise Undecided, "The name #{name} was sold with compute capability #{found.join(", and with ")}.\n" \
                       "Give the number. `brew tfgpu detect` reads it from the card's PCI id."
    end
  end
end
