# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/tap"

module TFGPU
  module Doctor
    # A sign of the cause `id`. `formula` is the installed formula that it concerns, if any. A `fix` comes before
    # the cause's own.
    Finding = Struct.new(:id, :evidence, :formula, :fix)

    # The causes behind some findings, root first, without those that another one explains.
    class Report
      Cause = Struct.new(:id, :title, :why, :fix, :evidence)
      REINSTALL = /(?<=brew reinstall )tensorflow-gpu/.freeze

      attr_reader :causes, :notes

      # `reader` is a key of the table's readers, such as "windows", for someone who lacks the tap's programs.
      def initialize(findings, notes = [], reader: nil)
        @reader = reader
        table = TFGPU.data("diagnoses").fetch("causes")
        found = findings.group_by(&:id)
        effects = found.keys.flat_map { |id| table.fetch(id).fetch("explains") }
        @causes = ((table.keys & found.keys) - effects).map { |id| cause(id, table[id], found[id]) }
        @notes = notes
      end

      def healthy?
        causes.map(&:id) == ["healthy"]
      end

      def to_h
        { "causes" => causes.map { |cause| cause.to_h.transform_keys(&:to_s) }, "notes" => notes }
      end

      private

      def cause(id, entry, findings)
        formulae = findings.map(&:formula).compact.uniq
        fix = fix(entry, findings)
        fix = fix.gsub(REINSTALL) { formulae.join(" ") } if formulae.any?
        Cause.new(id, entry["title"], entry["why"], fix, findings.map(&:evidence).compact.uniq)
      end

      # The most particular fix that the reader can follow.
      def fix(entry, findings)
        fixes = [*findings.map(&:fix), entry["fix_for"][@reader], entry["fix"]].compact
        reader = TFGPU.data("diagnoses")["readers"][@reader]
        return fixes.first unless reader

        fixes.find { |fix| reader["lacks"].none? { |program| fix.include?(program) } } || reader["fix"]
      end
    end
  end
end
