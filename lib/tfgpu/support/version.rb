# frozen_string_literal: true

module TFGPU
  # A release, a driver or a compute capability.
  # It compares as numbers, also with text: 2.10 is after "2.9".
  class Version
    include Comparable

    def self.[](text)
      new(text.to_s)
    end

    # Sorts versions that are given as text, and drops repeats.
    def self.in_order(texts)
      texts.uniq.sort_by { |text| new(text) }
    end

    attr_reader :numbers

    def initialize(text)
      @text = text
      @numbers = text.split(".").map(&:to_i)
    end

    def <=>(other)
      numbers <=> Version[other].numbers
    end

    def major
      numbers.first.to_i
    end

    # Returns 2.14 for 2.14.1.
    def series
      @text.split(".").first(2).join(".")
    end

    def to_s
      @text
    end
  end
end
