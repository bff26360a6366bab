# frozen_string_literal: true

require_relative "../choice/notices"
require_relative "../choice/planner"
require_relative "../install/installers"
require_relative "../install/user_inputs"
require_relative "../keg/keg"
require_relative "invocation"
require_relative "keg_change"
require_relative "version_scheme"

module TFGPU
  # What one formula is in one `brew` process: a plan, a refusal, or neither.
  # It never raises, because Homebrew reports an exception in a loading formula as an invalid
  # option.
  class FormulaState
    # Carries each formula's plan from `brew` to its build process.
    HANDOVER = "HOMEBREW_TFGPU_PLAN"
    UNEXPECTED = "No stack could be chosen. " \
                 "Check the HOMEBREW_TFGPU_ variables and any edit to the tap"

    attr_reader :name, :plan, :refusal, :user_inputs, :keg

    # `invocation` is nil in a process that `brew` started to build or test the formula.
    # The block is given the plan and the user's inputs, and returns the formula's objections.
    def initialize(table, name, invocation:, machine:, cellar:, cache:, env: ENV, &objections)
      @objections = objections
      @table = table
      @name = name
      @invocation = invocation
      @machine = machine
      @cellar = cellar
      @cache = cache
      @env = env
      @compile = nil
      @keg = Keg.current(cellar, name)
      find_plan
    rescue Error => e
      refuse(e.message)
    rescue StandardError => e
      refuse("#{UNEXPECTED} (#{e.class}: #{e.message}).")
    end

    # Whether the command line names the formula.
    def named?
      !@invocation.nil? && @invocation.names?(name)
    end

    # Whether this command may install the formula. Only then is the machine looked at.
    def active?
      return false unless @invocation&.installing?

      named? || keg.nil? || command == "upgrade"
    end

    # Whether it may also change the formula's kegs, as `fetch` and a dry run do not.
    def changing?
      active? && @invocation.changing?
    end

    def command
      @invocation&.command
    end

    # Whether the user asked for a compile. Only a build process knows.
    def compile?
      @compile == true
    end

    # Whether `brew` writes to no terminal. A sandboxed build is given its own, and cannot tell.
    def piped?
      handed_over.dig(name, "piped") == true
    end

    def handed_over?
      !@compile.nil?
    end

    def announcement
      lines = [Notices.announcement(@planner), *user_inputs.notes, *way_back]
      lines << TFGPU.say(:leaves_failing, stack: keg.plan["title"]) if leaves_failing_release?
      lines.join("\n")
    end

    def warnings
      @planner.warnings + plan.warnings + user_inputs.warnings
    end

    # Returns the formula's `version_scheme`. Raising it makes Homebrew upgrade to an older release.
    def version_scheme
      @version_scheme ||= begin
        installed = VersionScheme.highest(Keg.in_rack(@cellar, name))
        leaves_failing_release? ? installed + 1 : installed
      end
    end

    # Exports the plan for the build process.
    def hand_over
      user_inputs.stage(@cache)
      entry = {
        "record"      => plan.to_record,
        "user_inputs" => user_inputs.to_h,
        "compile"     => options.source == true,
        "piped"       => !$stdout.tty?,
        "scheme"      => version_scheme,
      }
      @env[HANDOVER] = JSON.generate(handed_over.merge(name => entry))
    end

    private

    def refuse(message)
      @plan = nil
      @compile = nil
      @refusal = message if active?
    end

    def leaves_failing_release?
      keg_change&.leaves_failing_release?
    end

    def way_back
      Notices.way_back(plan, keg.plan) if keg
    rescue Error
      nil
    end

    def find_plan
      if active?
        choose
      elsif @invocation.nil? && handed_over.key?(name)
        take_over(handed_over[name])
      elsif keg
        request = Search.held_to_major(@table, keg.request, keg.plan["tensorflow"])
        @plan = Search.new(@table, request).plan
      end
    end

    def take_over(entry)
      @plan = Plan.from_record(@table, entry["record"])
      @user_inputs = UserInputs.new(plan, entry["user_inputs"])
      @compile = entry["compile"]
      @version_scheme = entry["scheme"]
    end

    # Maps each formula's name to what `hand_over` has exported for it.
    def handed_over
      Hash.try_convert(JSON.parse(Text.of(@env[HANDOVER]))) || {}
    rescue JSON::ParserError
      {}
    end

    # A formula that is not named follows its keg, or else the variables.
    def options
      return @invocation.options.with_variables(@env) if named?
      return Options.new if keg

      Options.new.with_variables(@env)
    end

    def choose
      @planner = Planner.new(@table, name, options, @machine, keg)
      @plan = @planner.plan
      raise Error, as_reinstall(Notices.refusal(@planner.to_h)) unless plan

      @user_inputs = UserInputs.from_env(plan, @env)
      found = problems
      raise Error, as_reinstall(found.join("\n")) if found.any?
    end

    # Lists what stands in the way of installing the plan.
    def problems
      of_request = [*@objections&.call(plan, user_inputs), *user_inputs.problems, *rack_problem]
      of_request = route_problems if of_request.empty?
      [*Installers.system(plan.stack.os).problems(plan, @machine), *of_request]
    end

    # Rewrites the commands in a text, since over an installed keg it is `reinstall` that works.
    def as_reinstall(text)
      return text unless keg

      text.gsub(%r{brew install(?= \S+/#{Regexp.escape(name)} )}, "brew reinstall")
    end

    # Returns nil where there is no keg or no plan.
    def keg_change
      KegChange.new(plan, keg, Keg.in_rack(@cellar, name)) if plan && keg
    end

    def rack_problem
      keg_change&.problem(command) if named?
    end

    def route_problems
      up_to_date = command != "reinstall" && keg&.whole? && keg.version == plan.keg_version
      needs_flag = !options.source && !up_to_date && command != "fetch"
      passed_over = @planner.to_h["passed_over"]
      route = Installers.route(plan.stack)
      route.problems(plan, user_inputs, @cache, needs_flag: needs_flag, passed_over: passed_over)
    end
  end
end
