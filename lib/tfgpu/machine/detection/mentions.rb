# frozen_string_literal: true

require "strscan"
require_relative "reports"
require_relative "sighting"

module TFGPU
  class Detection
    # Finds the cards that any text names, by name or by PCI id, without knowing which tool or person wrote it.
    class Mentions
      # `row` tells two equal cards apart, and is nil where the text only speaks of the card.
      Mention = Struct.new(:sighting, :label, :row, :copies)

      # "NVIDIA 470" is a driver, and "titan" alone is often a host's name.
      BRAND = /nvidia(?!\W[3-6]\d\d\b)|geforce|[gr]tx|gts? ?\d|tesla|quadro|jetson|titan (?:[xvz]|rtx|black)/i.freeze
      # Models that are written like nothing else. "T4" and "L2" are not among them.
      MODEL = /(?:G?[AHVBP][1-9]\d{2,3}|K[248]0|L40S|A10G|MX\d{3}|\d{3}MX|\d{3,4} ?[Tt]i|[A-Z]\d\d?(?= GPU))\b/.freeze
      # After a label such as an issue form's, a bare number names a card too, unless it measures something.
      LABEL = /(?:GPUs? ?(?:\d\d?|models?|name|type)?(?: and memory)?|graphics card)\*?\*?(?::|\n\n)/i.freeze
      UNIT = %r{\A ?(?:%|(?:[mg]hz|w|m?s|[a-z]{4,}s)\b|[a-z]+/)}i.freeze
      START = %r{(?:(?<![\w@/])|(?<=\dx))
                 (?:(#{LABEL})[\s*`]{0,8}|(?=#{BRAND}|GRID[ ]|#{MODEL}|#{Reports::CHIP}[ ]\[))}x.freeze
      JOINER = %r{ ?(?:[/+&]|and ) ?}.freeze
      # As lspci, a modalias, Windows, nvidia-smi and sysfs spell it.
      PCI_ID = /10de(?::|d0000|&dev_|\W{1,20}device(?:.?id)?\W{1,20}(?:0x)?)(\h{4})(?::10de)?|0x(\h{4})10de\b/i.freeze
      # A card's other functions carry its name too, and a form may give an example.
      NOT_A_CARD = /Audio|Sub ?[Ss]ystem|USB|e\.g\.|such as|as in /.freeze
      NUMBERED = /(?:\[\d\d?\]|(?:GPU|Device|Card)[ -]?\d\d?:|\A\W{0,8}\d\d?[,:])\W{0,4}\z/i.freeze
      FIELD = /(?:\A[^\w:]{0,20}|[a-z]{2,20} {0,20}: {1,20})\z/i.freeze
      COPIES = /\b(\d\d?) ?[x\u00D7]|(?<!titan )[x\u00D7] ?(\d\d?)\b/i.freeze
      # A log can name its card on every line. The first so many settle it.
      MAX_TRIES = 2000
      MAX_COPIES = 16
      REACH = 120

      def initialize(text)
        @text = text
      end

      # Two sources, since a text may give a card's name and its id far apart.
      def sources
        [counted(names), ids]
      end

      private

      def names
        scanner = StringScanner.new(@text)
        found = []
        MAX_TRIES.times do
          break unless scanner.skip_until(START)

          labelled = scanner[1]
          mention = mention_at(scanner, bare: labelled)
          scanner.getch unless mention || labelled
          while mention
            found << mention
            mention = scanner.skip(JOINER) && mention_at(scanner, bare: true)
          end
        end
        found
      end

      def mention_at(scanner, bare:)
        before, ahead = line_around(scanner.pos)
        return if "#{before}#{ahead}".match?(NOT_A_CARD)

        text, sighting = description(ahead) || name(ahead, bare)
        return unless text

        scanner.pos += text.bytesize
        copies = "#{before[/\b\d\d? ?[x\u00D7] ?\z/i]}#{text}".match(COPIES)&.captures&.compact&.first
        Mention.new(sighting, *row(before, scanner.pos), copies.to_i.clamp(1, MAX_COPIES))
      end

      # The form of the public list of PCI ids, which many tools print: "GK106 [GeForce GTX 650 Ti]".
      def description(ahead)
        match = ahead.match(/\A(?:nvidia (?:corporation )?)?(#{Reports::CHIP}) \[([^\]]+)\]/io)
        [match[0], Sighting.new(chip: match[1], name: match[2])] if match && Cards.chip_called(match[1])
      end

      def name(ahead, bare)
        card = Cards.names.first(ahead)
        return unless card

        text = ahead[0, card.span.end].sub(/ (?:a|with)\z/, "")
        return if bare && text.match?(/\A\W*\d+\z/) && ahead[text.size..].match?(UNIT)

        name = text.sub(/\A\W*(?:\d\d? ?[x\u00D7] ?)?/i, "").sub(/\([^)]*\z/, '\0)')
        [text, Sighting.new(name: name)]
      end

      def row(before, position)
        return [:numbered, before[NUMBERED]] if before.match?(NUMBERED)

        logged = before.match?(/\d:\d\d:\d/)
        (before.match?(FIELD) && !logged) ? [before[FIELD], position] : [nil, nil]
      end

      # Rows under one label are so many cards. Under another label, or in a sentence, they are the same ones again.
      def counted(mentions)
        by_card = mentions.group_by { |mention| Cards.plain_name(mention.sighting.name) || mention.sighting.chip }
        by_card.values.flat_map do |same|
          rows = same.group_by(&:label).values.map { |group| group.map(&:row).uniq.size }
          sighting = same.map(&:sighting).reduce(:merge)
          Array.new([*rows, *same.map(&:copies)].max.clamp(1, MAX_COPIES)) { sighting.dup }
        end
      end

      def ids
        scanner = StringScanner.new(@text)
        found = []
        while found.size < MAX_TRIES && scanner.skip_until(PCI_ID)
          found << ((scanner[1] || scanner[2]).downcase unless line_around(scanner.pos).join.match?(NOT_A_CARD))
        end
        found.compact.uniq.select { |id| Cards.chip_with_id(id) }.map { |id| Sighting.new(id: id) }
      end

      def line_around(position)
        from = [position - REACH, 0].max
        [@text.byteslice(from...position).scrub.rpartition("\n").last, @text.byteslice(position, REACH).scrub[/.*/]]
      end
    end
  end
end
