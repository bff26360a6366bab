# frozen_string_literal: true

require_relative "../job"

module TFGPU
  module Source
    # Asks cuobjdump whether what was built has machine code for every requested card.
    class Kernels
      def initialize(job, cuobjdump)
        @job = job
        @cuobjdump = cuobjdump
      end

      # Raises unless the libraries in `folder` have kernels for all the plan's cards.
      def require_in(folder)
        @job.step "Reading the kernels"
        # Only the library with the most kernels counts: a small one beside it proves nothing.
        most = libraries_in(folder).map { |file| of(file) }.max_by(&:size)
        found = Version.in_order(most || [])
        missing = @job.plan.capabilities.select { |card| (code_for(card) & found).empty? }
        return if missing.empty?

        has = found.empty? ? "none at all" : "them for #{found.join(", ")}"
        raise Error, "The build has no kernels for #{missing.join(", ")}, so it was not " \
                     "installed: it has #{has}. Look for other capabilities in " \
                     "HOMEBREW_TFGPU_BAZELRC and in an edited formula."
      end

      # Returns the capability of each piece of machine code in a file.
      def of(file)
        listing = Subprocess.capture([@cuobjdump, "--list-elf", file], timeout: 600)
        unless listing.success? || listing.stderr.include?("does not contain device code")
          raise Error, "#{@cuobjdump} could not read #{file}: #{listing.stderr.strip}"
        end

        listing.stdout.scan(/\.sm_(\d+)(\d)\.cubin$/).map { |numbers| numbers.join(".") }
      end

      private

      # Returns the shared libraries, without the links to them.
      def libraries_in(folder)
        names = Dir.glob("**/*.{so,so.*,dylib}", base: folder).sort
        names.map { |name| File.join(folder, name) }.select { |path| File.lstat(path).file? }
      end

      # Returns the capabilities whose machine code runs on a card.
      def code_for(card)
        @job.plan.stack.build["machine_code"].fetch(card, [card])
      end
    end
  end
end
