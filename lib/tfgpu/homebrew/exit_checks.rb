# frozen_string_literal: true

require "English"
require_relative "rack"

module TFGPU
  # Looks at the outcome as `brew` exits.
  # An override can stop taking effect with any release of Homebrew, and nothing shows that it has.
  # These checks need none of Homebrew's methods, so the exit code is true all the same.
  module ExitChecks
    NOT_FETCHED = "`brew fetch` gets %<name>s's lock and archives, and none of its packages. " \
                  "For a machine with no network, run this on one that has:\n  %<command>s\n" \
                  "Then copy that machine's `brew --cache` folder over this one's, and run the " \
                  "same command. Homebrew's uv and micromamba are needed too."

    class << self
      # Homebrew may load a formula several times. Its checks run once.
      def register(state)
        @registered ||= []
        return if !state.named? || @registered.include?(state)

        @registered << state
        brew = Process.pid
        at_exit { check(state) if Process.pid == brew && succeeding? }
      end

      private

      def succeeding?
        cause = $ERROR_INFO
        cause.nil? || (cause.is_a?(SystemExit) && cause.success?)
      end

      def check(state)
        # What is written to a pipe would otherwise come after these messages.
        $stdout.flush
        if state.command == "fetch"
          warn_about_fetch(state)
        elsif state.refusal && state.keg
          # With no keg, Homebrew has checked the requirement, or the name was another tap's.
          abort "Error: #{state.name}: #{state.refusal}"
        elsif state.changing? && state.keg && unrepaired?(state.name)
          abort "Error: An earlier install of #{state.name} was interrupted, and Homebrew took " \
                "what it left for a whole keg. Run:\n  brew reinstall #{state.name}"
        end
      end

      def unrepaired?(name)
        !Rack.claimed?(name) && Rack.new(name).interrupted?
      end

      # The build downloads the packages, so `brew fetch` succeeds without them.
      def warn_about_fetch(state)
        return unless state.plan

        warn "Warning: #{format(NOT_FETCHED, name: state.name, command: state.plan.command)}"
      end
    end
  end
end
