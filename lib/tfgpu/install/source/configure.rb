# frozen_string_literal: true

require_relative "../job"

module TFGPU
  module Source
    # Runs ./configure so that it cannot choose anything itself. Left alone, it answers a question
    # with a default, exits 0, and the build is for other cards.
    class Configure
      # How configure's prompts begin. "read error" is bash's, where the script goes on unanswered.
      QUESTION =
        /^.*(Please (specify|input)|Do you (wish|want)|Would you like|read error).*$/.freeze

      def initialize(job, settings)
        @job = job
        @settings = settings
      end

      def run(env)
        @job.step "./configure"
        @settings.configure.each { |name, value| puts "  #{name}=#{value}" }
        output = run_without_input(env)
        refuse_question(output)
        @settings.proof.each do |file, lines|
          require_lines(File.expand_path(file, @job.buildpath), lines)
        end
      end

      private

      # Returns what configure printed. With standard input closed, a question makes it fail.
      def run_without_input(env)
        @job.run("sh", "-c", "exec ./configure <&-", env: env, name: "configure")
      rescue Job::Failed => e
        refuse_question(e.output, e.message)
        raise e unless e.output.include?("lost sys.stdin")

        raise Error, "#{e.message}\n#{unanswered("")}"
      end

      def refuse_question(output, failure = nil)
        question = output[QUESTION]
        raise Error, [failure, unanswered(" (#{question.strip})")].compact.join("\n") if question
      end

      def unanswered(which)
        "configure asked a question#{which}: a variable is missing, or it refused a value. " \
          "The variables are under `configure` in `brew edit #{@job.plan.request.name}`."
      end

      # A line has to end where the expected one does: 3.0 is no proof of 3.0,3.5.
      def require_lines(file, expected_lines)
        written = Text.read_if_any(file).lines.map(&:rstrip)
        missing = expected_lines.reject do |expected|
          written.any? { |line| line.end_with?(expected) }
        end
        return if missing.empty?

        raise Error, [
          "configure did not take the plan's settings, so nothing was compiled. #{file} lacks:",
          *missing.map { |line| "  #{line}" },
          "Check `configure` in `brew edit #{@job.plan.request.name}`.",
        ].join("\n")
      end
    end
  end
end
