# frozen_string_literal: true

require_relative "../machine/gpu_record"
require_relative "table"

module TFGPU
  # The cards are not known well enough to choose, or are known not to be served.
  class Undecided < Error; end

  # Parses capabilities, cards, versions and formula names as people type them.
  # tfgpu_cli/choice/spelling.py is this file's twin.
  module Spelling
    FAMILIES = ["tensorflow-gpu", "libtensorflow"].freeze
    EXAMPLES = { "CUDA" => "12.5", "cuDNN" => "9.10", "TensorFlow" => "2.16",
                 "driver" => "535.183.01" }.freeze
    SWITCH = {
      "1" => true, "true" => true, "yes" => true, "on" => true,
      "0" => false, "false" => false, "no" => false, "off" => false, "auto" => false
    }.freeze
    MACHINES = { "none" => nil, "wsl" => "wsl2", "wsl2" => "wsl2", "vgpu" => "vgpu" }.freeze
    DECIMAL_COMMA = /(?<![\w.])([0-9]{1,2}), ?([0-9])(?![\w.])/.freeze
    # 8.6, 86, sm_86, compute_90a or 8.6+PTX.
    CAPABILITY = /\A(?:(sm|compute)[_-]?)?([0-9]{1,3}(?:\.[0-9]{1,3}){0,2})[af]?(?:\+ptx)?\z/.freeze
    SEPARATOR = %r{[,;/&|]|\+(?!ptx)|\b(?:and|or|plus)\b}i.freeze
    # Among names, only these forms are sure to be capabilities.
    # The 12 of "RTX 3060 12" may be its memory.
    CAPABILITY_AMONG_NAMES = /(?<![\w.]|pcie[ ]|pci-e[ ])
                              ((?:(?:sm|compute)[_-]?\d+|\d+\.\d+)[af]?(?:\+ptx)?)
                              (?![\w.]|[ ]?gi?b)/ix.freeze
    BARE_NUMBERS = /\A[\s"'\[\]]*(?:1?\d\d?[af]?(?:\+ptx)?(?:[\s"'\[\]]+|\z))+\z/i.freeze
    # In "TITAN RTX 3060", the RTX may belong to either name.
    TITAN_THEN_RTX = /titan\W*(rtx.*)/i.freeze

    class << self
      # Returns the text with single spaces between its words, and none around them.
      def squeeze(text)
        Text.of(text).gsub(/[[:space:]]+/, " ").strip
      end

      # Parses a list of capabilities, and returns them in order.
      def capabilities(text)
        typed = squeeze(text)
        if typed.match?(DECIMAL_COMMA)
          reject(:comma, text: typed, guess: typed.gsub(DECIMAL_COMMA, '\1.\2'))
        end
        words = typed.downcase.scan(/[^ ,;"'\[\]]+/)
        reject(:empty) if words.empty?
        Version.in_order(words.map { |word| capability(word) })
      end

      # Parses a list of capabilities, the names of cards, or both.
      # Each GpuRecord has a capability, and a name if it was given by one.
      # The block is asked for the driver only to settle a name of several chips.
      def named_cards(text, &driver)
        typed = Instances.as_cards(squeeze(text).gsub(/[\p{Cc}\p{Cf}]/, ""))
        numbers, phrases = numbers_and_phrases(typed)
        unless phrases.any? { |phrase| like_a_name?(phrase) }
          # A comma stays one, since it may stand for a decimal point.
          return unnamed_cards(typed.gsub(SEPARATOR) { |separator| separator[","] || ";" })
        end

        found = []
        found += unnamed_cards(numbers.join(",")) if numbers.any?
        phrases.each do |phrase|
          card_names(phrase, typed).each do |name|
            found << GpuRecord.new(name: name, capability: capability_of(name, &driver))
          end
        end
        found
      end

      # Parses a version, such as 11.8, v7.6, CUDA 11.8 or R535. `what` is a key of EXAMPLES.
      def version(text, what)
        typed = squeeze(text)
        return if typed.empty?

        unquoted = typed.downcase.gsub(/\A["']+|["']+\z/, "")
        bare = unquoted.sub(/\A(cudnn|cuda|tensorflow)?[ -]?[vr]?/, "")
        words = { text: typed, what: what, example: EXAMPLES.fetch(what) }
        reject(:comma, guess: bare.tr(",", "."), **words) if bare.match?(/\A\d{1,3},\d{1,2}\z/)
        reject(:not_a_version, **words) unless bare.match?(/\A\d{1,6}(\.\d{1,6}){0,3}\z/)
        # nvidia-smi prints the two side by side. Only a driver starts with three digits.
        reject(:not_a_driver, **words) if what == "driver" && bare.to_i < 100
        reject(:is_driver, **words) if what == "CUDA" && bare.to_i >= 100 && bare.include?(".")
        bare
      end

      # Parses a kind of machine, and returns "wsl2", "vgpu" or nil.
      def virtual(text)
        MACHINES.fetch(squeeze(text).downcase) { |typed| reject(:not_a_machine, text: typed) }
      end

      # Parses on or off. A word in doubt is an error, since it must not pass for consent.
      def switch(text)
        SWITCH.fetch(squeeze(text).downcase) { |typed| reject(:not_a_switch, text: typed) }
      end

      # Returns the family and the release that a name such as org/tfgpu/tensorflow-gpu@2.14 has.
      def formula(text)
        family, _, release = text.strip.downcase.rpartition("/").last.partition("@")
        reject(:no_formula, text: text) unless FAMILIES.include?(family)
        [family, version(release, "TensorFlow")]
      end

      private

      def reject(key, **values)
        raise InputError, TFGPU.say(key, **values)
      end

      def unnamed_cards(text)
        capabilities(text).map { |capability| GpuRecord.new(capability: capability) }
      end

      # Splits a list into the pieces that are capabilities, and the others.
      def numbers_and_phrases(typed)
        pieces = typed.split(SEPARATOR).flat_map { |piece| piece.split(CAPABILITY_AMONG_NAMES) }
        pieces.map(&:strip).reject(&:empty?).partition do |piece|
          piece.match?(/\A#{CAPABILITY_AMONG_NAMES}\z/o) || piece.match?(BARE_NUMBERS)
        end
      end

      def like_a_name?(phrase)
        phrase.match?(/\d{3}/) || Cards.named(phrase).any?
      end

      def capability(word)
        match = word.match(CAPABILITY)
        reject(:unreadable, text: word) unless match
        prefix, number = match.captures
        return number if number.include?(".")

        spellings = Table.default["spellings"]
        known = spellings["#{prefix}_#{number}"] || spellings[number]
        return known if known
        return "#{number}.0" if number.to_i < 20

        "#{number[0..-2]}.#{number[-1]}"
      end

      # Returns the names in one piece of the list `typed`. Raises if a part of it is in doubt.
      def card_names(phrase, typed)
        is_one_cut_name = phrase.match?(Cards::CUT_OFF) && phrase.scan(/\d\d+/).size < 2
        return [phrase] if is_one_cut_name && Cards.named(phrase).any?

        cards, leftovers = Cards.names.read(phrase)
        doubtful = doubtful_part(phrase, cards, leftovers)
        return cards.map { |card| phrase[card.span] } unless doubtful

        where = " in '#{typed}'" if doubtful != typed
        reject(:not_a_card, part: doubtful, where: where)
      end

      def doubtful_part(phrase, cards, leftovers)
        return phrase[TITAN_THEN_RTX] if Cards.names.first(phrase[TITAN_THEN_RTX, 1].to_s)
        return if leftovers.empty?
        return phrase if cards.empty?

        phrase[leftovers.first.from...leftovers.last.to]
      end

      def capability_of(name)
        arm = Cards.arm(name)
        raise Undecided, arm if arm

        found = Cards.named(name)
        found = Cards.named(name, driver: yield) unless found.one?
        return found.first if found.one?

        choices = found.join(", and with ")
        raise Undecided, TFGPU.say(:several_chips, name: name, capabilities: choices)
      end
    end
  end
end
