# frozen_string_literal: true

require "json"
require_relative "text"

# What the formulae share. docs/maintainers/architecture.md says what each folder is for.
module TFGPU
  ROOT = File.expand_path("../../..", __dir__).freeze

  # Text that carries a code, so that no program has to parse its words.
  class Sentence < String
    attr_reader :code

    def initialize(text, code)
      super(text)
      @code = code.to_s
    end
  end

  # Returns a table that the generator wrote to lib/data/, read once.
  def self.data(name)
    @data ||= {}
    @data[name] ||= JSON.parse(Text.read(File.join(ROOT, "lib/data/#{name}.json")))
  end

  # Returns a sentence of the generator's judging/sentences.py, with the values filled in.
  def self.say(key, **values)
    values[:tfgpu] = "brew tfgpu"
    template = data("verdicts")["sentences"].fetch(key.to_s)
    text = template.gsub(/\{(\w+)\}/) { values.fetch(Regexp.last_match(1).to_sym) }
    Sentence.new(text, key)
  end
end
