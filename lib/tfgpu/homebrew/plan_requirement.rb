# frozen_string_literal: true

require_relative "overrides"
require_relative "rack"
require_relative "sandbox_view"

module TFGPU
  # Prints a refusal, or announces and exports a plan.
  # A requirement is the place for that, since it runs in `brew` itself before any download, and
  # since what a formula puts in ENV while it loads is thrown away.
  class PlanRequirement < Requirement
    # Homebrew tells requirements apart by class, so each formula gets its own.
    def self.for(state)
      Class.new(self) do
        fatal true
        satisfy(build_env: false) { message.empty? }
        define_method(:state) { state }
        define_singleton_method(:name) { +"TFGPU::PlanRequirement" }
      end
    end

    # Says why the install cannot go ahead. It is empty if it can.
    def message
      @message ||= state.refusal || (prepare if state.active?) || ""
    end

    def display_s
      "an NVIDIA card and driver that a stack serves"
    end

    private

    # Gets ready for the build. Returns why that failed, or nil.
    def prepare
      Rack.claim(state.name, state.command) if state.changing?
      hidden = state.user_inputs.hidden { |path| SandboxView.hides?(path) }
      return hidden.join("\n") if hidden.any?

      ohai "#{state.name}: #{state.plan.title}"
      puts state.announcement
      state.warnings.each { |warning| opoo warning }
      state.hand_over if state.changing?
      Overrides.in_installer(Stacks)
      nil
    rescue Error, SystemCallError => e
      e.message
    end
  end
end
