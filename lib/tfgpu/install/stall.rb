# frozen_string_literal: true

require_relative "../support/errors"

module TFGPU
  # Ends a package client whose download has stalled. Neither has a setting for that: each waits four times over.
  class Stall
    SECONDS = 40
    LEAST_BYTES = 4096
    # Of processor time, in the kernel's hundredths of a second.
    LEAST_TICKS = 20

    # A client that `idles` while it waits, as uv does, is also at work while it uses the processor: linking files on
    # a slow disk moves no bytes.
    def initialize(source, idles:)
      @source = source
      @idles = idles
      @bytes = @ticks = @quiet = 0
    end

    # To be called once a second. With no socket, the program is at other work or waits for its cache's lock.
    def check(child)
      process = "/proc/#{child.pid}"
      bytes = File.read("#{process}/io").scan(/^[rw]char: (\d+)/).flatten.sum(&:to_i)
      ticks = @idles ? File.binread("#{process}/stat").rpartition(")").last.split[11, 2].sum(&:to_i) : 0
      online = Dir.glob("#{process}/fd/*").any? { |fd| File.readlink(fd).start_with?("socket:") }
      waiting = online && bytes < @bytes + LEAST_BYTES && ticks < @ticks + LEAST_TICKS
      @bytes, @ticks, @quiet = waiting ? [@bytes, @ticks, @quiet + 1] : [bytes, ticks, 0]
      return if @quiet < SECONDS

      raise Error, "A download stalled: nothing came from #{@source} for #{SECONDS} seconds. " \
                   "Check the network, and run the same command again."
    rescue SystemCallError
      nil
    end
  end
end
