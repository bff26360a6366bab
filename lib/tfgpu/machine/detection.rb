# frozen_string_literal: true

require_relative "gpu_record"
require_relative "multiprocessors"

module TFGPU
  # The NVIDIA cards and the driver of a machine.
  # They are gathered so that a GPU which several sources mention counts once.
  class Detection
    # `capabilities` holds one capability, several when only an ambiguous name is known, or none.
    # `ignored` says that TensorFlow ignores the card, for being small beside a larger one.
    GPU = Struct.new(:name, :capabilities, :memory_mb, :pci_id, :ignored)

    # `faults` maps the id of a doctor's cause to the sentence that shows it.
    # `remarks` are notes that are no faults.
    attr_reader :records, :faults, :remarks
    attr_accessor :driver
    attr_writer :virtual

    def initialize(records = [], driver: nil, virtual: nil)
      @records = records
      @driver = driver
      @virtual = virtual
      @faults = {}
      @remarks = []
    end

    # Adds the GPUs of one source. Earlier sources win where they disagree.
    def add(source)
      records.concat(complete(source))
    end

    # Fills in the GPUs that are already known from a source, and returns its others.
    def complete(source)
      unmatched = records.each_index.to_a
      others = []
      source.each do |record|
        index = index_of_same(record, unmatched)
        if index
          records[index] = records[index].merge(record)
          unmatched.delete(index)
        else
          others << record
        end
      end
      others
    end

    def gpus
      records.zip(Multiprocessors.ignored(records)).map do |record, ignored|
        GPU.new(record.label, record.candidates(driver), record.memory_mb, record.pci_id, ignored)
      end
    end

    # Returns the cards that TensorFlow may use, which are those that a plan has to serve.
    def used_gpus
      gpus.reject(&:ignored)
    end

    def used_capabilities
      Version.in_order(used_gpus.flat_map(&:capabilities))
    end

    # Says of each ignored card that a plan leaves it out, if that makes a difference.
    def small_card_notes
      used = used_capabilities
      left_out = gpus.select { |gpu| (gpu.capabilities - used).any? }
      left_out.map(&:name).uniq.map { |name| Multiprocessors.note(name, capabilities) }
    end

    def names
      gpus.map(&:name).uniq.join(", ")
    end

    def capabilities
      Version.in_order(gpus.flat_map(&:capabilities))
    end

    # Whether there are cards, and the capability of each used one is known for sure.
    def settled?
      gpus.any? && used_gpus.all? { |gpu| gpu.capabilities.one? }
    end

    # Returns "wsl2", "vgpu" for a guest's share of a card, or nil.
    # A whole card that is passed through counts as neither.
    def virtual
      @virtual || ("vgpu" if names.match?(Cards::VIRTUAL_PROFILE))
    end

    # Says why no stack serves these cards, if one of them comes only in Arm systems.
    def arm
      gpus.map { |gpu| Cards.arm(gpu.name) }.compact.first
    end

    def notes
      doubts = used_gpus.map { |gpu| doubt(gpu) }
      [*faults.values, *remarks, arm, *doubts, *small_card_notes].compact.uniq
    end

    # Returns what `detect --json` prints.
    def to_h
      {
        gpus:         gpus.map(&:to_h),
        capabilities: capabilities,
        driver:       driver,
        wsl:          virtual == "wsl2",
        virtual:      virtual,
        ambiguous:    gpus.any? { |gpu| gpu.capabilities.size > 1 },
        notes:        notes,
      }
    end

    private

    def index_of_same(record, indexes)
      by_address = indexes.find { |index| records[index].address == record.address }
      return by_address if record.address && by_address

      indexes.find { |index| records[index].like?(record) }
    end

    # Says why a card's capability is not known for sure, if it is not.
    def doubt(gpu)
      return if gpu.capabilities.one?

      if gpu.capabilities.any?
        choices = gpu.capabilities.join(" or ")
        TFGPU.say(:several_capabilities, name: gpu.name, capabilities: choices)
      elsif gpu.name.match?(Cards::CUT_OFF)
        TFGPU.say(:name_cut_off, name: gpu.name)
      else
        TFGPU.say(:name_unknown, name: gpu.name)
      end
    end
  end
end
