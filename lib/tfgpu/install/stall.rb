# frozen_string_literal: true

require_relative "../support/errors"

module TFGPU
  # Ends micromamba when its download has stalled. It has no setting for that, and there is no
  # Python yet to watch it.
  class Stall
    SECONDS = 40
    LEAST_BYTES = 4096

    def initialize
      @bytes = 0
      @quiet_seconds = 0
    end

    # To be called once a second.
    def check(child)
      bytes = bytes_moved(child.pid)
      if bytes >= @bytes + LEAST_BYTES || !online?(child.pid)
        @bytes = bytes
        @quiet_seconds = 0
      else
        @quiet_seconds += 1
      end
      return if @quiet_seconds < SECONDS

      raise Error, "A download stalled: nothing came from the conda channel for #{SECONDS} " \
                   "seconds. Check the network, and run the same command again."
    rescue SystemCallError
      nil
    end

    private

    def bytes_moved(pid)
      File.read("/proc/#{pid}/io").scan(/^[rw]char: (\d+)/).flatten.sum(&:to_i)
    end

    # With no socket, the program is at other work or waits for its cache's lock.
    def online?(pid)
      Dir.glob("/proc/#{pid}/fd/*").any? { |link| File.readlink(link).start_with?("socket:") }
    end
  end
end
