# frozen_string_literal: true

require_relative "../choice/table"
require_relative "../machine/detection"
require_relative "report"

module TFGPU
  module Doctor
    # The release, the CUDA, the cards and the driver that a log shows, held against the table of verdicts.
    class Setup
      # `basis` is what the finding rests on: :loaded_cuda, :release, :stated_cuda or :driver.
      Verdict = Struct.new(:finding, :basis)

      CUDA_CAUSES = { "cuda_too_old" => "card-newer-than-cuda", "cuda_too_new" => "capability-too-old" }.freeze
      CAUSES = CUDA_CAUSES.merge("cudnn_too_new" => "capability-too-old", "past_last_driver" => "capability-too-old",
                                 "no_kernels" => "no-kernel-image", "rehearsal_failed" => "ptx-jit-failed").freeze

      # Nightly builds and NVIDIA's own are not the official wheels.
      SERIES = /v?([0-2]\.\d\d?)(?!\d|[\d.]{0,3}(?:[.-]?dev|\+nv))/.freeze
      NAME = /(?<![\w-])(?:tensorflow(?:[-_]gpu|\[and-cuda\])?|tf)/i.freeze
      # The first that finds anything counts. A warning about "TensorFlow 2.0" says nothing of what runs.
      RELEASE = [/#{NAME}[ ._]{1,3}version(?:__| \(.{0,30}\))?[\s:=*'")]{1,12}(?:tf ?)?#{SERIES}/i,
                 /#{NAME}(?:==?|@|-|: ?| {2,40})#{SERIES}/,
                 /(?<!in |to |for |from |since |than |of |after )#{NAME} ?(?!2\.0(?!\.\d))#{SERIES}/i].freeze
      # The names that TensorFlow asks the loader for, and its own record of its build.
      LOADED_CUDA = /(?:library\s'?|ImportError:\s)(?:libcu(?:dart|blas)\.so\.|cudart64_)(1\d|[789])|
                     \bcuda_version\W{1,6}(1\d|[789])\./x.freeze
      # nvidia-smi's "CUDA Version" is the driver's limit, and does not count.
      STATED_CUDA = %r{\b(?:CUDA/cuDNN version\W{1,8}|CUDA |cuda(?:toolkit)?[ =]{0,2})(1\d|[789])\.\d}.freeze
      # TensorFlow says all this as it starts.
      HEAD = 1_000_000

      def initialize(text, table = Table.default)
        @text = text.byteslice(0, HEAD).scrub
        @table = table
      end

      # Why the stack in the log serves none of the cards in it, or nil.
      def verdict
        loaded = only(LOADED_CUDA)
        release = RELEASE.find { |pattern| @text.match?(pattern) }&.then { |pattern| only(pattern) }
        by_cuda(loaded, :loaded_cuda) || by_release(release, loaded) ||
          (by_cuda(only(STATED_CUDA), :stated_cuda) unless release || loaded)
      end

      private

      def only(pattern)
        values = @text.scan(pattern).flatten.compact.uniq
        values.first if values.one?
      end

      def detection
        @detection ||= Detection.of_text(@text)
      end

      def by_cuda(major, basis)
        return unless major

        refusal(around(major, @table.stacks) { |stack| stack.cuda.to_i }, CUDA_CAUSES, "CUDA #{major}", basis)
      end

      def by_release(series, loaded)
        return if series.nil? || @text.match?(/\.dylib\b/)

        wheels = @table.stacks.select { |stack| stack.build.nil? && stack.os == "linux" }
        stacks = around(series, wheels) { |stack| stack.release.series }
        # With another CUDA than the wheel's, it is somebody's own build.
        return if loaded && stacks.none? { |stack| stack.cuda.to_i == loaded.to_i }

        name = "the official TensorFlow #{series}"
        refusal(stacks, CAUSES, name, :release) || by_driver(stacks, name)
      end

      # The stacks of a version. For one that the tap lacks, those on both sides of it.
      def around(version, stacks)
        groups = stacks.group_by { |stack| yield(stack).to_s }
        below, above = groups.keys.sort_by { |key| Version[key] }.partition { |key| Version[key] < version }
        groups.fetch(version) { (below.any? && above.any?) ? groups[below.last] + groups[above.first] : [] }
      end

      def refusal(stacks, causes, name, basis)
        cards = detection.capabilities
        cells = cards.product(stacks.sort_by { |stack| Version[stack.cuda] }.reverse)
                     .map { |card, stack| stack.verdicts.fetch(card, {}) }
        return unless cells.any? && cells.all? { |cell| causes.key?(cell["code"]) }

        gpu = detection.gpus.find { |each| each.capabilities.include?(cards.first) }
        sentence = "The #{gpu.name} has compute capability #{cards.first}, which #{name} does not serve: " \
                   "#{cells.first["why"]}."
        Verdict.new(Finding.new(causes[cells.first["code"]], sentence), basis)
      end

      def by_driver(stacks, name)
        oldest = stacks.flat_map { |stack| stack.verdicts.values.map { |cell| cell["driver"] } }.compact
                       .min_by { |driver| Version[driver] }
        return unless oldest && detection.driver && Version[detection.driver] < oldest

        sentence = "The driver is #{detection.driver}, and #{name} needs #{oldest} or later."
        Verdict.new(Finding.new("driver-too-old", sentence), :driver)
      end
    end
  end
end
