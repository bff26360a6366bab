# frozen_string_literal: true

require_relative "../../machine/mac"

module TFGPU
  module MacOS
    # The user's own Python. Homebrew core has no bottle for these systems, and no Python that
    # is old enough.
    class Python
      VARIABLE = "HOMEBREW_TFGPU_PYTHON"
      QUESTION = "import sys, ssl, venv, ensurepip; print('%d.%d' % sys.version_info[:2])"

      def initialize(series, mac = Mac.new)
        @series = series
        @mac = mac
      end

      def path
        @path ||= candidates.find { |program| series_of(program) == @series }
      end

      def problem
        return if path

        unless given
          return "Python #{@series} was not found. Install its last macOS installer from " \
                 "https://www.python.org/downloads/macos/, or name another copy in #{VARIABLE}."
        end
        series = series_of(given)
        found = series ? "Python #{series}" : "no Python 3 with ssl and venv"
        "#{VARIABLE} names #{given}, which is #{found}, and the plan needs #{@series}. " \
          "Correct it, or unset it."
      end

      private

      def given
        @mac.given(VARIABLE)
      end

      def candidates
        return [given] if given

        @mac.pythons(@series)
      end

      def series_of(program)
        answer = Subprocess.capture([program, "-I", "-c", QUESTION], timeout: Mac::SECONDS)
        answer.stdout[/\A\d+\.\d+$/]
      end
    end
  end
end
