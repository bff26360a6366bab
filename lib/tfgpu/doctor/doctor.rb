# frozen_string_literal: true

require_relative "checkup"
require_relative "log"
require_relative "report"
require_relative "../support/paste"

module TFGPU
  # Names the cause of a failure and its fix. The causes and their signatures are lib/data/diagnoses.json.
  module Doctor
    def self.of_log(text)
      Log.new(Paste.plain(text)).report
    end

    # The options are those of Checkup.
    def self.of_machine(**options)
      checkup = Checkup.new(**options)
      Report.new(checkup.findings, checkup.notes)
    end
  end
end
