# frozen_string_literal: true

require "fileutils"
require_relative "../keg/keg"
require_relative "journal"

module TFGPU
  # One formula's kegs, for as long as a command may change them.
  #
  # Homebrew unlinks the working keg before it makes the new one, and `reinstall` also moves it to
  # VERSION.reinstall. It is left so after SIGKILL or, on 4.6, after a refusal.
  class Rack
    BACKUP = ".reinstall"

    @claimed = {}

    # Keeps other commands out until this one ends.
    # Repairs what an earlier command left, and at exit what this one leaves.
    def self.claim(name, command)
      @claimed[name] ||= new(name, command).tap(&:claim)
    end

    def self.claimed?(name)
      @claimed.key?(name)
    end

    def initialize(name, command = nil)
      @name = name
      @command = command
      @folder = HOMEBREW_CELLAR/name
      @journal = Journal.new(HOMEBREW_PREFIX/"var/tfgpu/#{name}.json")
    end

    # Whether a command has begun to change the kegs and has not ended.
    def interrupted?
      return false if folders.empty?

      @journal.exist? || backups.any? || half_made.any? || !opt_link.directory?
    end

    def claim
      @journal.check_format
      @lock = FormulaLock.new("#{@name}.tfgpu").tap(&:lock)
      # This one is held only for a moment, since Homebrew will want it itself.
      homebrews_lock = FormulaLock.new(@name).tap(&:lock)
      earlier = @journal.read if interrupted?
      @linked = should_be_linked?(earlier)
      warn_on_failure { recover(earlier["keg"]) } if earlier
      warn_on_failure { @journal.write(linked: @linked, keg: current&.version) }
      homebrews_lock.unlock
      repair_at_exit
    rescue OperationInProgressError
      @lock&.unlock
      raise Error, "Another brew is at work on #{@name}, so nothing was changed. " \
                   "Run this again when it has ended."
    end

    private

    # `earlier` is the journal of an interrupted command, or nil.
    def should_be_linked?(earlier)
      return true if linked_record.symlink?

      # Homebrew links a new keg unless its formula is keg-only.
      by_default = !@name.include?("@")
      return earlier.fetch("linked", by_default) if earlier

      folders.empty? && by_default
    end

    # Finishes the work of a killed command. `former` is the version that worked before it.
    def recover(former)
      @journal.write(linked: @linked, keg: former)
      repair
      keg = current
      return unless keg

      link(keg)
      return if former == keg.version || !ENV["HOMEBREW_NO_INSTALL_CLEANUP"].to_s.empty?

      # Homebrew's cleanup would have removed it after the upgrade.
      superseded = folders.find { |folder| folder.basename.to_s == former }
      remove(superseded) if superseded
    end

    def repair_at_exit
      existing = kegs.map { |keg| identity(keg) }
      in_use = kegs.select { |keg| File.identical?(keg.path, opt_link) }
      working = in_use.map { |keg| identity(keg) }
      brew = Process.pid
      at_exit do
        warn_on_failure { release(existing, working) } if Process.pid == brew
      end
    end

    # The arguments are identities from before the command: of all kegs, and of the one in use.
    def release(existing, working)
      repair
      survivor = kegs.find { |keg| working.include?(identity(keg)) }
      undo_reinstall(survivor, existing) if survivor && @command == "reinstall"
      FileUtils.rm_f(@journal.path)
      remove_if_empty(@journal.path.parent)
      remove_if_empty(@folder)
    end

    def remove_if_empty(folder)
      Dir.rmdir(folder)
    rescue Errno::ENOTEMPTY, Errno::EEXIST, Errno::ENOENT, Errno::ENOTDIR
      nil
    end

    # Of a backup and its replacement, the replacement stays if it is whole.
    # The backup may be half removed by then.
    def repair
      half_made.each { |folder| remove(folder) }
      return if backups.empty?

      keg = current
      restore(keg) if keg && !keg.usable?
      link(current) if keg
      backups.each { |folder| remove(folder) }
    end

    # Tidies up after a failed reinstall, for which Homebrew has put the old keg back.
    # Homebrew leaves a finished new keg behind, and on 4.6 no links.
    def undo_reinstall(survivor, existing)
      new_kegs = kegs.reject { |keg| existing.include?(identity(keg)) }
      new_kegs.each { |keg| remove(Pathname.new(keg.path)) }
      has_links = opt_link.directory? && (!@linked || linked_record.directory?)
      link(survivor) unless has_links
    end

    def restore(backup)
      remove(@folder/backup.version)
      File.rename(backup.path, @folder/backup.version)
    end

    def remove(folder)
      return unless folder.directory?

      ::Keg.new(folder).unlink
      # The receipt goes first, so that a keg that is half removed cannot pass for a whole one.
      FileUtils.rm_f(folder/"INSTALL_RECEIPT.json")
      FileUtils.rm_rf(folder)
    end

    def link(keg)
      folders.each { |folder| ::Keg.new(folder).unlink }
      homebrews_keg = ::Keg.new(Pathname.new(keg.path))
      if @linked
        homebrews_keg.link
      else
        homebrews_keg.optlink
      end
    end

    def warn_on_failure
      yield
    rescue SystemCallError, ::Keg::LinkError, ::Keg::AlreadyLinkedError => e
      Kernel.warn "Warning: the kegs in #{@folder} could not be put in order: #{e.message}"
    end

    def opt_link
      HOMEBREW_PREFIX/"opt"/@name
    end

    # The link by which Homebrew remembers that a keg is linked into the prefix.
    def linked_record
      HOMEBREW_LINKED_KEGS/@name
    end

    def kegs
      Keg.in_rack(HOMEBREW_CELLAR, @name)
    end

    def current
      Keg.current(HOMEBREW_CELLAR, @name)
    end

    # Lists the kegs' folders. One that is not named for a version is the user's own.
    def folders
      Dir.glob("[0-9]*", base: @folder.to_s).map { |name| @folder/name }.select(&:directory?)
    end

    # Homebrew makes a keg's folder before the plan file is written, so these may have none.
    def half_made
      folders.reject { |folder| Keg.new(@name, folder.to_s).whole? }
    end

    def backups
      folders.select { |folder| folder.extname == BACKUP }
    end

    # Returns a value that tells a keg from others, and stays the same when the keg is renamed.
    # The time is in it because a file system uses a removed file's inode number again.
    def identity(keg)
      status = File.stat(keg.plan_path)
      [status.ino, status.mtime]
    end
  end
end
