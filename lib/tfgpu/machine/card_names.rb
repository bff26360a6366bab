# frozen_string_literal: true

module TFGPU
  # Finds the products that a phrase names, and accounts for each of its other words.
  class CardNames
    # `from` and `to` are offsets into the phrase. A memory size and the like is a word with no `text`.
    Word = Struct.new(:text, :from, :to)
    Product = Struct.new(:name, :chip)
    # `words` holds the name with the known words around it. `rivals` are the products that one more word could make
    # of it, as "Mobile" does of "GTX 780".
    Card = Struct.new(:words, :products, :rivals) do
      def span
        words.first.from...words.last.to
      end
    end

    MAKER = %w[nvidia geforce corporation].freeze
    # People leave these out or mix them up. "Quadro" stays where it is all that stands before the number.
    SERIES = /\A(?:tesla|grid|quadro(?=[a-z])|gtx|gts|gt|rtx)+/.freeze
    BRAND = /\A(?:nvidia|geforce|tesla|grid|quadro|gtx|rtx|gt|titan|jetson)/.freeze
    MOBILE = %w[mobile laptop notebook].freeze
    SYNONYMS = { "xx" => "series", "x0" => "series" }.freeze
    LONGEST = 7
    # A memory size, a count, a virtual GPU's share as in "V100D-8Q", details of the board, and the article that
    # would make an RTX 3050 an RTX 3050 A.
    ASIDE = Regexp.union(
      /\d+(?:\.\d+)? ?(?:[gm]i?b|g)\b/i,
      /\d\d?(?:[x\u00D7](?![x0])| [x\u00D7*] )|(?<!titan )\bx \d\d?\b(?!\.)|\u00D7 ?\d\d?/i,
      /(?<=\d)[a-z]{0,2}(?:-\d)?-\d+[abcq]\b/i,
      /\((?:r|tm)\)|(?:g?ddr|hbm)\d[ex]?\b|pci-?e ?\d\.\d|rev\.? ?\w\d?\b|with(?= max-q| \d)/i,
      /\ba(?= [a-z])/,
    )
    # A word ends with its number: "GTX1660S" is "gtx1660" and "s".
    WORD = /(#{ASIDE})|nvidia|geforce|(?:ti|super)(?=\d)|[a-z]+\d*|\d+(?:\.\d+)*|\p{Alnum}+/i.freeze
    # What may be a card, a capability, or the label of a number that is neither.
    TELLING = /\p{Digit}\p{Digit}|\A[a-z]?\p{Digit}|\A(?:cuda|cudnn|driver)\z/.freeze

    # `filler` holds the words that never change which chip a name means.
    def initialize(chips, filler)
      @architectures = chips.map { |chip| chip.architecture.downcase }.uniq
      @known = (["", "pro"] + MAKER + MOBILE + @architectures + filler.map(&:downcase)).to_h { |word| [word, true] }
      @exact = {}
      @loose = {}
      chips.each { |chip| index(chip) }
    end

    # The cards, and the words besides them that could change the answer.
    def read(phrase)
      rest = words(phrase)
      cards = []
      others = []
      until rest.empty?
        # "Radeon RX 580" is no GTX 580: after a foreign word, a name has to start with one of NVIDIA's.
        card = card_at(rest, branded: others.any? && others.last.from >= (cards.last&.span&.end || 0))
        card ? cards << card : others << rest.first
        rest = rest.drop(card ? card.words.size : 1)
      end
      [cards, others.select { |word| telling?(word, cards) }]
    end

    # The card with which the phrase starts.
    def first(phrase)
      card_at(words(phrase), branded: false)
    end

    # For a name that nvidia-smi has cut. "NVIDIA GeForce RTX ..." tells nothing.
    def starting_with(phrase)
      stem = key(words(phrase).map(&:text))
      stem.match?(/\d|tit/) ? @exact.select { |name, _| name.start_with?(stem) }.values.flatten : []
    end

    private

    def index(chip)
      chip.cards.each do |name|
        texts = words(name).map(&:text)
        product = Product.new(name, chip)
        (@exact[key(texts)] ||= []) << product
        [texts, texts - @architectures].uniq.each { |some| (@loose[key(some).sub(SERIES, "")] ||= []) << product }
      end
      ["", "b", "m", "gl", "glm"].each { |end_| @loose[chip.name.downcase + end_] ||= [Product.new(chip.name, chip)] }
    end

    def words(phrase)
      phrase.to_enum(:scan, WORD).map do
        match = Regexp.last_match
        text = match[1] ? "" : match[0].downcase
        Word.new(SYNONYMS.fetch(text, text), *match.offset(0))
      end
    end

    # Spaces do not count, except between two numbers.
    def key(texts)
      (texts - MAKER - [""]).join(" ").gsub(/(?<!\d) | (?!\d)/, "")
    end

    def known?(word)
      @known.key?(word.text) || word.text.match?(/\Ax\d\d?\z/)
    end

    def card_at(words, branded:)
      before = words.take_while { |word| known?(word) }
      rest = words.drop(before.size)
      return if branded && [*before, *rest.first(1)].none? { |word| word.text.match?(BRAND) }

      [LONGEST, rest.size].min.downto(1) do |count|
        card = card(before, rest.first(count), rest.drop(count))
        return card if card
      end
      nil
    end

    def card(before, name, rest)
      after = rest.take_while { |word| known?(word) }
      key = key(name.map(&:text))
      products = products(key, (before + after).map(&:text))
      return unless products

      bare = key.sub(SERIES, "")
      Card.new(before + name + after, products, @loose.values_at(bare, "#{bare}m", "pro#{bare}").flatten.compact)
    end

    def products(key, around)
      bare = key.sub(SERIES, "")
      architectures = around & @architectures
      # An RTX 500 Ada is called "RTX 500" too, but "500" and "GTX 500" mean no card.
      return if bare.match?(/\A\d+00\z/) && !key.include?("rtx") && architectures.empty?

      keys = [("pro#{bare}" if (around & %w[pro blackwell]).any?), ("#{key}m" if (around & MOBILE).any?), key,
              ("#{key}series" if key.match?(/\A[gr]tx\d\d\z/))].compact
      lists = keys.flat_map { |each| [@exact[each], @loose[each.sub(SERIES, "")]] }.compact
      lists.map { |list| list.select { |product| (architectures - [product.chip.architecture.downcase]).empty? } }
           .find(&:any?)
    end

    def telling?(word, cards)
      return true if word.text.match?(TELLING) && !known?(word)
      return true if @loose.key?(word.text) || @architectures.include?(word.text)
      return !known?(word) || MOBILE.include?(word.text) || word.text == "pro" if cards.empty?

      cards.any? { |card| (capabilities(card.rivals) - capabilities(card.products)).any? }
    end

    def capabilities(products)
      products.map { |product| product.chip.capability }
    end
  end
end
