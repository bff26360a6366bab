# frozen_string_literal: true

# What the formulae's Ruby answers to the questions of test_agreement.py. Its argument names their kind.
require "stringio"
require "tfgpu/cli/without_python"

# One method for each kind of question.
module Answers
  include TFGPU

  module_function

  def scan(options)
    Scan.new(**options, path: options[:path].split(":")).found.then { |found| [found.to_h, found.faults] }
  end

  def card_names(text)
    [Cards.named(text), outcome { Spelling.named_cards(text) { nil } }]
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
    command = WithoutPython.new(machine: machine(**question[:here]), env: question[:env].transform_keys(&:to_s))
    [command.run("plan", "--json", *question[:argv]), JSON.parse($stdout.string)]
  ensure
    $stdout = STDOUT
    $stderr = STDERR
  end

  def machine(cards:, driver: nil, virtual: nil, arch: "x86_64", mac: nil)
    found = Detection.new(cards.map { |name| GpuRecord.new(name: name) }, driver: driver, virtual: virtual)
    Machine.new(os: mac ? "macos" : "linux", arch: arch, avx: true, detection: found, mac: mac && Mac.new(root: mac))
  end

  def outcome
    yield
  rescue Error => e
    [e.is_a?(InputError) ? 2 : 1, e.message]
  end
end

puts JSON.generate(JSON.parse($stdin.read, symbolize_names: true).map(&Answers.method(ARGV.first)))
