# frozen_string_literal: true

require "fileutils"
require_relative "../support/errors"
require_relative "../support/paths"

module TFGPU
  # micromamba's cache in Homebrew's: whether the disk has room for what it lacks.
  class CondaCache
    # A package's files take about twice the room of its download.
    UNPACKED_RATIO = 2

    def initialize(path)
      @path = path
      @ledger = File.join(path, "tfgpu-fetched")
    end

    def note_fetched(packages)
      FileUtils.mkdir_p(@ledger)
      FileUtils.touch(packages.map { |package| ledger_entry(package) })
    end

    def require_room(packages)
      missing = packages.reject { |package| File.exist?(ledger_entry(package)) }
      needed = missing.sum { |package| package["size"] } * UNPACKED_RATIO
      free = Paths.free_bytes(@path)
      return if free.nil? || free >= needed

      raise Error, "The disk of #{@path} has #{(free / 1e6).floor} MB free, and the packages " \
                   "need about #{(needed / 1e6).ceil} MB. " \
                   "Make room, and run the same command again."
    end

    private

    def ledger_entry(package)
      File.join(@ledger, package["sha256"])
    end
  end
end
