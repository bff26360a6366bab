# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/tap"
require_relative "stack"

module TFGPU
  # The generator's table of verdicts.
  # Every compatibility rule was applied there. Ruby only looks things up.
  class Table
    def self.default
      @default ||= begin
        rows = TFGPU.data("verdicts")["stacks"]
        new(rows.map { |row| Stack.new(**row.transform_keys(&:to_sym)) })
      end
    end

    # In order of preference.
    attr_reader :stacks

    def initialize(stacks)
      @stacks = stacks
    end

    # Returns "tap", "spellings", "cards", "drivers", "cuda_releases" or "levels".
    def [](key)
      TFGPU.data("verdicts").fetch(key)
    end

    def stack(id)
      stacks.find { |stack| stack.id == id }
    end

    # Returns that stack, or the one that took its place with another patch.
    # A keg's copy of its formula keeps the ids that it was installed with.
    def stack_or_successor(id)
      patch = /\A\d+\.\d+\K\.\d+/
      stack(id) || stacks.find { |stack| stack.id.sub(patch, "") == id.sub(patch, "") }
    end

    # Returns those of the capabilities for which the stacks have verdicts.
    def served(cards)
      cards.select { |card| self["cards"].key?(card) && !self["cards"][card]["instead"] }
    end

    # Whether that driver is too new for the card.
    # The last branch does not tell, since Windows gives one branch several numbers.
    def dropped?(card, driver)
      dropped_by = self["cards"][card]["dropped_by"]
      !dropped_by.nil? && driver.to_i >= dropped_by
    end

    # Returns the last driver branch of each card that has one.
    def last_drivers(cards)
      cards.map { |card| self["cards"][card]["last_driver"] }.compact
    end
  end
end
