# frozen_string_literal: true

module TFGPU
  # Finds out what a build will be able to read.
  # Which parts of the home folder are hidden depends on Homebrew's version and on where its cache
  # is, so its own sandbox is asked.
  module SandboxView
    # The exit code of OPEN for a file that it cannot open.
    HIDDEN = 77
    OPEN = "(exec < \"$1\") 2> /dev/null || exit #{HIDDEN}"

    # If Homebrew's sandbox cannot be asked, the build finds out.
    def self.hides?(path)
      require "sandbox"
      return false unless ::Sandbox.available? && ::Sandbox.method_defined?(:deny_read_home)

      ::Sandbox.new.tap(&:deny_read_home).run("/bin/sh", "-c", OPEN, "sh", path)
      false
    rescue StandardError, LoadError => e
      status = e.status if e.respond_to?(:status)
      status.respond_to?(:exitstatus) && status.exitstatus == HIDDEN
    end
  end
end
