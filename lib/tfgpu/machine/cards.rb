# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/tap"
require_relative "../support/version"
require_relative "card_names"
require_relative "instances"

module TFGPU
  # Looks up which chip a PCI id or a product name stands for.
  module Cards
    # A row of lib/data/gpus.json.
    Chip = Struct.new(:name, :capability, :architecture, :last_driver, :dropped_by,
                      :open_module_only, :ids, :cards, keyword_init: true) do
      def driven_by?(driver)
        dropped_by.nil? || driver.to_i < dropped_by
      end
    end

    # How nvidia-smi ends a name that does not fit into its table.
    CUT_OFF = /(?:\.\.\.|\u2026)\z/.freeze
    # A virtual GPU is named after its card and its share, as in "GRID A100D-1-10C" and "A10-4Q".
    VIRTUAL_PROFILE = /-\d{1,3}[ABCQ]\d?\b|\bK[12]\d0Q\b/i.freeze
    MAX_NAME_LENGTH = 120

    class << self
      # Returns every capability that a card of this name can have, in order.
      # A driver rules out the chips that it no longer drives.
      def named(name, driver: nil)
        chips = products(name).map(&:chip)
        driven = chips.select { |chip| chip.driven_by?(driver) }
        chips = driven if driven.any?
        Version.in_order(chips.map(&:capability))
      end

      # Returns the products that the first card in a text can be.
      def products(name)
        name = Text.of(name).strip[0, MAX_NAME_LENGTH]
        return [] if name.empty?

        completions = names.starting_with(name) if name.match?(CUT_OFF)
        return completions if completions&.any?

        cards, = names.read(name)
        cards.first&.products || []
      end

      # Says why the card is not served, if it comes only in Arm systems.
      def arm(name)
        facts = TFGPU.data("gpus")["arm"]
        return unless facts

        product_name = (products(name).map(&:name) & facts["cards"]).first
        "The #{product_name} is not served: #{facts["instead"]}." if product_name
      end

      def names
        @names ||= CardNames.new(chips, TFGPU.data("gpus").fetch("filler"))
      end

      # Returns the chip with a device id of vendor 10de, such as "0fe9".
      def chip_with_id(id)
        chips.find { |chip| chip.ids.any? { |range| range.cover?(id.hex) } }
      end

      # Returns the chip with a code name, which may have a suffix, such as "GK107M".
      def chip_called(code)
        chips.find { |chip| code.upcase.match?(/\A#{chip.name}B?(?:GL)?M?\z/) }
      end

      def chips
        @chips ||= TFGPU.data("gpus").fetch("chips").map do |name, row|
          ids = row.fetch("ids").map { |range| Range.new(*range.split("-").map(&:hex)) }
          Chip.new(**row.transform_keys(&:to_sym).merge(name: name, ids: ids))
        end
      end
    end
  end
end
