# frozen_string_literal: true

require_relative "gpu_record"

module TFGPU
  # Tells which cards TensorFlow will ignore. tfgpu_cli/machine/multiprocessors.py is its twin.
  #
  # It ignores a card that has too few multiprocessors, if another visible card has more. A name or
  # a chip gives only a range for that number, so a card counts as ignored only where that is
  # certain.
  module Multiprocessors
    UNKNOWN = (1..Float::INFINITY).freeze

    class << self
      # Returns for each GpuRecord of one machine whether TensorFlow is sure to ignore its card.
      def ignored(records)
        return records.map { false } if facts.nil? || records.size < 2

        ranges = records.map { |record| range_of(record) }
        threshold = [facts["enough"], ranges.map(&:begin).max].min
        ranges.map { |counts| counts.end < threshold }
      end

      # Says why a plan leaves a card out. `capabilities` are those of all the cards.
      def note(name, capabilities)
        TFGPU.say(:small_card, name: name, enough: facts["enough"],
                               capabilities: capabilities.join(","))
      end

      private

      def facts
        TFGPU.data("gpus")["multiprocessors"]
      end

      # Returns the range over all the products, or else all the chips, that the card can be.
      def range_of(record)
        chips = possible_chips(record)
        # A series is listed under only one of its chips.
        products = Cards.products(record.name).select do |product|
          chips.include?(product.chip) && !product.name.end_with?("series")
        end
        ranges = products.map { |product| listed_range(product.chip, product.name) }
        ranges = chips.map { |chip| listed_range(chip) } if ranges.empty?
        return UNKNOWN if ranges.empty?

        ranges.map(&:begin).min..ranges.map(&:end).max
      end

      def possible_chips(record)
        return [record.known_chip] if record.known_chip

        candidates = record.candidates
        Cards.chips.select { |chip| candidates.include?(chip.capability) }
      end

      def listed_range(chip, product = nil)
        listed = facts["cards"][product] || facts["chips"][chip.name]
        return Range.new(*listed) if listed

        facts["enough"]..Float::INFINITY
      end
    end
  end
end
