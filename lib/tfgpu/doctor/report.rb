# frozen_string_literal: true

require_relative "../support/errors"
require_relative "../support/tap"

module TFGPU
  module Doctor
    # A sign of the cause `id`. `formula` is the installed formula that it concerns, if any.
    Finding = Struct.new(:id, :evidence, :formula)

    # The causes behind some findings, root first, without those that another one explains.
    class Report
      Cause = Struct.new(:id, :title, :why, :fix, :evidence)
      REINSTALL = /(?<=brew reinstall )tensorflow-gpu/.freeze

      attr_reader :causes, :notes

      def initialize(findings, notes = [])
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
        fix = formulae.empty? ? entry["fix"] : entry["fix"].gsub(REINSTALL) { formulae.join(" ") }
        Cause.new(id, entry["title"], entry["why"], fix, findings.map(&:evidence).compact.uniq)
      end
    end
  end
end
