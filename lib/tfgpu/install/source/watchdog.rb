# frozen_string_literal: true

require_relative "../../support/subprocess"

module TFGPU
  module Source
    # Runs a program for hours. Even if this process is killed, it leaves neither that program nor
    # a half-made keg behind.
    class Watchdog
      POLL_SECONDS = 0.5
      # Waits for a line from this process. If the pipe closes without one, this process was killed,
      # and the script removes the keg ($2). Either way it stops Bazel ($1), which ends its
      # compilers on SIGTERM.
      SCRIPT = <<~SH
        trap '' HUP INT TERM
        read -r alive || { rm -rf "$2"; rmdir "${2%/*}"; }
        kill -TERM "-$1" || exit
        for second in 1 2 3 4 5 6 7 8 9 10; do kill -0 "-$1" || exit; sleep 1; done
        kill -KILL "-$1"
      SH

      def initialize(keg)
        @keg = keg
        @parent = Process.ppid
      end

      # Calls the block now and then, and returns the Process::Status.
      def run(env, argv, chdir:, log:, &block)
        reader, writer = IO.pipe
        child = Subprocess.new(argv, env: env, chdir: chdir, out: log, group: true)
        guard = Subprocess.new(["/bin/sh", "-c", SCRIPT, "watchdog", child.pid, @keg],
                               input: reader, chdir: "/", group: true)
        wait(child, &block)
      ensure
        # Homebrew removes the keg of a failed install itself, if it is still there to do so.
        writer.puts if guard && homebrew_alive?
        [reader, writer].each(&:close)
        guard&.wait
      end

      private

      def homebrew_alive?
        Process.ppid == @parent
      end

      def wait(child)
        until child.wait(POLL_SECONDS)
          raise Interrupt unless homebrew_alive?

          yield
        end
        yield
        child.wait
      end
    end
  end
end
