# frozen_string_literal: true

require_relative "../choice/notices"
require_relative "../choice/planner"
require_relative "../keg/keg"

module TFGPU
  # `brew tfgpu detect` and `plan` on a machine that has no Python, in the words of an install.
  class WithoutPython
    def initialize(machine: Machine.new, env: ENV)
      @machine = machine
      @env = env
      @options = Options.new
      @json = false
    end

    # Runs "detect" or "plan", and returns the exit code.
    def run(command, *argv)
      names = parser(command).permute(argv.map { |word| Text.of(word) })
      formula = File.basename(names.shift || "tensorflow-gpu").strip.downcase if command == "plan"
      raise InputError, "#{names.first.inspect} is one argument too many." if names.any?

      formula ? plan(formula) : detect
    rescue Error, OptionParser::ParseError => e
      print_json("error" => e.message, "reasons" => [e.message]) if argv.include?("--json")
      warn "Error: #{e.message}"
      e.instance_of?(Error) ? 1 : 2
    end

    private

    def parser(command)
      OptionParser.new("Usage: brew tfgpu #{command} [options]") do |parser|
        parser.on("--json") { @json = true }
        next unless command == "plan"

        @options.declare(parser)
        parser.on("--forward-compatible") { @options.set(:forward_compatible, "1") }
        [:cc, :driver, :virtual].each do |key|
          parser.on("--#{key}=VALUE") { |value| @options.set(key, value) }
        end
      end
    end

    def print_json(value)
      puts JSON.pretty_generate(value)
    end

    def detect
      detection = @machine.detection
      if @json
        print_json(detection.to_h)
        return 0
      end

      puts "No NVIDIA card was found." if detection.gpus.empty?
      detection.gpus.each do |gpu|
        puts "#{gpu.name}, compute capability #{gpu.capabilities.join(" or ")}"
      end
      puts "Driver: #{detection.driver || "not found"}", *detection.notes
      0
    end

    def plan(name)
      keg = Keg.current(@env["HOMEBREW_CELLAR"], name)
      planner = Planner.new(Table.default, name, @options.with_variables(@env), @machine, keg)
      [*planner.warnings, *planner.plan&.warnings].each { |warning| warn "Warning: #{warning}" }
      if @json
        print_json(planner.to_h)
      else
        print_plan(planner)
      end
      planner.plan ? 0 : 1
    end

    def print_plan(planner)
      plan = planner.plan
      raise Error, Notices.refusal(planner.to_h) unless plan

      puts "#{plan.title}, with Python #{plan.stack.python}. To install it:"
      puts "  #{plan.command}"
      puts
      puts Notices.announcement(planner)
    end
  end
end
