# frozen_string_literal: true

require_relative "recovery"
require_relative "self_contained"

module TFGPU
  # A requirement runs in `brew` itself, before any download and before an installed keg is moved. So it is where a
  # refusal is spoken, and where a plan is announced and exported: ENV set while a formula loads is thrown away.
  class PlanRequirement < Requirement
    # Homebrew tells requirements apart by class, so each formula gets its own.
    def self.for(state)
      Recovery.watch(state.name) if state.named?
      Class.new(self) do
        fatal true
        satisfy(build_env: false) { proceed }
        define_method(:state) { state }
        define_singleton_method(:name) { +"TFGPU::PlanRequirement" }
      end
    end

    def message
      state.refusal.to_s
    end

    def display_s
      "an NVIDIA card and driver that a stack serves"
    end

    private

    def proceed
      return false if state.refusal

      announce if state.active? && !@announced
      true
    end

    def announce
      @announced = true
      ohai "#{state.name}: #{state.plan.title}"
      puts state.announcement
      state.warnings.each { |warning| opoo warning }
      state.hand_over
      SelfContained.in_installer
    end
  end
end
