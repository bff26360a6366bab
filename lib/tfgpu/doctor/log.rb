# frozen_string_literal: true

require_relative "report"
require_relative "setup"

module TFGPU
  module Doctor
    # Weighs what a log shows: the known signatures, the verdict on its stack, and whatever else looks wrong.
    class Log
      Signature = Struct.new(:cause, :pattern, :needs, :absent, :weak, :fix, keyword_init: true)
      # How far a line is followed on either side of a match.
      REACH = 400
      LOG_PREFIX = /\A.{0,200}?\.(?:cc|h):\d{1,6}\] /.freeze
      # Stands for a harmless message. Plain text has no control characters of its own.
      HARMLESS = "\x01"
      LEVEL_OF_HARMLESS = /[EW](?:\d{4}\s[\d:.\s]{1,40})?\s\S{1,200}:\d{1,6}\]\s#{HARMLESS}/.freeze
      NO_PROOF = "Nothing in the log looks like a fault, but nothing shows that a GPU was used."

      def self.compiled
        @compiled ||= Hash.new { |all, list| all[list] = list.empty? ? Regexp.union : Regexp.new(list.join("|").b) }
      end

      # The log is searched as bytes, where an offset costs nothing. Terminals and mail programs break lines between
      # any two words, so signatures are looked for in a copy of the same length that is all one line.
      def initialize(text)
        @text = text
        @lines = text.b.tr_s("\t ", " ").gsub(/ \n[ \n]{0,999}|\n[ \n]{1,999}/, "\n")
        @flat = @lines.tr("\n", " ")
        @known = TFGPU.data("diagnoses")
        @found = {}
        @notes = []
      end

      def report
        reader, = @known["readers"].find { |_, row| any?(row["signs"]) && !any?(row["absent"]) }
        Report.new(findings, @notes, reader: reader)
      end

      private

      def findings
        weak, strong = shown.reject { |each| %w[healthy unknown].include?(each.cause) }.partition(&:weak)
        verdict = Setup.new(@text).verdict
        return [*strong.map { |each| finding(each) }, verdict.finding] if verdict && settles?(verdict, strong, weak)

        @notes << verdict.finding.evidence if verdict
        decisive = [strong, weak.first(1), shown_of("unknown")].find(&:any?)
        decisive ? decisive.map { |signature| finding(signature) } : without_signature
      end

      # A release may have been built anew for the card, and a run may fail for reasons of its own.
      def settles?(verdict, strong, weak)
        return true if verdict.basis == :loaded_cuda
        return false if strong.any?
        return true if shown_of("unknown").any? || @lines.match?(union(@known["symptoms"]))

        verdict.basis == :release && weak.empty? && !alarm && !any?(@known["results"])
      end

      def without_signature
        return [Finding.new("unknown", alarm)] if alarm
        return shown_of("healthy").map { |signature| finding(signature) } if shown_of("healthy").any?

        @notes << NO_PROOF
        [Finding.new("unknown")]
      end

      # The signatures whose message is in the log, whatever else is.
      def present
        @present ||= @known["signatures"].select { |row| found?(row["pattern"]) }
                                         .map { |row| Signature.new(**row.transform_keys(&:to_sym)) }
      end

      def shown
        @shown ||= present.select do |signature|
          cause = @known["causes"][signature.cause]
          holds?(signature.needs + cause["needs"], signature.absent + cause["absent"])
        end
      end

      def shown_of(cause)
        shown.select { |signature| signature.cause == cause }
      end

      def holds?(needs, absent)
        needs.all? { |pattern| found?(pattern) } && !any?(absent)
      end

      def any?(patterns)
        patterns.any? { |pattern| found?(pattern) }
      end

      def found?(pattern)
        @found.fetch(pattern) { @found[pattern] = @flat.index(union([pattern])) }
      end

      def union(patterns)
        Log.compiled[patterns]
      end

      def finding(signature)
        Finding.new(signature.cause, quote(@found[signature.pattern]), nil, signature.fix)
      end

      # The first line that speaks against a healthy run, once the harmless messages are struck out.
      def alarm
        return @alarm if defined?(@alarm)

        harmless, others = present.partition { |signature| signature.cause == "healthy" }
        rest = without(harmless.select { |signature| holds?(signature.needs, signature.absent) })
        at = rest.index(union(@known["alarms"] + others.select { |each| each.needs.empty? }.map(&:pattern)))
        @alarm = at && quote(at)
      end

      def without(signatures)
        rest = @lines.dup
        signatures.each do |signature|
          @flat.scan(union([signature.pattern])) do
            from, to = Regexp.last_match.offset(0)
            rest[from...to] = HARMLESS * (to - from)
          end
        end
        rest.gsub(LEVEL_OF_HARMLESS) { |prefix| HARMLESS * prefix.size }
      end

      def quote(at)
        before = @lines[[at - REACH, 0].max...at].rpartition("\n").last
        line = (before + @lines[at, REACH][/.*/]).force_encoding("UTF-8").scrub("")
        message = line.sub(LOG_PREFIX, "").strip
        (message.size > 240) ? "#{message[0, 237]}..." : message
      end
    end
  end
end
