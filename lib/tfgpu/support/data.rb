# frozen_string_literal: true

require "json"

# What the formulae and `brew tfgpu` share. Only tfgpu/homebrew* touches Homebrew's classes.
module TFGPU
  ROOT = File.expand_path("../../..", __dir__).freeze

  # A failure whose message is meant for the user: it names the cause and the fix.
  class Error < RuntimeError
    def exit_code
      1
    end
  end

  # An argument or a file that cannot be read.
  class InputError < Error
    def exit_code
      2
    end
  end

  def self.file_url(path)
    "file://#{path.to_s.b.gsub(%r{[^\w/.@+-]}) { |byte| format("%%%02X", byte.ord) }}"
  end

  # A table that the generator wrote to lib/data/, read once.
  def self.data(name)
    @data ||= {}
    @data[name] ||= JSON.parse(File.read(File.join(ROOT, "lib/data/#{name}.json"), encoding: "UTF-8"))
  end
end
