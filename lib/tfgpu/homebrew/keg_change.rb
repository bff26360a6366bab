# frozen_string_literal: true

require_relative "../keg/keg"

module TFGPU
  # What installing a plan would do to a formula that already has a keg.
  class KegChange
    # `keg` is the one in use, and `all_kegs` is every keg of the formula.
    def initialize(plan, keg, all_kegs)
      @plan = plan
      @keg = keg
      @all_kegs = all_kegs
    end

    # Says why this command cannot make the change, or returns nil.
    def problem(command)
      return unless keg.whole? && switch?
      return stranded_kegs_problem if ["reinstall", "fetch"].include?(command)

      # `install` would say "already installed", or leave a second keg behind.
      "It is already installed, for another request. To switch to #{plan.title}:\n  #{plan.command}"
    end

    # Whether the plan goes back to an older release, because the keg's is reported to fail here.
    def leaves_failing_release?
      installed = Version[keg.plan["tensorflow"]]
      return false unless plan.stack.release < installed

      stack = plan.table.stacks.find do |candidate|
        candidate.release.series == installed.series && candidate.os == plan.stack.os
      end
      !stack.nil? && Plan.new(plan.table, stack, plan.request).reported_to_fail?
    rescue Error
      false
    end

    private

    attr_reader :plan, :keg

    # Whether the plan is something else than the keg, or than an upgrade of it.
    def switch?
      installed = keg.request
      same_stack = keg.plan["stack"] == plan.stack.id
      return false if same_stack && installed.capabilities == plan.capabilities

      keys = [:capabilities, :cuda, :cudnn, :source]
      return true if keys.any? { |key| installed[key] != plan.request[key] }
      return false if leaves_failing_release?

      to_later_major = plan.stack.release.major > Version[keg.plan["tensorflow"]].major
      to_later_major || plan.stack.release < keg.plan["tensorflow"]
    rescue Error
      true
    end

    def stranded_kegs_problem
      others = @all_kegs.select(&:usable?).map(&:version) - [keg.version]
      return if others.empty? || plan.keg_version == keg.version

      "#{keg.formula} has other kegs (#{others.join(", ")}), which a switch would strand or " \
        "overwrite. First run:\n  brew uninstall --force #{keg.formula}"
    end
  end
end
