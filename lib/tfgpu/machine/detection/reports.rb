# frozen_string_literal: true

require "strscan"
require_relative "sighting"

module TFGPU
  class Detection
    # Readers for the tools that tell more of a GPU than its name, or list all that there are. Each yields Sightings.
    # Every repetition in these patterns is bounded, which keeps the time linear on any input.
    module Reports
      ALL = [:tensorflow, :xla, :device_details, :device_query, :smi_query, :smi_list, :smi_table,
             :proc_information, :system_profiler, :lspci].freeze

      CAPABILITY = /(?:compute capability:?|computeCapability:|major:) (\d{1,2})(?:\.| minor: )(\d)/i.freeze
      ADDRESS = /(?:\h{4,8}:)?\h\h:\h\h\.\d\b/.freeze
      CHIP = /\b(?:G[A-Z]|TU|AD)\d{2,3}[A-Z]{0,4}\b/.freeze
      DISPLAY_CLASS = /(?:VGA compatible|3D|Display) controller|(?<=\.\d )03\h\h:|Class 03\h\h/.freeze
      MEGABYTES = { "M" => 1, "G" => 1024 }.freeze

      class << self
        def tensorflow(text)
          start = /pciBusID: \S{7,16} name: |name: (?=[A-Z].{0,80}?(?:, pci bus id|\s{1,20}major: \d))/
          each_section(text, start, 600) do |section|
            head = section[/\A.*(?:\n\s*(?:major|pciBusID).*){0,2}/]
            name = head[/name: (.{1,80}?)(?:, pci bus id| major:| computeCap| ?$)/, 1]
            next unless name

            yield Sighting.new(name: name, capability: capability(head), address: address(head),
                               memory_mb: megabytes(section[/(?:total ?memory|deviceMemorySize): (.{1,20})/i, 1]))
          end
        end

        def xla(text)
          text.scan(/StreamExecutor device \((\d{1,3})\): ([^,\n]{1,80}), (Compute Capability \d{1,2}\.\d)/) do |row|
            yield Sighting.new(index: row[0], name: row[1], capability: capability(row[2]))
          end
        end

        # What tf.config.experimental.get_device_details returns.
        def device_details(text)
          text.scan(/'compute_capability': \((\d{1,2}), (\d)\)(?:, 'device_name': '([^'\n]{1,80})')?/) do |row|
            yield Sighting.new(name: row[2], capability: row.first(2).join("."))
          end
        end

        def device_query(text)
          each_section(text, /Device \d{1,3}: "/, 1000) do |section|
            index, name = section.match(/\ADevice (\d+): "([^"\n]{1,80})"/)&.captures
            next unless name

            yield Sighting.new(index: index, name: name, memory_mb: megabytes(section[/global memory:(.*)/, 1]),
                               capability: section[%r{Major/Minor version number:\s+(\d{1,2}\.\d)}, 1])
          end
        end

        # nvidia-smi -q. The address stands on a line above the name, and again far below it.
        def smi_query(text)
          each_section(text, /GPU #{ADDRESS}\s{1,200}Product Name|Product Name(?= {2,80}:)/, 8000) do |section|
            # A virtual GPU's licence has a "Product Name" too.
            next if field(section, "Product Name")&.match?(/Virtual|vGaming|Cloud Gaming/)

            id = field(section, "Device Id")&.slice(/\A0x(\h{4})10DE/i, 1)
            yield Sighting.new(name: field(section, "Product Name"), id: id, address: address(section),
                               memory_mb: megabytes(section[/FB Memory Usage\s+Total +:(.*)/, 1]))
          end
        end

        def smi_list(text)
          text.scan(/GPU (\d{1,3}): (.{1,80}?) \(UUID/) { |index, name| yield Sighting.new(index: index, name: name) }
        end

        def smi_table(text)
          row = /\| {1,4}\d{1,3} {1,3}(\S.{0,60}?) {1,40}(?:On|Off|TCC|WDDM|MCDM) {0,4}\| {1,8}(#{ADDRESS}|N.A)/
          text.scan(/#{row}.{0,80}(?:\n.{0,90}?MiB . {0,8}(\d{1,7})MiB)?/) do |name, place, memory|
            yield Sighting.new(name: name, address: Sighting.address(place), memory_mb: memory&.to_i)
          end
        end

        def proc_information(text)
          start = /(?<!Chipset )Model:(?=[ \t]{1,20}(?:NVIDIA|GeForce|Tesla|Quadro) |.{1,80}\n {0,20}IRQ:)/
          each_section(text, start, 600) do |section|
            name = field(section, "Model")
            yield Sighting.new(name: (name unless name == "Unknown"), address: address(section))
          end
        end

        def system_profiler(text)
          count = 0
          each_section(text, /Chipset Model:/, 1000) do |section|
            name = field(section, "Chipset Model")
            next unless "#{name} #{field(section, "Vendor")}".match?(/NVIDIA|GeForce|Quadro|0x10de/i)

            yield Sighting.new(name: name, id: field(section, "Device ID")&.slice(/\A0x(\h{4})/, 1),
                               memory_mb: megabytes(section[/VRAM.*?:(.*)/, 1]), index: (count += 1) % 8)
          end
        end

        # Audio and USB functions carry the vendor's name too, so only display classes count.
        def lspci(text)
          return unless text.include?(" controller") || text.include?("10de")

          text.scan(/(?:(#{ADDRESS}) "?)?#{DISPLAY_CLASS}(.{0,20}?(?:NVIDIA|nVidia|10de).{0,200})/) do |place, rest|
            yield pci_device(rest, place)
          end
        end

        private

        def pci_device(description, place)
          id = description[/10de(?::|\]" ".*?\[)(\h{4})\b/, 1] || description[/Device (\h{4})\b/, 1]
          name = description.scan(/\[([^\]]+)\]/).flatten.grep_v(/\A\h{4}(?::\h{4})?\z|\AVGA|\Adisabled/).first
          name ||= description[/(?:GeForce|Quadro|Tesla) [\w ]+\w/]
          Sighting.new(name: name, id: id, chip: description[CHIP], address: Sighting.address(place))
        end

        # From each match of `start` to the next, and no longer than `length` bytes.
        def each_section(text, start, length)
          scanner = StringScanner.new(text)
          from = nil
          loop do
            to = (scanner.pos - scanner.matched_size if scanner.skip_until(start))
            yield text.byteslice(from, [(to || text.bytesize) - from, length].min).scrub if from
            break unless (from = to)
          end
        end

        def field(section, label)
          section.partition(label).last[/\A {0,80}:[ \t]{0,80}(.{0,120}\S)/, 1]
        end

        def address(text)
          Sighting.address(text[ADDRESS])
        end

        def capability(text)
          text.match(CAPABILITY)&.captures&.join(".")
        end

        def megabytes(text)
          match = text&.match(/(\d{1,7}(?:\.\d{1,3})?) ?([MG])i?B/)
          (match[1].to_f * MEGABYTES.fetch(match[2])).round if match
        end
      end
    end
  end
end
