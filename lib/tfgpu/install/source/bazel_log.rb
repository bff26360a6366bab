# frozen_string_literal: true

require_relative "../../support/subprocess"

module TFGPU
  module Source
    # Reads what Bazel prints: how far it is while it runs, and the first real error if it fails.
    class BazelLog
      ACTION_COUNT = %r{^\W*\[([\d,]+) / ([\d,]+)\]}.freeze
      # A compiler's or a linker's own words. Bazel's ERROR line only names the target.
      CAUSE = /\berror(: | #\d+)|\bfatal\s*:|undefined reference|^Error( in \w+)?: /.freeze
      LONGEST_SILENCE_SECONDS = 300
      LONGEST_LINE = 400
      NO_MEMORY =
        /Killed( signal)? (\(|terminated )program|OutOfMemoryError|memory exhausted|\(Killed\)/
        .freeze
      NO_ROOM = /No space left on device/.freeze
      NO_DOWNLOAD = /Error downloading|Checksum was/.freeze
      ADVICE = {
        NO_MEMORY   => "Memory ran out. Set HOMEBREW_TFGPU_JOBS to fewer jobs.",
        NO_ROOM     => "The disk is full. Make room.",
        NO_DOWNLOAD => "One of Bazel's own downloads failed. Check the network, or give it a " \
                       "--distdir in HOMEBREW_TFGPU_BAZELRC.",
      }.freeze

      attr_reader :path

      def initialize(path)
        @path = path
        @bytes_read = 0
        @done = nil
        @total = nil
        @shown_percent = nil
        @started_at = Subprocess.now
        @shown_at = @started_at
      end

      # Returns a line to show when another percent is done, and now and then in between; else nil.
      def progress
        read_count
        now = Subprocess.now
        return if percent == @shown_percent && now - @shown_at < LONGEST_SILENCE_SECONDS

        @shown_percent = percent
        @shown_at = now
        minutes = ((now - @started_at) / 60).floor
        return "  Downloading and analysing, #{minutes} min" unless percent

        "  #{@done} of #{@total} actions (#{percent}%), #{minutes} min"
      end

      # Returns the message for a Bazel that has ended with this Process::Status.
      def failure(status)
        errors = first_error(Text.read(path).lines.map(&:chomp))
        heading = "Bazel failed:"
        heading = "Bazel was stopped by signal #{status.termsig}:" if status.signaled?
        [
          heading,
          *errors.map { |line| "  #{line[0, LONGEST_LINE]}" },
          "Its log is #{path}",
          advice(errors, status),
          "What was compiled is kept, and the same command goes on from there.",
        ].compact.join("\n")
      end

      private

      def read_count
        done, total = new_lines.scan(ACTION_COUNT).last
        return unless done

        @done = done.delete(",").to_i
        @total = total.delete(",").to_i
      end

      def percent
        @done * 100 / @total if @total&.positive?
      end

      def advice(errors, status)
        _, known = ADVICE.find { |pattern, _| errors.any?(pattern) }
        return known if known

        # That is how the kernel ends a process when memory runs out.
        ADVICE[NO_MEMORY] if status.termsig == Signal.list["KILL"]
      end

      # Returns the lines that name the failed target and the cause, or else the log's end.
      def first_error(lines)
        target = lines.index { |line| line.start_with?("ERROR: ") }
        cause = lines.index { |line| cause?(line) }
        indexes = [target, cause].compact
        return lines.last(10) if indexes.empty?

        # A repository rule's message goes on in the next line.
        indexes << (cause + 1) if cause && lines[cause].start_with?("Error")
        lines.values_at(*indexes.uniq.sort).compact
      end

      def cause?(line)
        return false if line.start_with?("WARNING", "DEBUG", "INFO")

        line.match?(CAUSE) || line.match?(NO_MEMORY)
      end

      # Returns the whole lines that have been added since the last call.
      def new_lines
        text = File.binread(path, nil, @bytes_read)[/\A.*\n/m].to_s
        @bytes_read += text.bytesize
        text
      end
    end
  end
end
