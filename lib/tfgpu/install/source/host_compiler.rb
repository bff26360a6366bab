# frozen_string_literal: true

require_relative "../../machine/resources"

module TFGPU
  module Source
    # Which GCC builds a plan: the user's, else the lock's, else one of the system's that the plan's
    # nvcc accepts.
    class HostCompiler
      VARIABLE = "HOMEBREW_TFGPU_HOST_COMPILER"

      def initialize(plan, user_inputs, machine = Resources.new)
        @plan = plan
        @given = user_inputs.path("compiler")
        @machine = machine
        # nil where the plan takes any compiler.
        @range = plan.stack.build["gcc"]
      end

      # Returns the GCC's real path, or nil if the lock's will do.
      def outside_the_lock
        found = @given
        found ||= of_the_system unless lock_fits?
        # Through a link, Bazel reports "undeclared inclusions".
        File.realpath(found) if found
      end

      # Returns why there is no compiler for the plan, or nil if there is one.
      def problem
        return if @range.nil? || @given || lock_fits? || of_the_system

        "#{@plan.title} needs #{wanted}. conda-forge has none so old, and none is in /usr/bin or " \
          "/usr/local/bin. Install one with its C++ compiler, and name it: " \
          "#{VARIABLE}=/path/to/gcc-#{newest}"
      end

      # Returns why `program` cannot be the compiler, as the end of a sentence; nil if it can.
      def objection(program)
        return "is not a program" unless File.file?(program) && File.executable?(program)

        real = File.realpath(program)
        return "is one of Homebrew's shims, which break Bazel" if real.include?("/Homebrew/shims/")
        return "is ccache, which breaks Bazel" if File.basename(real) == "ccache"

        macros = Subprocess.capture([program, "-x", "c++", "-dM", "-E", "-"], timeout: 60).stdout
        version = gcc_version(macros)
        return "is not a compiler of C++ (is its g++ installed?)" unless version
        return if @range.nil?
        return "is Clang, and the plan needs #{wanted}" if macros.include?("__clang__")

        "is GCC #{version}, and the plan needs #{wanted}" unless fits?(version)
      end

      private

      def gcc_version(macros)
        major = macros[/^#define __GNUC__ (\d+)/, 1]
        minor = macros[/^#define __GNUC_MINOR__ (\d+)/, 1]
        "#{major}.#{minor}" if major && minor
      end

      # The newest major release of GCC that the plan accepts.
      def newest
        @plan.gpu? ? @range["with_cuda"] : @range["newest"]
      end

      def wanted
        "GCC #{@range["oldest"]} to #{newest}"
      end

      def fits?(version)
        Version[version] >= @range["oldest"] && version.to_i <= newest
      end

      def lock_fits?
        return false if @range.nil?

        @plan.lock["toolchain"].any? do |package|
          package["name"].start_with?("gxx") && fits?(package["version"])
        end
      end

      # Returns the system's newest GCC that fits.
      def of_the_system
        return if @range.nil?

        programs = @machine.programs("gcc{-[0-9]*,}")
        newest_first = programs.sort_by { |path| Version[path[/[\d.]*\z/]] }.reverse
        newest_first.find { |program| objection(program).nil? }
      end
    end
  end
end
