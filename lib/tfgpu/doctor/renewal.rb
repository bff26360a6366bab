# frozen_string_literal: true

require_relative "../choice/table"

module TFGPU
  # How to get a whole copy of a stack. `facts` has a plan file's keys; an exported stack has no "formula".
  module Renewal
    EXPORT = "brew tfgpu export tfgpu-stack"
    ADD = "uv add ./tfgpu-stack    # or: pip install ./tfgpu-stack"
    BOTH = "#{EXPORT}\n  #{ADD}"

    def self.of(facts)
      return "To install the stack again:\n  #{BOTH}" unless facts["formula"]

      upgrade(facts) || "To install the keg again: brew reinstall #{facts["formula"]}"
    end

    def self.upgrade(facts)
      return unless Table.default.stack(facts["stack"])&.revision.to_i > facts["revision"].to_i

      "The tap has mended this stack since it was installed. Run: brew upgrade #{facts["formula"]}"
    end
  end
end
