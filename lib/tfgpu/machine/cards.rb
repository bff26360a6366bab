# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/tap"
require_relative "../support/version"

module TFGPU
  # Which chip a PCI id or a product name stands for.
  module Cards
    Chip = Struct.new(:name, :capability, :architecture, :last_driver, :dropped_by, :open_module_only, :ids, :cards,
                      keyword_init: true) do
      def driven_by?(driver)
        dropped_by.nil? || driver.to_i < dropped_by
      end
    end

    MAKER = %w[nvidia geforce corporation].freeze
    # People leave these out or mix them up. "Quadro" stays where it is all that stands before the number.
    SERIES = /\A(?:tesla|grid|quadro(?=[a-z])|gtx|gts|gt|rtx)+/.freeze
    FIRST_WORD = /\A(?:nvidia|geforce|tesla|grid|quadro|gtx|rtx|gt|titan|jetson)/.freeze
    # As in "geforce|gtx1080|ti", and in a virtual GPU's "v100|d-8q". The "MX" of a 920MX belongs to its number.
    WORD_BREAK = /(?<=nvidia|geforce)|(?<=\d)(?=[a-z]{2}|[a-z]-\d+[abcq]\b)(?!mx)/.freeze
    CUT_OFF = /(?:\.\.\.|\u2026)\z/.freeze
    # A virtual GPU is named after its card and its share, as in "GRID A100D-1-10C" and "NVIDIA A10-4Q".
    VIRTUAL_PROFILE = /-\d{1,3}[ABCQ]\d?\b|\bK[12]\d0Q\b/i.freeze
    MAX_NAME = 120

    class << self
      # Every capability that a card of this name can have, in numeric order; none for an unknown name.
      # A driver rules out the chips that it no longer drives.
      def named(name, driver: nil)
        chips = chips_named(name.to_s.dup.force_encoding("UTF-8").scrub.strip[0, MAX_NAME])
        driven = chips.select { |chip| chip.driven_by?(driver) }
        in_order((driven.empty? ? chips : driven).map(&:capability))
      end

      # For a device id of vendor 10de, such as "0fe9".
      def chip_with_id(id)
        chips.find { |chip| chip.ids.any? { |range| range.cover?(id.hex) } }
      end

      # For a code name with any suffix, such as "GK107M".
      def chip_called(code)
        chips.find { |chip| code.upcase.match?(/\A#{chip.name}B?(?:GL)?M?\z/) }
      end

      def chip_with_capability(capability)
        chips.find { |chip| chip.capability == capability }
      end

      def in_order(capabilities)
        capabilities.uniq.sort_by { |capability| Version[capability] }
      end

      private

      def chips
        @chips ||= TFGPU.data("gpus").fetch("chips").map do |name, row|
          ids = row.fetch("ids").map { |range| Range.new(*range.split("-").map(&:hex)) }
          Chip.new(**row.transform_keys(&:to_sym).merge(name: name, ids: ids))
        end
      end

      def chips_named(name)
        words = words(name)
        found = name.match?(CUT_OFF) ? starting_with(words) : []
        found = longest_match(words) if found.empty?
        found = [chip_called(name)].compact if found.empty?
        architecture = (words & architectures).first
        architecture ? found.select { |chip| chip.architecture.casecmp?(architecture) } : found
      end

      # nvidia-smi cuts long names. "NVIDIA GeForce RTX ..." tells nothing.
      def starting_with(words)
        stem = (words - MAKER).join
        return [] unless stem.match?(/\d|tit/)

        exact.select { |key, _| key.start_with?(stem) }.values.flatten
      end

      # What follows the longest known name is a memory size, a board form or the like. What comes before a
      # word of NVIDIA's is the board's maker. "Radeon RX 580" has no such word, and so is no GTX 580.
      def longest_match(words)
        words = words.drop(words.index { |word| word.match?(FIRST_WORD) } || 0) - MAKER
        words.size.downto(1) do |count|
          key = words.first(count).join
          found = exact[key] || loose[key.sub(SERIES, "")]
          return found if found
        end
        []
      end

      def words(name)
        name.downcase.gsub(/\((?:r|tm)\)/, " ").gsub(WORD_BREAK, " ").scan(/[a-z0-9]+/)
      end

      def exact
        @exact ||= index { |words| [words.join] }
      end

      def loose
        @loose ||= index { |words| [words, words - architectures].map { |some| some.join.sub(SERIES, "") } }
      end

      def index
        chips.each_with_object({}) do |chip, table|
          chip.cards.flat_map { |card| yield words(card) }.each { |key| (table[key] ||= []) << chip }
        end
      end

      def architectures
        @architectures ||= chips.map { |chip| chip.architecture.downcase }.uniq
      end
    end
  end
end
