# frozen_string_literal: true

require_relative "keg"

module TFGPU
  # Whether a keg still holds what was installed. This is Ruby because libtensorflow has no Python, and because a
  # damaged Python cannot be the judge of itself.
  class Contents
    # lib/python/tfgpu_keg/seal.py writes it.
    LIST = "tfgpu-files.json"
    FORMAT = 1
    PACKAGES = "libexec/lib/python*/site-packages/*.dist-info"
    NAMED = 5

    def initialize(keg)
      @keg = keg
    end

    # Pairs of a cause's id and a sentence. A replaced package changes many files, which are then not listed.
    def changes
      packages = changed_packages
      return [["changed-package", "In #{@keg.formula}, #{some(packages)}."]] if packages.any?

      files = expected.reject { |file, checksums| checksums.include?(checksum(file)) }.keys
      files.map! { |file| "#{file} #{File.exist?(File.join(@keg.path, file)) ? "has changed" : "is missing"}" }
      files.empty? ? [] : [["changed-file", "In #{@keg.path}, #{some(files)}."]]
    end

    private

    def some(items)
      [*items.first(NAMED), *("and #{items.size - NAMED} more" if items.size > NAMED)].join("; ")
    end

    def listed?
      File.exist?(File.join(@keg.path, LIST))
    end

    # File => the checksums that it may have.
    def expected
      @expected ||= listed? ? list.transform_values { |checksum| [checksum] } : recorded
    end

    def list
      list = JSON.parse(File.read(File.join(@keg.path, LIST), encoding: "UTF-8"))
      raise JSON::ParserError unless list.is_a?(Hash) && list["format"] == FORMAT && list["files"].is_a?(Hash)

      list["files"]
    rescue JSON::ParserError, EncodingError, SystemCallError
      raise Error, "#{File.join(@keg.path, LIST)} is damaged, or from a newer release of the tap. " \
                   "Run `brew update`, then: brew reinstall #{@keg.formula}"
    end

    # A keg of the first release has no list, but each package that uv installed has its RECORD.
    def recorded
      infos.each_with_object({}) do |info, files|
        next unless read("#{info}/INSTALLER").strip == "uv"

        read("#{info}/RECORD").scan(/^([^",\n]+)(?<!\.pyc),sha256=([\w-]{43}),/) do |file, digest|
          (files[File.join(File.dirname(info), file)] ||= []) << digest.tr("-_", "+/").unpack1("m").unpack1("H*")
        end
      end
    end

    def changed_packages
      now = versions(infos)
      was = listed? ? versions(expected.keys.grep(%r{/site-packages/[^/]+\.dist-info/METADATA\z})) : now.merge(locked)
      (was.keys | now.keys).sort.reject { |name| was[name] == now[name] }.map do |name|
        next "#{name} #{now[name]} was added" unless was[name]

        "#{name} #{was[name]} was #{now[name] ? "replaced by #{now[name]}" : "removed"}"
      end
    end

    # The lock speaks for a keg without a list, as long as it is the lock that the keg was made from.
    def locked
      plan = Plan.from_record(Table.default, @keg.plan) if infos.any? && Table.default.stack(@keg.plan["stack"])
      return {} unless plan && plan.stack.revision == @keg.plan["revision"]

      plan.lock["pip"].select { |each| each["file"].end_with?(".whl") }.to_h { |p| p.values_at("name", "version") }
    end

    def infos
      @infos ||= Dir.glob("#{PACKAGES}/METADATA", base: @keg.path).map { |file| File.dirname(file) }
                    .uniq { |info| File.realpath(File.join(@keg.path, info)) }
    end

    def versions(paths)
      paths.map { |path| path.match(%r{/site-packages/([^/-]+)-([^/]+)\.dist-info})&.captures }.compact
           .group_by { |name, _| name.downcase.gsub(/[_.]+/, "-") }
           .transform_values { |pairs| pairs.map(&:last).sort.join(" and ") }
    end

    def read(file)
      File.read(File.join(@keg.path, file), encoding: "UTF-8").scrub
    rescue SystemCallError
      ""
    end

    # OpenSSL's is several times as fast as Digest's, and a keg is 5 GB.
    def checksum(file)
      require "openssl"
      OpenSSL::Digest.new("SHA256").file(File.join(@keg.path, file)).hexdigest
    rescue SystemCallError
      nil
    end
  end
end
