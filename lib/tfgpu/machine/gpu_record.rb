# frozen_string_literal: true

require_relative "cards"

module TFGPU
  # What one source says of one GPU. Any member may be nil.
  # `id` is the PCI device id, and `location` any text that holds its address on the bus.
  GpuRecord = Struct.new(:name, :capability, :id, :chip, :memory_mb, :location,
                         keyword_init: true) do
    # Returns the domain, bus and slot of an address such as "00000000:1B:00.0" or "1b:00.0".
    def address
      match = location&.match(/(?:(\h{4,8}):)?(\h{1,2}):(\h{1,2})\.\d/)
      match&.captures&.map { |part| part.to_s.hex }
    end

    # Returns the capabilities that it can have.
    # The driver's word counts most, then the chip, then the name on the box.
    def candidates(driver = nil)
      known = capability || known_chip&.capability
      return [known] if known

      Cards.named(name, driver: driver)
    end

    # Returns the chip that its PCI id or its code name shows.
    def known_chip
      (id && Cards.chip_with_id(id)) || (chip && Cards.chip_called(chip))
    end

    def pci_id
      "10de:#{id.downcase}" if id
    end

    def label
      return name if name

      label = "NVIDIA #{chip || known_chip&.name || "GPU"}"
      label += " [#{pci_id}]" if id
      label
    end

    # Whether the two may be the same GPU, where no address tells.
    def like?(other)
      return false if address && other.address

      ours = candidates
      theirs = other.candidates
      ours.empty? || theirs.empty? || (ours & theirs).any?
    end

    # Returns this record with its gaps filled from the other.
    def merge(other)
      own = to_h.compact
      has_useless_name = name&.match?(Cards::CUT_OFF) && candidates.empty?
      own.delete(:name) if has_useless_name && other.name
      self.class.new(**other.to_h.merge(own))
    end
  end
end
