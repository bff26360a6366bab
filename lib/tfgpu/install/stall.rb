# frozen_string_literal: true

require_relative "../support/errors"

module TFGPU
  # Watches micromamba, which has no setting for this: it waits a minute for a silent server, four times over.
  class Stall
    SECONDS = 40
    LEAST_BYTES = 4096

    def initialize
      @bytes = 0
      @quiet = 0
    end

    # To be called once a second. With no socket, the program is at other work or waits for its cache's lock.
    def check(child)
      bytes = File.read("/proc/#{child.pid}/io").scan(/^[rw]char: (\d+)/).flatten.sum(&:to_i)
      online = Dir.glob("/proc/#{child.pid}/fd/*").any? { |fd| File.readlink(fd).start_with?("socket:") }
      @bytes, @quiet = (online && bytes < @bytes + LEAST_BYTES) ? [@bytes, @quiet + 1] : [bytes, 0]
      return if @quiet < SECONDS

      raise Error, "A download stalled: nothing came from the conda channel for #{SECONDS} seconds. " \
                   "Check the network, and run the same command again."
    rescue SystemCallError
      nil
    end
  end
end
