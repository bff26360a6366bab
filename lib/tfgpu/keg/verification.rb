# frozen_string_literal: true

require "tmpdir"
require_relative "../support/subprocess"
require_relative "../support/tap"
require_relative "../support/version"
require_relative "sandbox"
require_relative "stored_pass"

module TFGPU
  # What `test do` does: it runs the keg's probe, and takes its exit status and its words.
  # Where a test cannot use the card, `brew tfgpu verify` has to have passed on it.
  class Verification
    NO_GPU = "HOMEBREW_TFGPU_NO_GPU"
    OFF = ["", "0", "false", "no"].freeze
    HIDDEN = "Homebrew's sandbox hides the card from `brew test`"
    FIRST_RUN = "the driver would first compile TensorFlow's kernels, " \
                "which takes longer than a test may"
    # Homebrew stops a test after 300 s, and does not say where it was.
    SECONDS = 260
    # Homebrew passes these on only with HOMEBREW_TFGPU_ before the name.
    VARIABLES = %w[
      LD_LIBRARY_PATH LD_PRELOAD
      CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER
      CUDA_CACHE_PATH CUDA_CACHE_MAXSIZE CUDA_CACHE_DISABLE
      TF_MIN_GPU_MULTIPROCESSOR_COUNT TF_FORCE_GPU_ALLOW_GROWTH
    ].freeze

    def initialize(keg, machine:, env: ENV, sandbox: Sandbox.new)
      @keg = keg
      @detection = machine.detection
      @sandbox = sandbox
      @variables = VARIABLES.to_h { |name| [name, env["HOMEBREW_TFGPU_#{name}"]] }.compact
      @skip = why_not_on_gpu(env)
      @card_faults = left_to_verify? ? faults_of_untested_card : []
      @run = library? ? run_c_probe : run_python_probe
    end

    def passed?
      @run.success? && @card_faults.empty?
    end

    def to_s
      summary = library? ? c_summary : @run.stdout.chomp
      return summary unless left_to_verify? && passed?

      "#{summary}\n`#{verify_command}` has passed on this card and driver."
    end

    def failure
      return if passed?
      return @card_faults.join("\n") if @run.success?

      said = @run.stderr.lines.last(20).join.strip
      said = "The probe did not finish in #{SECONDS} s." if @run.timed_out?
      return said if said.include?(verify_command)

      "#{said}\nThe probe failed (#{@run.status}). " \
        "This has more time, and names the cause:\n  #{verify_command}"
    end

    private

    def why_not_on_gpu(env)
      return "#{NO_GPU} is set" unless OFF.include?(env[NO_GPU].to_s.strip.downcase)
      return "this keg is for the CPU alone" if @keg.plan["capabilities"].empty?
      return HIDDEN if @sandbox.hides_card?(@detection)

      # A test has a new HOME, so the driver's cache is always empty.
      is_compiled = @keg.plan["adapted"] || @keg.plan["from_ptx"]
      FIRST_RUN if is_compiled && @detection.gpus.any?
    end

    def left_to_verify?
      [HIDDEN, FIRST_RUN].include?(@skip)
    end

    def library?
      @keg.formula.start_with?("libtensorflow")
    end

    def libraries
      Array(@keg.plan["libraries"])
    end

    def verify_command
      "brew tfgpu verify #{@keg.formula}"
    end

    def run_python_probe
      python = File.join(@keg.path, "bin/tf-python")
      probes = File.join(ROOT, "lib/python/tfgpu_stack/probes")
      command = [python, probes, "verify", "--no-speed", "--seconds=#{SECONDS}"]
      command << "--skip-placement=#{@skip}" if @skip
      # It stops its probe by itself, and needs a moment to say where that was.
      Subprocess.capture(command, env: @variables, timeout: SECONDS + 15)
    end

    def run_c_probe
      Dir.mktmpdir("tfgpu-probe") do |folder|
        script = File.join(ROOT, "lib/c/probes/run.sh")
        command = ["/bin/sh", script, folder, @keg.path, "--keg=#{@keg.path}"]
        command += libraries.map { |name| "--library=#{name}" }
        command << "--cpu" if @skip
        Subprocess.capture(command, env: @variables, timeout: SECONDS)
      end
    end

    def c_summary
      lines = ["#{@keg.formula}: #{@keg.plan["title"]}"]
      return lines.first unless @run.success?

      lines << "ok      CUDA libraries load from the keg" if libraries.any?
      lines << if @skip
        "The values are right on the CPU. Placement on a GPU was not tested: #{@skip}."
      else
        "Every check ran on the GPU and gave the right value."
      end
      lines.join("\n")
    end

    # A pass on this card also shows that the keg fits it, even if it was installed for another.
    def faults_of_untested_card
      faults = Array(@detection.faults["driver-mismatch"])
      stored = StoredPass.new(@keg, wsl_driver: @sandbox.wsl_driver)
      return faults if stored.covers?(@detection)

      [*faults, other_card, old_driver, not_verified(stored)].compact
    end

    def not_verified(stored)
      state = "It has not passed `verify` on this machine."
      state = "It has passed `verify` only with another card or driver." if stored.exist?
      "#{@keg.formula} was not tested on the card: #{@skip}. #{state} " \
        "Run this, and then the test again:\n  #{verify_command}"
    end

    def other_card
      planned = @keg.plan["capabilities"]
      present = @detection.gpus.flat_map(&:capabilities)
      return if present.empty? || (present & planned).any?

      "#{@keg.formula} was installed for capability #{planned.join(", ")}, " \
        "not #{present.join(", ")}."
    end

    def old_driver
      oldest = @keg.plan["oldest_driver"]
      loaded = @detection.driver
      return unless oldest && loaded && Version[loaded] < oldest

      "#{@keg.formula} needs driver #{oldest} or later; #{loaded} is loaded."
    end
  end
end
