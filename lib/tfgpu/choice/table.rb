# frozen_string_literal: true

require_relative "../support/data"

module TFGPU
  # The generator's table of verdicts. Every compatibility rule was applied there; Ruby only looks things up.
  class Table
    def self.default
      @default ||= new(TFGPU.data("verdicts"))
    end

    def self.numbers(version)
      version.split(".").map(&:to_i)
    end

    def self.series(version)
      version.split(".").first(2).join(".")
    end

    def initialize(data)
      @data = data
    end

    # "tap", "spellings", "cards", "drivers", "cuda_releases" or "stacks".
    def [](key)
      @data.fetch(key)
    end

    def say(key, **values)
      self["sentences"].fetch(key.to_s).gsub(/\{(\w+)\}/) { values.fetch(Regexp.last_match(1).to_sym).to_s }
    end

    def stack(id)
      self["stacks"].find { |stack| stack["id"] == id }
    end

    def title(stack)
      route = stack["build"] ? "built from source" : "official wheel"
      say(:stack, tensorflow: stack["tensorflow"], cuda: stack["cuda"], cudnn: stack["cudnn"], route: route)
    end

    # A table in which the block has rewritten each stack.
    def map_stacks(&block)
      Table.new(@data.merge("stacks" => self["stacks"].map(&block)))
    end
  end
end
