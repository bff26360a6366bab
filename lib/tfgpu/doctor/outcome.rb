# frozen_string_literal: true

require "json"

module TFGPU
  # What a probe found. `facts` are for the public report; `lines` and `faults` are its words. `changed`: the files of
  # the environment show a fault. `keg` is the folder that CUDA comes from, if it is a keg, and `prefix` the Python's.
  Outcome = Struct.new(:facts, :lines, :faults, :log, :timed_out, :changed, :keg, :prefix, keyword_init: true) do
    # The Python probes judge themselves, in probes/judgement.py.
    def self.of_python(run, title:, known:, skip:)
      facts = last_json(run)
      return new(facts: facts, **facts.delete("details").transform_keys(&:to_sym)) if facts&.key?("details")

      of_report(run, {}, title: title, known: known, skip: skip)
    end

    # A keg of libtensorflow has no Python, so the report of its C probe is put into the same words here.
    def self.of_c(run, **options)
      of_report(run, last_json(run) || {}, **options)
    end

    def self.of_report(run, report, title:, known:, skip:)
      libraries, devices = report.values_at("libraries", "devices").map(&:to_a)
      faults = faults_in(libraries, devices)
      faults.push(*(report["error"] || ("TensorFlow found no usable GPU." if report.any? && devices.empty?)))
      faults << crash(run) if report.empty? || (faults.empty? && !run.success?)
      facts = { "placement_tested" => skip.nil?, "placement_not_tested_because" => skip, "libraries" => libraries,
                "devices" => devices.map { |device| device.merge("speed_up" => nil) }, "cards" => nil,
                "seconds_per_step" => {} }
      new(facts: known.merge(facts), lines: [title, *lines_of(libraries, devices)], faults: faults, log: run.stderr,
          timed_out: run.timed_out?)
    end

    def self.faults_in(libraries, devices)
      named = libraries.map { |library| library.values_at("name", "fault") } + devices.flat_map do |device|
        device["checks"].map { |check| ["#{check["name"]} failed on #{device["device"]}", check["fault"]] }
      end
      named.select(&:last).map { |pair| pair.join(": ") }
    end

    def self.lines_of(libraries, devices)
      loading = line("CUDA libraries load from the keg", libraries.any? { |library| library["fault"] })
      (libraries.any? ? [loading] : []) + devices.flat_map do |device|
        [[device["device"], *device["card"]].reject(&:empty?).join(", "),
         *device["checks"].map { |check| "  #{line(check["name"], check["fault"])}" }]
      end
    end

    def self.line(name, failed)
      failed ? "FAILED  #{name}" : "ok      #{name}"
    end

    def self.last_json(run)
      line = run.stdout.lines.reverse.find { |each| each.start_with?("{") }
      JSON.parse(line) if line
    rescue JSON::ParserError
      nil
    end

    def self.crash(run)
      return "The probe did not finish in time." if run.timed_out?

      signal = run.status&.termsig
      ending = (signal == Signal.list["ILL"]) ? "Illegal instruction" : run.stderr.lines.last(3).join.strip
      "The probe stopped#{if signal
                            " on SIG#{Signal.signame(signal)}"
      end}: #{ending.empty? ? "it gave no reason" : ending}"
    end

    private_class_method :of_report, :faults_in, :lines_of, :line, :last_json, :crash

    def skip
      facts["placement_not_tested_because"]
    end

    def library_fault?
      facts["libraries"].any? { |library| library["fault"] }
    end
  end
end
