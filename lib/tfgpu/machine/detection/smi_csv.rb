# frozen_string_literal: true

require_relative "sighting"

module TFGPU
  class Detection
    # Reads `nvidia-smi --query-gpu=... --format=csv`, whose columns the user chooses. A header, or the command
    # itself in a pasted prompt, names them. Without either, a cell is known by its form.
    class SmiCsv
      BRAND = /NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID|NVS/i.freeze
      FORMS = {
        "name"           => /\A(?:#{BRAND}|[A-Z]{1,3}\d{1,4})\b[\w ().-]{0,60}\z/,
        "compute_cap"    => /\A[1-9]\d?\.\d\z/,
        "driver_version" => /\A[3-9]\d\d\.(?!00\z)\d{2,3}(?:\.\d{1,3})?\z/,
        "pci.device_id"  => /\A0x\h{4}10DE\z/i,
        "pci.bus_id"     => /\A\h{4,8}:\h\h:\h\h\.\d\z/,
        "memory.total"   => /\A\d{1,7} MiB\z/,
        "index"          => /\A\d{1,2}\z/,
      }.freeze
      HEADER = /\A(?:gpu_)?(?:name|compute_cap|driver_version)\z/.freeze
      # A query, a line of several cells, or a single cell that can matter.
      ONE_CELL = /[ "]{0,8}(?:[A-Z][\w ().-]{4,60}|[\d.]{3,11}|[a-z_]{4,14})[ "]{0,80}$/.freeze
      LINE = /^(?=.{0,200}?(?:[,;\t]|--query-gpu)|#{ONE_CELL}).{1,400}$/.freeze
      # Equal rows are equal cards, or one card that `--loop` printed again and again.
      MAX_EQUAL_ROWS = 16

      attr_reader :driver

      def initialize(text)
        @text = text
        @driver = nil
      end

      def each
        each_row do |row, copy|
          @driver ||= row["driver_version"]
          next unless gpu?(row)

          yield Sighting.new(name: row["name"], capability: row["compute_cap"], id: row["pci.device_id"]&.slice(2, 4),
                             address: Sighting.address(row["pci.bus_id"]), memory_mb: row["memory.total"]&.to_i,
                             index: (copy unless row["pci.bus_id"]))
        end
      end

      private

      def each_row
        columns = []
        copies = Hash.new(0)
        @text.scan(LINE) do |line|
          content = line.delete(" \t\"")
          next if (copies[content] += 1) > MAX_EQUAL_ROWS

          query = line[/--query-gpu[= ]"?([\w.,]+)/, 1]
          cells = (query || line).split(/[,;\t]/).map { |cell| cell.delete('"`').strip }
          if cells.any?(HEADER)
            columns = cells.map { |cell| cell[/\A(?:gpu_)?(\S*)/, 1] }
          else
            row = (cells.size == columns.size) ? by_column(columns, cells) : by_form(cells)
            yield row, row["index"] || copies[content] unless row.empty?
          end
        end
      end

      def by_column(columns, cells)
        row = columns.zip(cells).to_h.slice(*FORMS.keys)
        row["memory.total"] &&= row["memory.total"].sub(/\A\d+\z/, '\0 MiB')
        name = row["name"] if cells.size > 1 && row["name"]&.match?(/\A[A-Z][\w ().-]{0,80}\z/)
        row.select! { |column, cell| cell.match?(FORMS[column]) }
        (name && row.any?) ? row.merge("name" => name) : row
      end

      # Of several sizes, the largest is the total.
      def by_form(cells)
        row = FORMS.transform_values { |form| cells.grep(form).max_by(&:to_i) }.compact
        card?(row) ? row : {}
      end

      # Tells nvidia-smi's rows from other lists of names and versions.
      def card?(row)
        name, capability, driver, id = row.values_at("name", "compute_cap", "driver_version", "pci.device_id")
        return true if id || (driver && Cards.chip_with_capability(capability))

        name && (name.match?(/\A(?:NVIDIA|GeForce) (?!.*(?:CUDA|cuDNN|[Dd]river|Toolkit))/) || Cards.named(name).any?)
      end

      # A name alone is left to Mentions, since any line of prose may start with one.
      def gpu?(row)
        return true if row["compute_cap"] || row["pci.device_id"]
        return false unless row["name"] && row.size > 1

        row["driver_version"] || (row["name"].match?(/\A[A-Za-z]{3,} |-/) && Cards.named(row["name"]).any?)
      end
    end
  end
end
