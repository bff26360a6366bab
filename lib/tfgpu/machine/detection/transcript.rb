# frozen_string_literal: true

require_relative "mentions"
require_relative "reports"
require_relative "smi_csv"
require_relative "survey"

module TFGPU
  class Detection
    # Reads plain text that holds the output of any tools, in any order.
    class Transcript
      MAX_GPUS = 256
      VERSION = /(\d{3}\.\d{1,3}(?:\.\d{1,3})?)(?!\.?\d)/.freeze

      # Where the loaded driver is named. CUDA levels never have three digits; tools and libraries have other labels.
      DRIVER = [
        /NVRM version: .{0,80}?Kernel Module(?: for \S{1,20})? {1,8}#{VERSION}/,
        /(?:KMD|Driver) Version {0,80}: {0,8}#{VERSION}/,
        /NVRM: loading NVIDIA .{0,80}?Kernel Module(?: for \S{1,20})? {1,8}#{VERSION}/,
        /this kernel module has the version #{VERSION}/,
      ].freeze
      # Other tools and people: a labelled version, inxi, OpenGL, and the first line of gpustat.
      MENTIONED_DRIVER = Regexp.union(
        /driver(?:[ _]?version|info)?[\s:=*"'(]{1,40}(?:(?:nvidia|v|version|is)[\s:]{0,20}){0,2}#{VERSION}/i,
        /\d\.\d NVIDIA #{VERSION}/,
        /:\d\d 20\d\d {1,4}#{VERSION}$/,
      )
      # A driver that is asked for or on offer is not the loaded one.
      WISHED = /\b(?:need|requir|minimum|recommend|upgrad|downgrad|tried|availab|latest)| or [lnh]|\d\+/i.freeze
      LOGGED_DRIVER = /(?:kernel (?:reported version is:|version)|insufficient driver version:) #{VERSION}/.freeze

      WSL = Regexp.union(
        %r{Microsoft Corporation (?:Basic Render|Device 008e)|/usr/lib/wsl/|microsoft-standard|/dev/dxg},
        # An issue form's answer, and prose that names the distribution.
        /\b(?:OS|platform|distribution)\b.{0,60}(?::|\n\n).{0,40}\bWSL ?2?\b|\bWSL ?2?\W{1,3}(?:Ubuntu|Debian)/i,
        /\b(?:Ubuntu|Debian)[ \d.LTS]{0,14}(?:on |in |under |via |\()WSL/i,
        # There nvidia-smi is a Linux program with a version of its own, and the driver is that of Windows.
        /NVIDIA-SMI (\d{3}[\d.]{2,8}) {1,30}(?:Driver|KMD) Version: (?!\1 )\d{3}\.\d\d /,
      )
      VGPU_GUEST = /Virtualization Mode {0,80}: VGPU/i.freeze

      FAULTS = {
        "driver-mismatch"   => [%r{Driver/library version mismatch},
                                "nvidia-smi says that the loaded driver and its libraries differ in version."],
        "driver-not-loaded" => [/couldn't communicate with the NVIDIA driver/,
                                "nvidia-smi cannot reach the NVIDIA driver."],
      }.freeze
      NOTES = [
        [/"compute_cap" is not a valid field/,
         "This nvidia-smi is too old to print compute_cap. `nvidia-smi -q` works on every driver."],
        [/Kernel driver in use: nouveau/, "The nouveau driver is in use, and it has no CUDA."],
        [/Microsoft Corporation (?:Basic Render|Device 008e)/,
         "WSL2 hides the card from lspci. `/usr/lib/wsl/lib/nvidia-smi -q` shows it."],
      ].freeze

      def initialize(text)
        @text = text
      end

      def survey
        survey = Survey.new
        csv = SmiCsv.new(@text)
        [csv.to_enum, *Reports::ALL.map { |tool| Reports.to_enum(tool, @text) }].each do |source|
          survey.add(distinct(source, survey))
        end
        survey.driver = stated_driver || csv.driver || tensorflow_driver
        survey.virtual = virtual
        FAULTS.each { |cause, (pattern, sentence)| survey.fault(cause, sentence) if @text.match?(pattern) }
        NOTES.each { |pattern, sentence| survey.notes << sentence if @text.match?(pattern) }
        survey
      end

      # Also with what the text only mentions. That counts where no tool lists the cards, or settles a doubtful one.
      def full_survey
        survey.tap do |found|
          found.driver ||= mentioned_driver
          listed = found.sightings.any?
          Mentions.new(@text).sources.each { |source| listed ? compare(found, source) : found.add(source) }
        end
      end

      private

      def compare(survey, source)
        known = survey.sightings.map { |seen| seen.candidates(survey.driver) }
        survey.complete(source) if known.any? { |capabilities| !capabilities.one? }
        known = survey.sightings.flat_map(&:candidates)
        source.select { |seen| (seen.candidates & known).empty? }.each do |seen|
          survey.notes << "The text also names #{seen.label}. No tool lists it, so it is left out."
        end
      end

      # Of several versions, none is known to be the loaded one.
      def mentioned_driver
        lines = @text.each_line.lazy.select { |line| line.size < 2000 && line.match?(VERSION) }.first(2000)
        versions = lines.grep_v(WISHED).flat_map { |line| line.scan(MENTIONED_DRIVER) }.flatten.compact.uniq
        versions.first if versions.one?
      end

      def distinct(source, survey)
        found = {}
        source.each do |seen|
          key = [seen.name, seen.id, seen.chip, seen.capability, seen.address || seen.index]
          found[key] = found.key?(key) ? found[key].merge(seen) : seen
          next if found.size < MAX_GPUS

          survey.notes << "The text lists too many GPUs for one machine; the first #{MAX_GPUS} were read."
          break
        end
        found.values
      end

      def virtual
        return "wsl2" if @text.match?(WSL)

        "vgpu" if @text.match?(VGPU_GUEST)
      end

      def stated_driver
        DRIVER.lazy.map { |pattern| @text[pattern, 1] }.find(&:itself)
      end

      # TensorFlow drops leading zeros and pads to three parts: 450.203.8 is 450.203.08, 384.130.0 is 384.130.
      def tensorflow_driver
        major, *rest = @text[LOGGED_DRIVER, 1]&.split(".")
        rest.pop if rest[1] == "0"
        [major, *rest.map { |part| part.rjust(2, "0") }].join(".") if major
      end
    end
  end
end
