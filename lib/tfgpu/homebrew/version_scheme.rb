# frozen_string_literal: true

require "json"
require_relative "../support/text"

module TFGPU
  # Reads the `version_scheme` with which kegs were installed.
  # Homebrew takes a keg with a lower scheme than its formula's for outdated, whatever the versions,
  # and one with a higher scheme for current. So a formula has to declare at least its kegs' scheme.
  module VersionScheme
    module_function

    def highest(kegs)
      kegs.map { |keg| of(keg) }.max || 0
    end

    def of(keg)
      receipt = JSON.parse(Text.read(File.join(keg.path, "INSTALL_RECEIPT.json")))
      Integer(receipt.dig("source", "versions", "version_scheme"))
    rescue StandardError
      # The receipt is missing or damaged, and a formula may not raise while it loads.
      0
    end
  end
end
