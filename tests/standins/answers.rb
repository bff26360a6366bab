# frozen_string_literal: true

# Prints Ruby's answers to the questions of test_agreement.py. Its argument names their kind.
require "stringio"
require "tfgpu/cli/without_python"

# One method for each kind of question.
module Answers
  include TFGPU

  module_function

  def scan(options)
    found = Scan.new(**options, path: options[:path].split(":")).found
    [found.to_h, found.faults]
  end

  def card_names(text)
    named = outcome do
      Spelling.named_cards(text) { nil }.map { |card| [card.name, card.capability] }
    end
    [Cards.named(text), named]
  end

  def small_cards(names)
    machine(cards: names).detection.to_h
  end

  def numbers(text)
    [outcome { Spelling.capabilities(text) }, outcome { Spelling.version(text, "CUDA") }]
  end

  def search(request)
    Search.new(Table.default, Request.new(**request)).to_h
  end

  def plan(question)
    $stdout = StringIO.new
    $stderr = StringIO.new
    env = question[:env].transform_keys(&:to_s)
    command = WithoutPython.new(machine: machine(**question[:here]), env: env)
    [command.run("plan", "--json", *question[:argv]), JSON.parse($stdout.string)]
  ensure
    $stdout = STDOUT
    $stderr = STDERR
  end

  def machine(cards:, driver: nil, virtual: nil, arch: "x86_64", mac: nil)
    records = cards.map { |name| GpuRecord.new(name: name) }
    detection = Detection.new(records, driver: driver, virtual: virtual)
    facts = { arch: arch, avx: true, detection: detection }
    return Machine.new(os: "linux", **facts) unless mac

    Machine.new(os: "macos", mac: Mac.new(root: mac), **facts)
  end

  def outcome
    yield
  rescue Error => e
    [e.is_a?(InputError) ? 2 : 1, e.message]
  end
end

questions = JSON.parse($stdin.read, symbolize_names: true)
puts JSON.generate(questions.map { |question| Answers.public_send(ARGV.first, question) })
