# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/tap"
require_relative "../support/version"
require_relative "card_names"

module TFGPU
  # Which chip a PCI id or a product name stands for.
  module Cards
    Chip = Struct.new(:name, :capability, :architecture, :last_driver, :open_module_only, :ids, :cards,
                      :dropped_by, keyword_init: true) do
      def driven_by?(driver)
        last_driver.nil? || driver.to_i <= last_driver
      end
    end

    CUT_OFF = /(?:\.\.\.|\u2026)\z/.freeze
    # A virtual GPU is named after its card and its share, as in "GRID A100D-1-10C" and "NVIDIA A10-4Q".
    VIRTUAL_PROFILE = /-\d{1,3}[ABCQ]\d?\b|\bK[12]\d0Q\b/i.freeze
    MAX_NAME = 120

    class << self
      # Every capability that a card of this name can have, in numeric order; none for an unknown name.
      # A driver rules out the chips that it no longer drives.
      def named(name, driver: nil)
        chips = products_named(name).map(&:chip)
        driven = chips.select { |chip| chip.driven_by?(driver) }
        Version.in_order((driven.empty? ? chips : driven).map(&:capability))
      end

      # Why the card is not served, if it comes only in Arm systems.
      def arm(name)
        arm = TFGPU.data("gpus")["arm"]
        product = arm && products_named(name).find { |each| arm["cards"].include?(each.name) }
        "The #{product.name} is not served: #{arm["instead"]}." if product
      end

      def names
        @names ||= CardNames.new(chips, TFGPU.data("gpus").fetch("filler"))
      end

      # For a device id of vendor 10de, such as "0fe9".
      def chip_with_id(id)
        chips.find { |chip| chip.ids.any? { |range| range.cover?(id.hex) } }
      end

      # For a code name with any suffix, such as "GK107M".
      def chip_called(code)
        chips.find { |chip| code.upcase.match?(/\A#{chip.name}B?(?:GL)?M?\z/) }
      end

      def chips
        @chips ||= TFGPU.data("gpus").fetch("chips").map do |name, row|
          ids = row.fetch("ids").map { |range| Range.new(*range.split("-").map(&:hex)) }
          Chip.new(**row.transform_keys(&:to_sym).merge(name: name, ids: ids))
        end
      end

      private

      def products_named(name)
        name = Text.of(name).strip[0, MAX_NAME]
        return [] if name.empty?

        found = name.match?(CUT_OFF) ? names.starting_with(name) : []
        found.any? ? found : names.read(name).first.first&.products || []
      end
    end
  end
end
