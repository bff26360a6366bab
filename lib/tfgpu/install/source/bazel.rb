# frozen_string_literal: true

require "shellwords"
require_relative "bazel_log"
require_relative "watchdog"

module TFGPU
  module Source
    # The release's Bazel, with no server, and with its state where a later build finds it.
    class Bazel
      TEN_YEARS = 10 * 365 * 24 * 3600

      # `key` names the plan. Old Bazels do not notice a change of variables, so another plan
      # starts afresh.
      def initialize(job, toolchain, key)
        @job = job
        @toolchain = toolchain
        @key = key
      end

      # Puts `bazel` into `folder`, for configure to find too.
      def install(folder)
        @state = @job.workspace.once("bazel", @key) { |path| FileUtils.mkdir_p(path) }
        @launcher = File.join(folder, "bazel")
        File.write(@launcher, launcher_script(program))
        File.chmod(0o755, @launcher)
      end

      # The file that holds the variables with which configure ran `bazel fetch`.
      def environment_file
        File.join(@job.scratch("configure"), "environment")
      end

      # The folder of the repositories that Bazel has downloaded.
      def dependencies
        File.join(output_base, "external")
      end

      # Adds our flags to the tree's bazelrc. On the command line they would overrule the user's.
      def write_bazelrc(jobs:, cpu:)
        lines = ["build --jobs=#{jobs} --verbose_failures --curses=no --color=no"]
        if @job.plan.stack.build["needs"]["caches"]
          lines << "build --disk_cache=#{@job.cache("bazel-disk")}"
          lines << "build --repository_cache=#{@job.cache("bazel-downloads")}"
        end
        # -march=native reads the same everywhere, so a shared cache would hand out another
        # processor's code.
        lines << "build --action_env=TFGPU_CPU=#{cpu}" if cpu
        users_bazelrc = @job.user_inputs.path("bazelrc")
        lines << "import #{users_bazelrc}" if users_bazelrc
        File.write(File.join(@job.buildpath, ".bazelrc"), "\n#{lines.join("\n")}\n", mode: "a")
      end

      # Runs `bazel build` and shows its progress. Raises with the first error if it fails.
      def build(*arguments, env:)
        log = BazelLog.new(@job.new_log("bazel"))
        command = [@launcher, "build", *arguments]
        watchdog = Watchdog.new(@job.prefix)
        status = watchdog.run(env, command, chdir: @job.buildpath, log: log.path) do
          progress = log.progress
          puts progress if progress
          $stdout.flush
        end
        raise Error, log.failure(status) unless status.success?
      end

      private

      # Where configure is a shell script, it runs `bazel clean`, which would lose a stopped build's
      # work. It writes no record of its choices either, so they are taken from the environment of
      # its `bazel fetch`.
      def launcher_script(real_bazel)
        startup_flags = [
          "--batch", "--output_user_root=#{user_root(real_bazel)}", "--output_base=#{output_base}"
        ]
        <<~SH
          #!/bin/sh
          case "$1" in
            --version) exec #{real_bazel.shellescape} --version ;;
            clean) exit 0 ;;
            fetch) env | grep -E '^(TF|GCC|CUDA|CUDNN)_' > #{environment_file.shellescape} ;;
          esac
          exec #{real_bazel.shellescape} #{startup_flags.shelljoin} "$@"
        SH
      end

      def output_base
        File.join(@state, "output")
      end

      # Returns the folder that Bazel unpacks its helpers into. conda-forge's helpers find their
      # libraries only from share/bazel, where they come unpacked.
      def user_root(real_bazel)
        unpacked = File.expand_path("../../share/bazel", real_bazel)
        return @state unless File.directory?(unpacked)

        paths = Dir.glob("install/**/*", base: unpacked).map { |name| File.join(unpacked, name) }
        # Bazel calls its helpers corrupt unless they are dated some ten years ahead.
        FileUtils.touch(paths.select { |path| File.file?(path) }, mtime: Time.now + TEN_YEARS)
        unpacked
      end

      # Returns the path of the real Bazel, from the toolchain or from its own download.
      def program
        download = @job.archive("bazel")
        return @toolchain.bazel unless download

        pinned = @job.plan.archives["bazel"]
        prefix = @job.workspace.once("bazel-program", pinned) do |path|
          FileUtils.mkdir_p(File.join(path, "bin"))
          # An old release's download is an installer; a later one's is the program itself.
          if pinned["url"].end_with?(".sh")
            run_installer(download, path)
          else
            FileUtils.install(download, File.join(path, "bin/bazel"), mode: 0o755)
          end
        end
        File.join(prefix, "bin/bazel")
      end

      def run_installer(script, prefix)
        path = [*@toolchain.folders, *Paths::SYSTEM].join(":")
        env = @toolchain.environment.merge("PATH" => path)
        @job.run("bash", script, "--prefix=#{prefix}", env: env, name: "bazel-installer")
      end
    end
  end
end
