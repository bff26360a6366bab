# frozen_string_literal: true

require "shellwords"
require_relative "../choice/choice"
require_relative "doctor"
require_relative "renewal"

module TFGPU
  # What to do after a failed Verification, as sentences. `keg` is nil for an environment.
  class NextSteps
    def initialize(outcome, keg:, machine:, variables:, sandboxed:)
      @outcome = outcome
      @facts = outcome.facts
      @keg = keg
      @machine = machine
      @variables = variables
      @sandboxed = sandboxed
    end

    def to_a
      return [] if @outcome.changed
      return [no_stack] if @facts["stack"].nil? && (@outcome.library_fault? || @facts["libraries"].empty?)
      return [too_slow] if @sandboxed && @outcome.timed_out

      [cause, (Renewal.of(@facts) if @outcome.library_fault?), *(about_the_machine if on_gpu?), (next_stack if card?),
       "`brew tfgpu doctor` examines this machine."].compact
    end

    private

    def detection
      @machine.detection
    end

    def on_gpu?
      @outcome.skip.nil?
    end

    # There is a card, and nothing shows that the machine itself is at fault.
    def card?
      on_gpu? && detection.faults.empty? && !hidden? && (detection.gpus.any? || @facts["devices"].any?)
    end

    def no_card?
      on_gpu? && @facts["devices"].empty? && detection.gpus.empty? && detection.faults.empty?
    end

    def hidden?
      @variables["CUDA_VISIBLE_DEVICES"]&.match?(/\A\s*(-|NoDevFiles|\z)/)
    end

    def cause
      id = ("gpu-hidden" if on_gpu? && hidden?) || ("no-gpu" if no_card?)
      found = id ? Doctor::Report.new([Doctor::Finding.new(id)]).causes.first : cause_in_log
      return unless found

      # The fixes are written for the keg of tensorflow-gpu, and an exported stack has no keg.
      formula = @facts["formula"]
      return "#{found.title}." if formula.nil? && found.fix.match?(Doctor::Report::REINSTALL)

      "#{found.title}. #{found.fix.gsub(Doctor::Report::REINSTALL) { formula }}"
    end

    def cause_in_log
      vague = ["healthy", "unknown", ("library-not-found" if @outcome.library_fault?)]
      Doctor.of_log([@outcome.log, *@outcome.faults].join("\n")).causes.find { |each| !vague.include?(each.id) }
    end

    def about_the_machine
      [*detection.notes, (variables unless hidden?),
       ("To check only the libraries and the values on the CPU, set HOMEBREW_TFGPU_NO_GPU=1." if no_card?)]
    end

    def variables
      "Homebrew hides variables that were set at the prompt. If your programs need one, pass it with " \
        "HOMEBREW_TFGPU_ before its name, as in HOMEBREW_TFGPU_LD_LIBRARY_PATH=\"$LD_LIBRARY_PATH\" or " \
        "HOMEBREW_TFGPU_CUDA_VISIBLE_DEVICES=\"$CUDA_VISIBLE_DEVICES\"."
    end

    def no_stack
      "The tap did not make this environment. To give it TensorFlow with all its CUDA, run in your project:\n  " \
        "#{Renewal::BOTH}\nTo verify a keg instead, name it: brew tfgpu verify tensorflow-gpu"
    end

    def too_slow
      "Homebrew gives a test 300 s, and a card may need longer to compile kernels at their first use. " \
        "This waits an hour:\n  brew tfgpu verify #{@keg.formula}"
    end

    def next_stack
      return "The tap's own stack for this machine may work:\n  #{Renewal::BOTH}" unless @facts["stack"]
      return if request.capabilities.empty?

      plan = Choice.after(Table.default, request, @facts["stack"])
      return "No other stack of the tap could work on this machine." unless plan

      "The next stack that could work is #{plan.title}:\n  #{commands(plan).join("\n  ")}"
    end

    def commands(plan)
      return [plan.command.sub(%r{brew install \S+/}, "#{Renewal::EXPORT} "), Renewal::ADD] unless @facts["formula"]

      name = plan.request.name
      [(name == @facts["formula"]) ? plan.command.sub("brew install", "brew reinstall") : plan.command,
       *("brew tfgpu venv #{@outcome.prefix.shellescape} --formula #{name}" unless @keg)]
    end

    # For the machine as it is today, whichever one the stack was chosen for.
    def request
      planned = Array(@facts["capabilities"])
      cards = [planned & detection.capabilities, detection.capabilities, planned].find(&:any?).to_a
      Request.new(formula: (@facts["formula"] || "tensorflow-gpu").partition("@").first, os: @machine.os,
                  capabilities: cards, driver: detection.driver, virtual: detection.virtual, avx: @machine.avx?,
                  source: false)
    end
  end
end
