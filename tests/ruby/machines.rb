# frozen_string_literal: true

require "tfgpu/homebrew/formula_state"

# Made-up machines and kegs, for the tests of what a formula decides.
module Machines
  def machine(driver = nil, *cards, **options)
    records = cards.map { |card| TFGPU::GpuRecord.new(name: card) }
    detection = TFGPU::Detection.new(records, driver: driver)
    facts = { os: "linux", arch: "x86_64", avx: true, detection: detection }
    TFGPU::Machine.new(**facts.merge(options))
  end

  def cellar
    @cellar ||= Dir.mktmpdir
  end

  def teardown
    FileUtils.rm_rf(@cellar) if @cellar
  end

  # `line` is what follows `brew`; nil stands for a build process.
  def decide(line, name: "tensorflow-gpu", on: machine, env: {}, kegs: cellar)
    command, *argv = line.is_a?(String) ? line.split : line
    invocation = TFGPU::Invocation.new(command, argv) if line
    TFGPU::FormulaState.new(TFGPU::Table.default, name, invocation: invocation, machine: on,
                                                        cellar: kegs, cache: cellar, env: env)
  end

  # Writes the keg that these options would give in an empty cellar.
  def install(options, name: "tensorflow-gpu", suffix: "", env: {})
    plan = Dir.mktmpdir do |empty|
      decide("fetch #{name} #{options}", name: name, env: env, kegs: empty).plan
    end
    keg = TFGPU::Keg.new(name, File.join(cellar, name, plan.keg_version + suffix))
    keg.write(plan.to_record)
    FileUtils.touch(File.join(keg.path, "INSTALL_RECEIPT.json"))
    keg
  end
end
