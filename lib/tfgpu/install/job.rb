# frozen_string_literal: true

require "fileutils"
require_relative "../keg/keg"
require_relative "workspace"
require_relative "../support/subprocess"

module TFGPU
  # One install, in plain paths: what the installers get in place of Homebrew's Formula.
  class Job
    # A program of the install failed. `output` is all that it printed.
    class Failed < Error
      attr_reader :output

      def initialize(message, output)
        super(message)
        @output = output
      end
    end

    TAIL_LINES = 15

    attr_reader :plan, :user_inputs, :prefix, :opt_prefix, :buildpath, :logs, :cache_root,
                :system, :route

    # `system` and `route` come from Installers. `clients` and `archives` map a name to a file.
    # `heading` is called with the name of each step.
    def initialize(state, system:, route:, prefix:, opt_prefix:, buildpath:, logs:, cache:,
                   clients:, archives:, heading:)
      @plan = state.plan
      @user_inputs = state.user_inputs
      @compile = state.compile?
      @prefix = prefix.to_s
      @opt_prefix = opt_prefix.to_s
      @buildpath = buildpath.to_s
      @logs = logs.to_s
      @cache_root = cache.to_s
      @clients = clients
      @archives = archives
      @heading = heading
      @count = 0
      @system = system
      @route = route.new(self)
    end

    # Whether the user gave --build-from-source.
    def compile?
      @compile
    end

    # Whether this is `brew reinstall`, which has moved the old keg aside.
    def reinstall?
      Dir.glob("*.reinstall", base: File.dirname(prefix)).any?
    end

    def libexec
      File.join(prefix, "libexec")
    end

    # The text of the stack's stack.json.
    def stack_description
      files = TFGPU.data("packages")["stacks"].fetch(plan.stack.id).fetch("files")
      files.fetch("tfgpu_stack/stack.json")
    end

    def client(name)
      @clients.fetch(name)
    end

    def archive(role)
      @archives[role]&.to_s
    end

    # A folder in Homebrew's cache. `brew cleanup` reclaims one only if its name holds "--".
    def cache(name)
      folder(File.join(cache_root, "tfgpu--#{name}"))
    end

    # A folder that is removed with the build's.
    def scratch(name)
      folder(File.join(buildpath, ".tfgpu", name))
    end

    def workspace
      @workspace ||= Workspace.new(File.realpath(route.workspace))
    end

    def step(name)
      @heading.call(name)
    end

    # Runs the block, which fills the keg and returns the CUDA libraries for the plan file. That
    # is also written beforehand, so that the same command can restore an install that is killed.
    def fill_keg(&block)
      keg = Keg.new(plan.request.name, prefix)
      keg.write(plan.to_record.merge("libraries" => []))
      keg.write(plan.to_record.merge("libraries" => workspace.hold(&block)))
    rescue Errno::ENOSPC, Errno::EDQUOT => e
      raise Error, "The disk is full (#{e.message}). Make room, and run the same command again."
    end

    def new_log(name)
      @count += 1
      File.join(folder(logs), format("%<count>02d.%<name>s.log", count: @count, name: name))
    end

    # Runs a program, with no shell and no input, and returns what it printed. `name` is what
    # messages call it. The block is given the running Subprocess every second, and may raise to
    # stop it.
    def run(*argv, env: {}, chdir: buildpath, name: File.basename(argv.first.to_s), log: nil,
            &watch)
      log ||= new_log(name)
      child = start(argv, name, env: env, chdir: chdir, out: log)
      watch&.call(child) until child.wait(1)
      output = Text.read(log)
      return output if child.wait.success?

      tail = output.lines.last(TAIL_LINES).join.chomp
      raise Failed.new("#{name} failed:\n#{tail}\nIts log is #{log}", output)
    ensure
      # micromamba can spin for ever on a SIGINT during a download.
      child&.stop
    end

    private

    def start(argv, name, **options)
      Subprocess.new(argv, **options)
    rescue SystemCallError => e
      raise Failed.new("#{name} could not be started: #{e.message}", "")
    end

    def folder(path)
      FileUtils.mkdir_p(path)
      path
    end
  end
end
