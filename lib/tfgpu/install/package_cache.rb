# frozen_string_literal: true

require "fileutils"
require_relative "../support/errors"
require_relative "../support/paths"

module TFGPU
  # uv's cache in Homebrew's: whether the disk has room for what it lacks, and whether what came from it is whole.
  class PackageCache
    # TensorFlow 2.22.0 with CUDA 12.5 is 2.7 GB of wheels and 5.5 GB unpacked.
    UNPACKED_RATIO = 2

    attr_reader :path

    def initialize(path)
      @path = path
      @ledger = File.join(path, "tfgpu-fetched")
    end

    def note(packages)
      FileUtils.mkdir_p(@ledger)
      FileUtils.touch(packages.map { |package| File.join(@ledger, package["sha256"]) })
    end

    # On one file system the keg's files are hard links to the cache's, and take no room of their own.
    def require_room(packages, destination)
      needs = { path => packages.reject { |package| File.exist?(File.join(@ledger, package["sha256"])) } }
      needs[destination] = packages if File.stat(destination).dev != File.stat(path).dev
      needs.each do |folder, wanted|
        bytes = wanted.sum { |package| package["size"] } * UNPACKED_RATIO
        free = Paths.free_bytes(folder)
        next if free.nil? || free >= bytes

        raise Error, "The disk of #{folder} has #{(free / 1e6).floor} MB free, and the packages need about " \
                     "#{(bytes / 1e6).ceil} MB. Make room, and run the same command again."
      end
    end

    # uv checks a hash as it downloads, and trusts its unpacked copy from then on. This names the packages in
    # `site` with a file that is missing or of another size; hashing them all again would double an install's time.
    def damaged(packages, site)
      records = Dir.glob("*.dist-info/RECORD", base: site).to_h do |record|
        [record[/\A[^-]+/].downcase.tr("_.", "--"), sizes(File.join(site, record))]
      end
      # Two packages may bring the same file, and then either one's is right.
      allowed = records.values.flatten(1).group_by(&:first)
      packages.select do |package|
        next false if from_conda?(package, site)

        records.fetch(package["name"], [[package["file"], nil]]).any? do |file, _|
          actual = File.size(File.join(site, file)) if File.file?(File.join(site, file))
          actual.nil? || allowed[file].none? { |_, size| size == actual }
        end
      end
    end

    private

    # uv leaves conda's copy of the same version in place, and conda does not keep its RECORD true.
    def from_conda?(package, site)
      info = File.join(site, "#{package["name"].tr("-", "_")}-#{package["version"]}.dist-info")
      installer = File.join(info, "INSTALLER")
      File.directory?(info) && !(File.file?(installer) && File.read(installer).strip == "uv")
    end

    def sizes(record)
      rows = File.read(record, encoding: "UTF-8").scrub.scan(/^([^",\n]+),[^,\n]+,(\d+)\r?$/)
      rows.map { |file, size| [file, size.to_i] }
    end
  end
end
