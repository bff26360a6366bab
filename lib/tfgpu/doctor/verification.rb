# frozen_string_literal: true

require_relative "doctor"
require_relative "../keg/keg"

module TFGPU
  # The probes' runners, one for each kind of keg.
  module Probes
    autoload :C, File.expand_path("../keg/probes/c", __dir__)
    autoload :Python, File.expand_path("../keg/probes/python", __dir__)
  end

  # One run of the placement probe in a keg, for `test do` and `brew tfgpu verify` alike.
  class Verification
    NO_GPU = "HOMEBREW_TFGPU_NO_GPU"
    NOT_TESTED = "Placement on a GPU was not tested"

    # `sandboxed`: this runs under `brew test`, which may be denied the `device`.
    def initialize(keg, machine:, sandboxed: false, env: ENV, device: "/dev/nvidiactl")
      @keg = keg
      @machine = machine
      @sandboxed = sandboxed
      @device = device
      @skipped = !["", "0", "false", "no"].include?(env[NO_GPU].to_s.strip.downcase)
      @probe = (keg.formula.start_with?("libtensorflow") ? Probes::C : Probes::Python).new(keg)
      @run = @probe.placement(cpu: !on_gpu?)
      @report = last_json(@run) || { "error" => crash, "libraries" => [], "devices" => [] }
      @speeds = {}
    end

    def on_gpu?
      !@skipped && @keg.plan["capabilities"].any?
    end

    def passed?
      faults.empty? && @run.success?
    end

    def measure_speed
      return unless passed? && on_gpu? && @probe.respond_to?(:speed)

      run = @probe.speed
      @speeds = last_json(run) || {}
      @speed_fault = "The speed was not measured: #{run.stderr.lines.last.to_s.strip}" if @speeds.empty?
    end

    def to_s
      lines = @report["libraries"].any? ? [line("CUDA libraries load from the keg", library_fault)] : []
      @report["devices"].each do |device|
        lines << [device["device"], *device["card"]].reject(&:empty?).join(", ")
        lines.concat(device["checks"].map { |check| "  #{line(check["name"], check["fault"])}" })
        lines << "  #{speed_line(device["device"])}" if speed_up(device["device"])
      end
      ["#{@keg.formula}: #{@keg.plan["title"]}", *lines, *@speed_fault, *(verdict if passed?)].join("\n")
    end

    # The cause and the fix, when it has not passed.
    def failure
      [*faults, *advice].join("\n") unless passed?
    end

    # Fit to paste in public: it has no path, user or host name.
    def to_h
      devices = @report["devices"].map { |device| device.merge("speed_up" => speed_up(device["device"])) }
      anonymous(
        @keg.plan.slice("formula", "stack", "revision", "tensorflow", "route", "cuda", "cudnn", "capabilities")
            .merge("passed" => passed?, "placement_tested" => on_gpu?, "failure" => failure,
                   "driver" => @machine.detection.driver, "libraries" => @report["libraries"], "devices" => devices,
                   "seconds_per_step" => @speeds, "evidence" => evidence),
      )
    end

    private

    def last_json(run)
      line = run.stdout.lines.reverse.find { |each| each.start_with?("{") }
      JSON.parse(line) if line
    rescue JSON::ParserError
      nil
    end

    def crash
      return "The probe did not finish in time." if @run.timed_out?

      signal = @run.status&.termsig
      ending = (signal == Signal.list["ILL"]) ? "Illegal instruction" : @run.stderr.lines.last(3).join.strip
      "The probe stopped#{" on SIG#{Signal.signame(signal)}" if signal} before it could report: #{ending}"
    end

    def library_fault
      faulty = @report["libraries"].select { |library| library["fault"] }
      faulty.map { |library| "#{library["name"]}: #{library["fault"]}" }.join("; ") if faulty.any?
    end

    def faults
      return [@report["error"]] if @report["error"]

      checks = @report["devices"].flat_map do |device|
        failed = device["checks"].select { |check| check["fault"] }
        failed.map { |check| "#{check["name"]} failed on #{device["device"]}: #{check["fault"]}" }
      end
      [library_fault, ("TensorFlow found no usable GPU." if @report["devices"].empty?), *checks].compact
    end

    def advice
      return [sandbox_advice] if on_gpu? && @sandboxed && denied?

      log = Doctor.of_log([@run.stderr, *faults].join("\n")).causes.reject { |c| %w[healthy unknown].include?(c.id) }
      causes = no_card? ? Doctor::Report.new([Doctor::Finding.new("no-gpu")]).causes : log
      [*causes.first(1).map { |cause| "#{cause.title}. #{cause.fix}" }, *(@machine.detection.notes if on_gpu?),
       "`brew tfgpu doctor` examines this machine.",
       *("To check only the libraries and the values on the CPU, set #{NO_GPU}=1." if no_card?)]
    end

    def no_card?
      on_gpu? && @report["devices"].empty? && @machine.detection.gpus.empty? && @machine.detection.faults.empty?
    end

    # The permission bits allow it, and yet it cannot be opened: that is Landlock. WSL2's device is /dev/dxg.
    def denied?
      [@device, "/dev/dxg"].select { |device| File.writable?(device) }.any? do |device|
        open_device(device)
        false
      rescue SystemCallError => e
        [Errno::EACCES, Errno::EPERM].include?(e.class)
      end
    end

    def open_device(path)
      File.open(path, "r+").close
    end

    def sandbox_advice
      "Homebrew's sandbox denies `brew test` the GPU. Either of these works:\n  " \
        "brew tfgpu verify #{@keg.formula}\n  HOMEBREW_NO_SANDBOX_LINUX=1 brew test #{@keg.formula}"
    end

    def line(name, fault)
      fault ? "FAILED  #{name}" : "ok      #{name}"
    end

    def speed_up(device)
      (@speeds["CPU:0"] / @speeds[device]).round(1) if @speeds[device]&.positive? && @speeds["CPU:0"]
    end

    def speed_line(device)
      gpu, cpu = @speeds.values_at(device, "CPU:0").map { |seconds| format("%.1f ms", seconds * 1000) }
      "A small convolutional network trains #{speed_up(device)}x as fast as on the CPU " \
        "(#{gpu} a step against #{cpu})."
    end

    def verdict
      return "Every check ran on the GPU and gave the right value." if on_gpu?

      "#{NOT_TESTED}: #{@skipped ? "#{NO_GPU} is set" : "this keg is for the CPU alone"}."
    end

    # What a maintainer puts under the stack's `evidence`.
    def evidence
      return unless passed? && on_gpu?

      cards = @report["devices"].map { |device| device["card"] }.reject(&:empty?)
      cards = @machine.detection.gpus.map(&:name) if cards.empty?
      { "level" => "gpu-verified", "card" => cards.uniq.join(", "),
        "note" => "The placement probe passed#{if @machine.detection.driver
                                                 " on driver #{@machine.detection.driver}"
        end}." }
    end

    def anonymous(value)
      case value
      when Hash then value.transform_values { |each| anonymous(each) }
      when Array then value.map { |each| anonymous(each) }
      when String then value.gsub(@keg.path, "<keg>").gsub(%r{(?<![\w>:/])/(?!job:|device:|dev/)(?:[^\s/'"]+/)+},
                                                           ".../")
      else value
      end
    end
  end
end
