# frozen_string_literal: true

module TFGPU
  # Finds the products that a phrase names, and accounts for each of its other words.
  # tfgpu_cli/machine/card_names.py is this file's twin.
  class CardNames
    # `from` and `to` are offsets into the phrase. A detail such as a memory size has no `text`.
    Word = Struct.new(:text, :from, :to)
    Product = Struct.new(:name, :chip)
    # `words` holds the name with the known words around it. `variants` are the products that one
    # more word could make of it, as "Mobile" does of "GTX 780".
    Card = Struct.new(:words, :products, :variants) do
      def span
        words.first.from...words.last.to
      end
    end

    MAKER = ["nvidia", "geforce", "corporation"].freeze
    # People leave these out or mix them up. "Quadro" stays if it is all that precedes the number.
    SERIES = /\A(?:tesla|grid|quadro(?=[a-z])|gtx|gts|gt|rtx)+/.freeze
    BRAND = /\A(?:nvidia|geforce|tesla|grid|quadro|gtx|rtx|gt|titan|jetson)/.freeze
    MOBILE = ["mobile", "laptop", "notebook"].freeze
    SYNONYMS = { "xx" => "series", "x0" => "series" }.freeze
    CHIP_SUFFIXES = ["", "b", "m", "gl", "glm"].freeze
    MOST_WORDS_IN_A_NAME = 7
    # Text that says nothing of the chip.
    DETAIL = Regexp.union(
      # A memory size.
      /\d+(?:\.\d+)? ?(?:[gm]i?b|g)\b/i,
      # A number of cards.
      /\d\d?(?:[x\u00D7](?![x0])| [x\u00D7*] )|(?<!titan )\bx \d\d?\b(?!\.)|\u00D7 ?\d\d?/i,
      # A virtual GPU's share, as in "V100D-8Q".
      /(?<=\d)[a-z]{0,2}(?:-\d)?-\d+[abcq]\b/i,
      # Trade marks, and facts about the board.
      /\((?:r|tm)\)|(?:g?ddr|hbm)\d[ex]?\b|pci-?e ?\d\.\d|rev\.? ?\w\d?\b|with(?= max-q| \d)/i,
      # The article, which would make an RTX 3050 an RTX 3050 A.
      /\ba(?= [a-z])/,
    )
    # A word ends with its number: "GTX1660S" is "gtx1660" and "s".
    WORD = /(#{DETAIL})|nvidia|geforce|(?:ti|super)(?=\d)|[a-z]+\d*|\d+(?:\.\d+)*|\p{Alnum}+/i
           .freeze
    # What may be a card, a capability, or the label of a number that is neither. The size of a
    # cloud instance is such a label: an m4.large has no Tesla M4.
    NUMBER_OR_LABEL = /
      \p{Digit}\p{Digit} | \A[a-z]?\p{Digit} |
      \A(?:cuda|cudnn|driver|x?large|medium|small|micro|metal)\z
    /x.freeze

    # `filler` holds the words that never change which chip a name means.
    def initialize(chips, filler)
      @architectures = chips.map { |chip| chip.architecture.downcase }.uniq
      known_words = ["", "pro"] + MAKER + MOBILE + @architectures + filler.map(&:downcase)
      @known = known_words.to_h { |word| [word, true] }
      @by_full_name = {}
      # Without the series, and also without the architecture.
      @by_short_name = {}
      chips.each { |chip| index(chip) }
    end

    # Returns the cards in a phrase, and those of its other words that could change the answer.
    def read(phrase)
      rest = words(phrase)
      cards = []
      others = []
      after_foreign_word = false
      until rest.empty?
        # "Radeon RX 580" is no GTX 580.
        card = card_at(rest, needs_brand: after_foreign_word)
        if card
          cards << card
          rest = rest.drop(card.words.size)
        else
          others << rest.shift
        end
        after_foreign_word = card.nil?
      end
      [cards, others.select { |word| matters?(word, cards) }]
    end

    # Returns the card with which the phrase starts.
    def first(phrase)
      card_at(words(phrase), needs_brand: false)
    end

    # Returns the products that fit a name which nvidia-smi has cut off.
    def starting_with(phrase)
      stem = key(words(phrase).map(&:text))
      # "NVIDIA GeForce RTX ..." tells nothing.
      return [] unless stem.match?(/\d|tit/)

      @by_full_name.select { |name, _| name.start_with?(stem) }.values.flatten
    end

    private

    def index(chip)
      chip.cards.each do |name|
        texts = words(name).map(&:text)
        product = Product.new(name, chip)
        (@by_full_name[key(texts)] ||= []) << product
        [texts, texts - @architectures].uniq.each do |variant|
          (@by_short_name[without_series(key(variant))] ||= []) << product
        end
      end
      CHIP_SUFFIXES.each do |suffix|
        @by_short_name[chip.name.downcase + suffix] ||= [Product.new(chip.name, chip)]
      end
    end

    def words(phrase)
      phrase.to_enum(:scan, WORD).map do
        match = Regexp.last_match
        text = match[1] ? "" : match[0].downcase
        Word.new(SYNONYMS.fetch(text, text), *match.offset(0))
      end
    end

    # Joins words for a lookup. Spaces do not count, except between two numbers.
    def key(texts)
      (texts - MAKER - [""]).join(" ").gsub(/(?<!\d) | (?!\d)/, "")
    end

    def without_series(key)
      key.sub(SERIES, "")
    end

    def known?(word)
      @known.key?(word.text) || word.text.match?(/\Ax\d\d?\z/)
    end

    # Returns the card with the longest name at the start of the words.
    def card_at(words, needs_brand:)
      before = words.take_while { |word| known?(word) }
      rest = words.drop(before.size)
      return if needs_brand && (before + rest.first(1)).none? { |word| word.text.match?(BRAND) }

      [MOST_WORDS_IN_A_NAME, rest.size].min.downto(1) do |count|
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

      short = without_series(key)
      variants = @by_short_name.values_at(short, "#{short}m", "pro#{short}").flatten.compact
      Card.new(before + name + after, products, variants)
    end

    # Returns the products with that name, given the known words `around` it, or nil.
    def products(key, around)
      architectures = around & @architectures
      # An RTX 500 Ada is called "RTX 500" too, but "500" and "GTX 500" mean no card.
      is_round_number = without_series(key).match?(/\A\d+00\z/)
      return if is_round_number && !key.include?("rtx") && architectures.empty?

      lists = keys_to_try(key, around).flat_map do |name|
        [@by_full_name[name], @by_short_name[without_series(name)]]
      end
      fitting = lists.compact.map do |list|
        list.select { |product| architectures.all?(product.chip.architecture.downcase) }
      end
      fitting.find(&:any?)
    end

    def keys_to_try(key, around)
      keys = []
      keys << "pro#{without_series(key)}" if (around & ["pro", "blackwell"]).any?
      keys << "#{key}m" if (around & MOBILE).any?
      keys << key
      keys << "#{key}series" if key.match?(/\A[gr]tx\d\d\z/)
      keys
    end

    # Whether a word that is part of no name could change which cards are meant.
    def matters?(word, cards)
      return true if word.text.match?(NUMBER_OR_LABEL) && !known?(word)
      return true if @by_short_name.key?(word.text) || @architectures.include?(word.text)
      return !known?(word) || MOBILE.include?(word.text) || word.text == "pro" if cards.empty?

      cards.any? { |card| (capabilities(card.variants) - capabilities(card.products)).any? }
    end

    def capabilities(products)
      products.map { |product| product.chip.capability }
    end
  end
end
