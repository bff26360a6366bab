# frozen_string_literal: true

require_relative "bazel"
require_relative "configure"
require_relative "kernels"
require_relative "product"
require_relative "store"

module TFGPU
  module Source
    # Configures the unpacked source tree, runs Bazel, and returns what it made.
    class Build
      # All that a build sees of Homebrew's environment.
      INHERITED = /\A(HOME|USER|LOGNAME|TMPDIR|LANG|(https?|ftp|all|no)_proxy)\z/i.freeze

      # `nvidia` has the toolkit and cuDNN as folders; `python` has the lock's packages.
      def initialize(job, nvidia, python)
        @job = job
        @plan = job.plan
        @given_python = python
        @store = Store.new(@plan, job.user_inputs, job.cache_root)
        @toolchain = job.system.toolchain(job, nvidia)
        @bazel = Bazel.new(job, @toolchain, @store.key)
        @patches = Patches.new(@plan)
      end

      # Returns the wheel or, for libtensorflow, a tar archive of lib/ and include/.
      def result
        finished = @store.result
        if finished
          @job.step "Using the finished build in #{File.dirname(finished)}"
          return finished
        end
        unless @job.compile?
          raise Error, "A compile starts only if you ask for it. " \
                       "To go ahead:\n  #{@plan.command}"
        end

        prepare
        configure
        compile
        product = Product.new(@job, settings).make(python, environment)
        Kernels.new(@job, @toolchain.cuobjdump).require_in(product.contents) if @plan.gpu?
        @store.keep(product.file)
      end

      # Installs the toolchain and tries it.
      def prepare
        @job.user_inputs.require_visible
        @toolchain.install
        @bazel.install(bin)
        cuda = @toolchain.paths["cuda"]
        @patches.apply("cuda", cuda, settings) if cuda && !@job.user_inputs.folder("cuda")
        @toolchain.check(environment)
      end

      def configure
        @patches.apply("source", @job.buildpath, settings)
        Configure.new(@job, settings).run(environment)
      end

      # Downloads and analysis come first, so that they fail first.
      def compile
        gb_per_job = @plan.stack.build["needs"]["job_memory_gb"]
        jobs = @job.user_inputs.jobs || Resources.new.jobs(gb_per_job)
        @bazel.write_bazelrc(jobs: jobs, cpu: @store.cpu)
        arguments = [*settings.flags, *settings.targets]

        @job.step "Fetching what Bazel needs"
        @bazel.build("--nobuild", *arguments, env: environment)
        @patches.apply("dependencies", @bazel.dependencies, settings)

        @job.step "bazel build #{arguments.join(" ")}"
        puts "#{jobs} #{(jobs == 1) ? "job" : "jobs"} at a time. #{TFGPU.say(:hours)}",
             "If it is stopped, the same command goes on from where it was."
        @bazel.build(*arguments, env: environment)
      end

      private

      def bin
        @job.workspace.folder("bin")
      end

      # The lock's Python, by a path that is the same in every build, so that Bazel's earlier work
      # still counts.
      def python
        @python ||= begin
          link = File.join(File.dirname(bin), "python")
          FileUtils.rm_f(link)
          File.symlink(File.dirname(File.dirname(@given_python)), link)
          File.join(link, "bin", File.basename(@given_python))
        end
      end

      def settings
        @settings ||= begin
          placeholders = @toolchain.paths.merge(
            "python"    => python,
            "opt_flags" => @job.user_inputs.opt_flags,
            "targets"   => Settings.new(@plan).targets.join(" "),
            "out"       => @job.scratch("out"),
            "bazel_env" => @bazel.environment_file,
          )
          Settings.new(@plan, placeholders)
        end
      end

      # Configure's variables stay set for Bazel: the oldest releases write no bazelrc, and Bazel
      # reads them itself.
      def environment
        @environment ||= begin
          removed = ENV.keys.grep_v(INHERITED).to_h { |name| [name, nil] }
          # TensorFlow's wrapper of nvcc runs `python`.
          path = [bin, File.dirname(python), *@toolchain.folders, *Paths::SYSTEM]
          own = { "PATH" => path.join(":"), "PYTHONNOUSERSITE" => "1" }
          removed.merge(@toolchain.environment, settings.configure, own)
        end
      end
    end
  end
end
