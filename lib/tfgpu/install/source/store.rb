# frozen_string_literal: true

require "digest"
require "fileutils"
require_relative "../../machine/resources"
require_relative "patches"

module TFGPU
  module Source
    # The finished build of one plan, in Homebrew's cache.
    class Store
      CHECKSUM = "SHA256"

      def initialize(plan, user_inputs, cache, machine: Resources.new)
        @plan = plan
        @user_inputs = user_inputs
        @cache = cache.to_s
        @machine = machine
      end

      # A short text that changes with everything that could change the result.
      def key
        @key ||= Digest::SHA256.hexdigest(JSON.generate(inputs))[0, 16]
      end

      # Returns the wheel or the archive; nil if there is none, or if it is damaged.
      def result
        checksum, name = File.binread(File.join(folder, CHECKSUM)).chomp.split("  ", 2)
        file = File.join(folder, name.to_s)
        file if Digest::SHA256.file(file).hexdigest == checksum
      rescue SystemCallError
        nil
      end

      # Stores a finished build, and returns the path of the copy.
      def keep(file)
        FileUtils.rm_rf(folder)
        FileUtils.mkdir_p(folder)
        copy = File.join(folder, File.basename(file))
        FileUtils.install(file, copy, mode: 0o644)
        # The checksum is written last, so a copy that was cut short never counts.
        checksum = Digest::SHA256.file(file).hexdigest
        File.write(File.join(folder, CHECKSUM), "#{checksum}  #{File.basename(file)}\n")
        copy
      end

      # Identifies the processor if the result depends on it, as with -march=native; else nil.
      def cpu
        @machine.cpu if @user_inputs.opt_flags.include?("native")
      end

      private

      def folder
        File.join(@cache, "tfgpu--built-#{@plan.request.formula}-#{@plan.stack.id}-#{key}")
      end

      def inputs
        settings = Settings.new(@plan)
        [
          [@plan.stack.id, @plan.stack.revision],
          settings.to_h,
          settings.targets,
          settings.product["package"],
          Patches.new(@plan).to_a,
          @user_inputs.fingerprint,
          cpu,
        ]
      end
    end
  end
end
