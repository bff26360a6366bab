# frozen_string_literal: true

require_relative "host_compiler"
require_relative "store"

module TFGPU
  module Source
    # Why a compile could not finish on this machine. It is asked before anything is downloaded.
    class Readiness
      def initialize(plan, user_inputs, cache, machine: Resources.new)
        @plan = plan
        @user_inputs = user_inputs
        @cache = cache.to_s
        @machine = machine
        @needs = plan.stack.build["needs"]
      end

      # Returns a sentence for each obstacle. A finished build needs nothing of the machine.
      def problems
        return [] if Store.new(@plan, @user_inputs, @cache, machine: @machine).result

        compiler = HostCompiler.new(@plan, @user_inputs, @machine)
        [compiler.problem, memory_problem, disk_problem, path_problem, programs_problem].compact
      end

      private

      def memory_problem
        memory = @machine.memory
        needed = @needs["memory_gb"]
        return if @user_inputs.jobs || memory.nil? || memory >= needed

        "This machine has #{memory.round(1)} GB of memory, and the compile needs #{needed}. " \
          "To try it with swap or with remote execution, set HOMEBREW_TFGPU_JOBS=1."
      end

      def disk_problem
        # A build that is resumed has already taken an unknown part of its room.
        return if File.exist?(File.join(@cache, "tfgpu--work-#{@plan.stack.id}/bazel"))

        needed = @plan.stack.build["disk_gb"]
        free = Paths.free_bytes(@cache)&.fdiv(Resources::GB)
        return if free.nil? || free >= needed

        "The compile needs about #{needed} GB in #{@cache}, where #{free.floor} GB are free. " \
          "Make room, or set HOMEBREW_CACHE to a folder on a larger disk."
      end

      def path_problem
        return unless @cache.match?(/[\s,:"'$\\]/)

        "The compile runs in #{@cache}, and TensorFlow's build breaks on a path with a space, " \
          "a comma, a colon or a quote. Set HOMEBREW_CACHE to a plainer one."
      end

      def programs_problem
        missing = @needs["programs"].select { |name| @machine.programs(name).empty? }
        return if missing.empty?

        "The compile needs #{missing.join(", ")}. Install that with the system's package manager."
      end
    end
  end
end
