# frozen_string_literal: true

require_relative "formula_state"

module TFGPU
  # What holds for a whole `brew` process: its command, its machine, and each formula's state.
  module Session
    PARENT = Process.ppid

    module_function

    # Ends this build process when its `brew` has ended.
    # Otherwise it would go on writing into the keg that the next command puts back.
    def end_with_parent
      Thread.new do
        sleep 0.1 while Process.ppid == PARENT
        Process.kill("TERM", Process.pid)
      end
    end

    # Returns a formula's FormulaState.
    # It is made once, although Homebrew may load the formula again after its keg has changed.
    def state(table, name, &objections)
      @states ||= {}
      @states[[name, machine.os]] ||= FormulaState.new(
        table, name,
        invocation: invocation, machine: machine, cellar: HOMEBREW_CELLAR, cache: HOMEBREW_CACHE,
        &objections
      )
    end

    def machine
      os = macos? ? "macos" : "linux"
      @machines ||= {}
      @machines[os] ||= Machine.new(os: os)
    end

    # `brew readall` loads formulae as other systems would.
    def macos?
      return OS.mac? unless defined?(Homebrew::SimulateSystem)

      Homebrew::SimulateSystem.simulating_or_running_on_macos?
    end

    # Returns nil in a process that `brew` has started to build or test a formula.
    def invocation
      @invocation ||= Invocation.new(command, ARGV) if File.basename($PROGRAM_NAME) == "brew.rb"
    end

    # Returns the command's name, which Homebrew has taken out of ARGV.
    def command
      if Homebrew.respond_to?(:running_command_with_args)
        return Text.of(Homebrew.running_command_with_args).split[1]
      end

      # Before 2020 only the call stack tells it.
      caller.join("\n").scan(%r{/Homebrew/cmd/([\w-]+)\.rb}).flatten.last
    end
  end
end
