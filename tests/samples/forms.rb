# frozen_string_literal: true

require "json"
require "tempfile"
require "tfgpu/support/paste"

# The samples, and the forms in which people save and paste them.
module PasteForms
  SAMPLES = __dir__
  FORMS = {
    "as printed"       => ->(text) { text },
    "CRLF"             => ->(text) { text.gsub("\n", "\r\n") },
    "CR"               => ->(text) { text.tr("\n", "\r") },
    "UTF-8 with BOM"   => ->(text) { "\uFEFF#{text}" },
    "PowerShell"       => ->(text) { "\uFEFF#{text.gsub("\n", "\r\n")}".encode("UTF-16LE") },
    "UTF-16BE"         => ->(text) { "\uFEFF#{text}".encode("UTF-16BE") },
    "colours"          => ->(text) { text.gsub(/NVIDIA|\d+/) { |word| "\e[01;31m\e[K#{word}\e[m\e[K" } },
    "prompt and fence" => ->(text) { "I get this:\n```console\nme@box:~$ ./report\n#{text}\nme@box:~$ \n```\n" },
    "quoted"           => ->(text) { text.gsub(/^/, "> ") },
    "indented"         => ->(text) { text.gsub(/^/, "    ") },
    "from a web page"  => ->(text) { text.tr(" '", "\u00A0\u2019").gsub("...", "\u2026") },
    "Latin-1"          => ->(text) { "jos\u00E9@box:~$\n#{text}".encode("ISO-8859-1") },
  }.freeze

  def self.each_sample(kind)
    JSON.parse(File.read("#{SAMPLES}/#{kind}/expected.json")).each do |file, expected|
      yield file, File.read("#{SAMPLES}/#{kind}/#{file}", encoding: "UTF-8"), expected
    end
  end

  # The text as the commands read it from a file.
  def self.saved(text)
    Tempfile.create do |file|
      File.binwrite(file.path, text)
      TFGPU::Paste.read(file.path)
    end
  end

  # Pieces of the samples, cut anywhere and mixed with stray bytes.
  def self.garbled(kind, random)
    @texts ||= {}
    texts = @texts[kind] ||= Dir["#{SAMPLES}/#{kind}/*.txt"].sort.map { |file| File.binread(file) }
    Array.new(4) do
      text = texts.sample(random: random)
      text[random.rand(text.size), random.rand(600)] + random.bytes(random.rand(3))
    end.join
  end
end
