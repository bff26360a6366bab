# frozen_string_literal: true

require "fileutils"
require_relative "../keg/keg"

module TFGPU
  # One formula's kegs, for as long as a command may change them. `brew reinstall` moves the working keg to
  # VERSION.reinstall before it takes its own lock, and leaves it there after SIGKILL or, on 4.6, after a refusal.
  class Rack
    BACKUP = ".reinstall"

    # Keeps other commands out until this one ends. Mends what an earlier one left, and in the end what this one does.
    def self.claim(name, command)
      @claimed ||= {}
      @claimed[name] ||= new(name, command).tap(&:claim)
    end

    def initialize(name, command)
      @name = name
      @command = command
      @folder = HOMEBREW_CELLAR/name
    end

    # Homebrew's own lock is held only for a moment, since it will want that itself.
    def claim
      @lock = FormulaLock.new("#{@name}.tfgpu").tap(&:lock)
      theirs = FormulaLock.new(@name).tap(&:lock)
      # A keg that was moved aside has lost its links, so whether it had any is no longer known.
      @link = (HOMEBREW_LINKED_KEGS/@name).symlink? || (backups.any? && !@name.include?("@"))
      carefully { mend }
      theirs.unlock
      watch
    rescue OperationInProgressError
      @lock&.unlock
      raise Error, "Another brew is at work on #{@name}, so nothing was changed. Run this again when it has ended."
    end

    private

    def watch
      before = kegs.map { |keg| identity(keg) }
      working = kegs.select { |keg| File.identical?(keg.path, opt) }.map { |keg| identity(keg) }
      brew = Process.pid
      at_exit do
        next if Process.pid != brew

        carefully do
          mend
          survivor = kegs.find { |keg| working.include?(identity(keg)) }
          take_back(survivor, before) if survivor && @command == "reinstall"
        end
      end
    end

    # Of a backup and its replacement, the replacement stays if it is whole: the backup may be half removed by then.
    def mend
      kegs.reject(&:whole?).each { |half_made| FileUtils.rm_rf(half_made.path) }
      return if backups.empty?

      keg = current
      restore(keg) if keg && !keg.usable?
      link(current) if keg
      backups.each { |folder| FileUtils.rm_rf(folder) }
    end

    # The reinstall failed, and Homebrew has put the old keg back. It leaves a finished new one, and on 4.6 no links.
    def take_back(survivor, before)
      kegs.reject { |keg| before.include?(identity(keg)) }.each do |keg|
        ::Keg.new(Pathname.new(keg.path)).unlink
        FileUtils.rm_rf(keg.path)
      end
      link(survivor) unless opt.directory? && (!@link || (HOMEBREW_LINKED_KEGS/@name).directory?)
    end

    def restore(backup)
      FileUtils.rm_rf(@folder/backup.version)
      File.rename(backup.path, @folder/backup.version)
    end

    def link(ours)
      keg = ::Keg.new(Pathname.new(ours.path))
      keg.unlink
      @link ? keg.link : keg.optlink
    end

    def carefully
      yield
    rescue SystemCallError, ::Keg::LinkError, ::Keg::AlreadyLinkedError => e
      Kernel.warn "Warning: the kegs in #{@folder} could not be put in order: #{e.message}"
    end

    def opt
      HOMEBREW_PREFIX/"opt"/@name
    end

    def kegs
      Keg.in_rack(HOMEBREW_CELLAR, @name)
    end

    def current
      Keg.current(HOMEBREW_CELLAR, @name)
    end

    def backups
      Dir.glob("*#{BACKUP}", base: @folder.to_s).map { |name| @folder/name }
    end

    # It outlives a rename. The time is in it because a file system uses a removed file's number again.
    def identity(keg)
      File.stat(keg.plan_path).then { |status| [status.ino, status.mtime] }
    end
  end
end
