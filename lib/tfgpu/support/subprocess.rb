# frozen_string_literal: true

require_relative "text"

module TFGPU
  # The one way to start a program.
  # No shell is involved, and the program may hang, flood its output or not exist.
  class Subprocess
    MAX_BYTES = 16 * 1024 * 1024

    # `status` is a Process::Status, or nil after a time-out or when the program could not start.
    Result = Struct.new(:stdout, :stderr, :status, :timed_out?) do
      def success?
        status&.success? == true
      end
    end

    # Runs it to its end, or for `timeout` seconds. Each stream keeps its first MAX_BYTES.
    def self.capture(argv, timeout:, env: {})
      stdout, stdout_writer = IO.pipe
      stderr, stderr_writer = IO.pipe
      child = new(argv, env: env, out: stdout_writer, err: stderr_writer, group: true)
      stdout_writer.close
      stderr_writer.close
      deadline = now + timeout
      output = drain([stdout, stderr], child, deadline)
      status = child.wait([deadline - now, 0].max)
      Result.new(*output, status, status.nil?)
    rescue SystemCallError => e
      Result.new("", Text.of(e.message), nil, false)
    ensure
      child&.stop
      [stdout, stdout_writer, stderr, stderr_writer].compact.each(&:close)
    end

    # Reads the pipes to their end or the deadline, and returns the text of each.
    # It stops at the program's exit too, since a daemon that it started may hold the pipes open.
    def self.drain(readers, child, deadline)
      output = readers.to_h { |reader| [reader, "".b] }
      until readers.empty? || now >= deadline
        ended = child.wait(0)
        ready, = IO.select(readers, nil, nil, ended ? 0 : 0.05)
        break if ended && !ready

        finished, readable = ready.to_a.partition(&:eof?)
        readers -= finished
        readable.each do |pipe|
          output[pipe] << pipe.readpartial(65_536)
          output[pipe].slice!(MAX_BYTES..-1)
        end
      end
      output.values.map { |bytes| Text.of(bytes) }
    end

    def self.now
      Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end

    attr_reader :pid

    # Starts it, or raises SystemCallError. A stream is an IO or a file's name.
    # With `group` it leads a process group: `stop` then ends its children too, and Ctrl-C does not
    # reach it.
    def initialize(argv, env: {}, chdir: ".", input: File::NULL, out: File::NULL,
                   err: [:child, :out], group: false)
      program, *arguments = argv.map(&:to_s)
      options = { in: input, out: out, err: err, pgroup: group }
      options[:chdir] = chdir.to_s if chdir != "."
      @group = group
      # With the name given twice, Ruby never hands it to a shell.
      @pid = Process.spawn(env, [program, program], *arguments, options)
      @waiter = Process.detach(pid)
    end

    # Returns its Process::Status, or nil if it still runs after so many seconds.
    def wait(seconds = nil)
      @waiter.join(seconds)&.value
    end

    # Kills it. A process stuck in the driver ignores even SIGKILL, so this does not wait long.
    def stop
      return unless @waiter.alive?

      Process.kill("KILL", @group ? -pid : pid)
      wait(1)
    rescue Errno::ESRCH, Errno::EPERM
      nil
    end
  end
end
