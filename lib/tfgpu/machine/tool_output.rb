# frozen_string_literal: true

require_relative "gpu_record"

module TFGPU
  # Parses what nvidia-smi, lspci, system_profiler and /proc/driver/nvidia answer to the scan.
  module ToolOutput
    VERSION = /(\d{3}\.\d{1,3}(?:\.\d{1,3})?)(?!\.?\d)/.freeze
    ADDRESS = /(?:\h{4,8}:)?\h\h:\h\h\.\d\b/.freeze
    # The cells of `nvidia-smi --query-gpu`, each known by its form.
    CELLS = {
      name:       /\A[A-Z].*/,
      capability: /\A[1-9]\d?\.\d\z/,
      driver:     /\A[3-9]\d\d\.\d{2,3}(?:\.\d{1,3})?\z/,
      id:         /(?<=\A0x)\h{4}(?=10DE\z)/i,
      location:   /\A#{ADDRESS}\z/,
      memory:     /\A\d+ MiB\z/,
    }.freeze
    # One card in nvidia-smi's table: its name, its address, and on the next line its memory.
    TABLE_ROW = Regexp.new(
      "\\| {1,4}\\d{1,3} {1,3}(\\S.{0,60}?) {1,40}(?:On|Off) {0,4}" \
      "\\| {1,8}(?:(#{ADDRESS})|N.A).{0,80}" \
      "(?:\\n.{0,90}?MiB . {0,8}(\\d{1,7})MiB)?",
    )
    # Audio and USB functions carry the vendor's name too, so only display classes count.
    LSPCI_ROW = /(#{ADDRESS}) (?:VGA compatible|3D|Display) controller(.{0,20}?NVIDIA.*)/i.freeze
    FAULTS = {
      "driver-mismatch"   => "Driver/library version mismatch",
      "driver-not-loaded" => "couldn't communicate with the NVIDIA driver",
    }.freeze

    class << self
      # Adds what the text says to the Detection `found`.
      def read(text, found)
        rows = csv_rows(text)
        records = rows.map { |row| csv_record(row) }
        records += smi_query(text) + smi_table(text) + lspci(text) + system_profiler(text)
        found.add(records)

        found.driver ||= text[/(?:KMD|Driver) Version *: *#{VERSION}/o, 1] || rows.dig(0, :driver)
        found.virtual ||= "vgpu" if text.match?(/Virtualization Mode *: VGPU/i)
        FAULTS.each do |cause, words|
          found.faults[cause] ||= TFGPU.say(cause) if text.include?(words)
        end
      end

      # Parses /proc/driver/nvidia/gpus/*/information.
      def proc_information(text)
        name = field(text, "Model")
        return unless name

        name = nil if name == "Unknown"
        GpuRecord.new(name: name, location: text[ADDRESS])
      end

      private

      def csv_rows(text)
        rows = text.lines.grep(/,/).map do |line|
          cells = line.split(",").map(&:strip)
          CELLS.transform_values { |form| cells.map { |cell| cell[form] }.compact.first }
        end
        rows.select { |row| row[:name] && row.values_at(:capability, :driver, :id).any? }
      end

      def csv_record(row)
        GpuRecord.new(**row.slice(*GpuRecord.members), memory_mb: row[:memory]&.to_i)
      end

      # Parses the output of `nvidia-smi -q`.
      def smi_query(text)
        text.split(/^(?=GPU #{ADDRESS})/o).grep(/Product Name/).map do |section|
          GpuRecord.new(name:      field(section, "Product Name"),
                        id:        field(section, "Device Id")&.slice(/0x(\h{4})/, 1),
                        memory_mb: megabytes(section[/FB Memory Usage\s+Total +:(.*)/, 1]),
                        location:  section[ADDRESS])
        end
      end

      def smi_table(text)
        text.scan(TABLE_ROW).map do |name, location, memory|
          GpuRecord.new(name: name, location: location, memory_mb: memory&.to_i)
        end
      end

      def system_profiler(text)
        sections = text.split(/(?=Chipset Model:)/).grep(/\AChipset Model:/)
        sections.select { |section| nvidia_display?(section) }.map do |section|
          GpuRecord.new(name:      field(section, "Chipset Model"),
                        id:        field(section, "Device ID")&.slice(/\A0x(\h{4})/, 1),
                        memory_mb: megabytes(section[/VRAM.*?:(.*)/, 1]))
        end
      end

      def nvidia_display?(section)
        maker = "#{field(section, "Chipset Model")} #{field(section, "Vendor")}"
        maker.match?(/NVIDIA|GeForce|Quadro|0x10de/i)
      end

      def lspci(text)
        text.scan(LSPCI_ROW).map do |location, rest|
          GpuRecord.new(name:     rest[/\[(?!\h{4}(?::\h{4})?\]|VGA|disabled)([^\]]+)\]/, 1],
                        id:       rest[/10de:(\h{4})/, 1],
                        chip:     rest[/\b(?:G[A-Z]|TU|AD)\d{2,3}[A-Z]{0,4}\b/],
                        location: location)
        end
      end

      # Returns the value on a line of the form "label: value".
      def field(section, label)
        section[/#{label} *:[ \t]*(.*\S)/, 1]
      end

      def megabytes(text)
        match = text&.match(/([\d.]+) ?([MG])i?B/)
        return unless match

        size = match[1].to_f
        size *= 1024 if match[2] == "G"
        size.round
      end
    end
  end
end
