# frozen_string_literal: true

require "json"

module TFGPU
  # The file in which `brew tfgpu verify` records that a keg has passed, and on which cards and
  # driver. lib/python/tfgpu_cli/doctor/verified.py writes it.
  class StoredPass
    FILE = "tfgpu-verified.json"
    FORMAT = 1

    # `wsl_driver` is the path of the driver's library under WSL2, and nil elsewhere.
    def initialize(keg, wsl_driver: nil)
      @record = read(File.join(keg.path, FILE))
      @wsl_driver = wsl_driver
    end

    def exist?
      !@record.nil?
    end

    # Whether `verify` has passed on these very cards, with this driver.
    def covers?(detection)
      return false unless exist?
      return same_wsl_driver? if @wsl_driver && detection.gpus.empty?

      @record["driver"] == detection.driver && same_cards?(detection)
    end

    private

    # A damaged file, or one of another format, is no pass. The next `verify` replaces it.
    def read(path)
      record = JSON.parse(File.binread(path))
      return unless record.is_a?(Hash) && record["format"] == FORMAT

      record if record["cards"].is_a?(Array) && record["cards"].all?(Hash)
    rescue JSON::ParserError, EncodingError, SystemCallError
      nil
    end

    # Under WSL2 the sandbox shows neither the cards nor the driver's version.
    def same_wsl_driver?
      @record["wsl_driver"] == [File.size(@wsl_driver), File.mtime(@wsl_driver).to_i]
    end

    # In the sandbox the PCI bus also shows cards that the driver does not offer, as when a virtual
    # machine owns one. Those have no name, and `verify` could never pass on them.
    def same_cards?(detection)
      present = detection.records
      offered = present.select(&:name)
      verified = @record["cards"]
      verified.any? &&
        verified.all? { |card| present.any? { |gpu| same_card?(card, gpu) } } &&
        offered.all? { |gpu| verified.any? { |card| same_card?(card, gpu) } }
    end

    def same_card?(card, gpu)
      return card["pci_id"] == gpu.pci_id if card["pci_id"] && gpu.pci_id

      card["name"] == gpu.label
    end
  end
end
