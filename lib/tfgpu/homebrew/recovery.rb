# frozen_string_literal: true

require "fileutils"
require_relative "../keg/keg"

module TFGPU
  # Puts back the working keg that `brew reinstall` moved to VERSION.reinstall. SIGKILL leaves it there. So does
  # Homebrew 4.6 after a refusal or a failed download, since it moves the keg before either can happen.
  class Recovery
    # Mends the rack now, and again when this command ends.
    def self.watch(name)
      @watched ||= {}
      @watched[name] ||= new(name).tap do |recovery|
        recovery.mend
        brew = Process.pid
        at_exit { recovery.mend if Process.pid == brew }
      end
    end

    def initialize(name)
      @name = name
      # A keg that was moved aside has lost its links, so whether it had any is no longer known.
      @link = (HOMEBREW_LINKED_KEGS/name).symlink? || (kegs.none?(&:usable?) && !name.include?("@"))
      @linked_inode = (HOMEBREW_LINKED_KEGS/name).stat.ino if (HOMEBREW_LINKED_KEGS/name).directory?
    end

    def mend
      return relink if kegs.all?(&:usable?)

      lock = FormulaLock.new(@name)
      lock.lock
      kegs.reject(&:whole?).each { |half_made| FileUtils.rm_rf(half_made.path) }
      restore(kegs.first) if kegs.any? && kegs.none?(&:usable?)
      lock.unlock
    rescue OperationInProgressError
      # Another `brew` is at work on these kegs, and this one is about to be told so.
      nil
    rescue SystemCallError, ::Keg::LinkError => e
      Kernel.warn "Warning: the earlier keg of #{@name} could not be put back: #{e.message}"
    end

    private

    def kegs
      Keg.in_rack(HOMEBREW_CELLAR, @name)
    end

    # After a failed build, Homebrew 4.6 puts the keg back itself, but not its links.
    def relink
      keg = kegs.find { |each| File.stat(each.path).ino == @linked_inode }
      ::Keg.new(Pathname.new(keg.path)).link if keg && !(HOMEBREW_LINKED_KEGS/@name).directory?
    end

    def restore(moved)
      home = HOMEBREW_CELLAR/@name/moved.version
      FileUtils.rm_rf(home)
      File.rename(moved.path, home)
      @link ? ::Keg.new(home).link : ::Keg.new(home).optlink
    end
  end
end
