# frozen_string_literal: true

# Appended to homebrew.rb in the tap under test. It stops Homebrew at the step that
# HOMEBREW_TEST_PAUSE names, and writes the number of the stopped process to a file in the cache, so
# that a test can kill the command exactly there.
require "formula_installer"
require_relative "install/job"

module Pause
  def self.at(step, target, name, moment, only: proc { true })
    return if ENV["HOMEBREW_TEST_PAUSE"] != step

    target.prepend(Module.new do
      define_method(name) do |*arguments, **options, &block|
        Pause.here if moment == :before
        super(*arguments, **options, &block).tap { Pause.here if instance_exec(&only) }
      end
    end)
  end

  def self.here
    (HOMEBREW_CACHE/"paused").atomic_write(Process.pid.to_s)
    sleep 300
  end

  at "unlinked", Keg, :unlink, :after
  at "empty", TFGPU::Job, :fill_keg, :before
  at "python", TFGPU::Job, :run, :after, only: proc { File.exist?("#{libexec}/bin/python") }
  at "receipt", FormulaInstaller, :finish, :before
  at "half-linked", Keg, :optlink, :after
  at "linked", FormulaInstaller, :finish, :after
end
