# frozen_string_literal: true

module TFGPU
  module Source
    # Runs a program for hours, and leaves neither it nor a half-made keg behind, even if this process is killed.
    class Watchdog
      POLL_SECONDS = 0.5
      # Its input ends when this process does, however that happens. Bazel stops its compilers on SIGTERM.
      SCRIPT = <<~SH
        trap '' HUP INT TERM
        read -r alive || { rm -rf "$2"; rmdir "${2%/*}"; }
        kill -TERM "-$1" || exit
        for second in 1 2 3 4 5 6 7 8 9 10; do kill -0 "-$1" || exit; sleep 1; done
        kill -KILL "-$1"
      SH

      def initialize(keg)
        @keg = keg
      end

      # Calls the block now and then, and returns the Process::Status.
      def run(env, argv, chdir:, log:, &block)
        reader, writer = IO.pipe
        pid = Process.spawn(env, [argv.first, argv.first], *argv.drop(1),
                            in: File::NULL, [:out, :err] => [log, "w"], chdir: chdir, pgroup: true)
        guard = Process.spawn("/bin/sh", "-c", SCRIPT, "watchdog", pid.to_s, @keg,
                              in: reader, [:out, :err] => File::NULL, chdir: "/", pgroup: true)
        wait(Process.detach(pid), &block)
      ensure
        # Homebrew removes the keg of a failed install itself, if it is still there to do so.
        writer.puts if guard && !@orphaned
        [reader, writer].each(&:close)
        Process.wait(guard) if guard
      end

      private

      def wait(waiter)
        parent = Process.ppid
        until waiter.join(POLL_SECONDS)
          @orphaned = Process.ppid != parent
          raise Interrupt if @orphaned

          yield
        end
        yield
        waiter.value
      end
    end
  end
end
