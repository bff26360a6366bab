# frozen_string_literal: true

module TFGPU
  # Runs a program that may hang, flood its output or not exist.
  class Subprocess
    MAX_BYTES = 16 * 1024 * 1024
    POLL_SECONDS = 0.05

    # `status` is a Process::Status, or nil after a time-out or when the program could not start.
    Result = Struct.new(:stdout, :stderr, :status, :timed_out) do
      alias_method :timed_out?, :timed_out

      def success?
        !status.nil? && status.success? == true
      end
    end

    # No shell is involved. Each stream keeps its first MAX_BYTES.
    def self.capture(argv, timeout:, env: {})
      new(timeout).capture(argv.map(&:to_s), env)
    end

    # `child` is what Process.detach returned, or nil. It may have ended already.
    def self.stop(child)
      return unless child&.alive?

      Process.kill("KILL", child.pid)
      child.join(1)
    rescue Errno::ESRCH
      nil
    end

    def initialize(timeout)
      @deadline = now + timeout
    end

    def capture(argv, env)
      readers, writers = [IO.pipe, IO.pipe].transpose
      pid = Process.spawn(env, [argv.first, argv.first], *argv.drop(1),
                          in: File::NULL, out: writers.first, err: writers.last, pgroup: true)
      writers.each(&:close)
      watch(pid, readers)
    rescue SystemCallError => e
      Result.new("", utf8(e.message), nil, false)
    ensure
      [*readers, *writers].each(&:close)
    end

    private

    # A process stuck in the driver ignores even SIGKILL, so it is left to a thread rather than waited for.
    def watch(pid, readers)
      waiter = Process.detach(pid)
      output = drain(readers, waiter)
      status = waiter.join(seconds_left)&.value
      Result.new(*output.map { |bytes| utf8(bytes) }, status, status.nil?)
    ensure
      kill_group(pid) unless status
    end

    # Stops at the program's exit too, since a daemon that it started may hold the pipes open.
    def drain(readers, waiter)
      output = readers.to_h { |reader| [reader, "".b] }
      open = readers.dup
      until open.empty? || seconds_left.zero?
        running = waiter.alive?
        ready, = IO.select(open, nil, nil, running ? POLL_SECONDS : 0)
        break unless ready || running

        ready&.each do |reader|
          chunk = reader.read_nonblock(65_536, exception: false)
          open.delete(reader) if chunk.nil?
          output[reader] << chunk if chunk.is_a?(String) && output[reader].bytesize < MAX_BYTES
        end
      end
      output.values
    end

    def kill_group(pid)
      Process.kill("KILL", -pid)
    rescue Errno::ESRCH, Errno::EPERM
      nil
    end

    def utf8(bytes)
      bytes.byteslice(0, MAX_BYTES).force_encoding("UTF-8").scrub
    end

    def seconds_left
      [@deadline - now, 0].max
    end

    def now
      Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
