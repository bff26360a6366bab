# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/tap"
require_relative "stack"

module TFGPU
  # The generator's table of verdicts. Every compatibility rule was applied there; Ruby only looks things up.
  class Table
    def self.default
      @default ||= new(TFGPU.data("verdicts"))
    end

    # In order of preference.
    attr_reader :stacks

    def initialize(data, stacks = data["stacks"].map { |row| Stack.new(**row.transform_keys(&:to_sym)) })
      @data = data
      @stacks = stacks
    end

    # "tap", "spellings", "cards", "drivers" or "cuda_releases".
    def [](key)
      @data.fetch(key)
    end

    def say(key, **values)
      self["sentences"].fetch(key.to_s).gsub(/\{(\w+)\}/) { values.fetch(Regexp.last_match(1).to_sym).to_s }
    end

    def stack(id)
      stacks.find { |stack| stack.id == id }
    end

    def title(stack)
      route = stack.build ? "built from source" : "official wheel"
      say(:stack, tensorflow: stack.tensorflow, cuda: stack.cuda, cudnn: stack.cudnn, route: route)
    end

    # A table in which the block has rewritten each stack.
    def map_stacks(&block)
      Table.new(@data, stacks.map(&block))
    end
  end
end
