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

    attr_reader :plan, :user_inputs, :prefix, :opt_prefix, :buildpath, :logs, :cache_root, :system, :route

    # `system` and `route` come from Installers.
    # `clients` and `archives` map a name to a file. `heading` is called with the name of each step.
    def initialize(state, system:, route:, prefix:, opt_prefix:, buildpath:, logs:, cache:, clients:, archives:,
                   heading:)
      @plan = state.plan
      @user_inputs = state.user_inputs
      @compile = state.compile?
      @prefix, @opt_prefix, @buildpath, @logs = [prefix, opt_prefix, buildpath, logs].map(&:to_s)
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

    # Homebrew has then moved the old keg aside.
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

    # `brew cleanup` reclaims a folder of its cache only if the name holds "--".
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

    # The plan is written first, so that the same command can restore an install that is killed.
    def fill_keg(&block)
      keg = Keg.new(plan.request.name, prefix)
      keg.write(plan.to_record.merge("libraries" => []))
      keg.write(plan.to_record.merge("libraries" => workspace.hold(&block)))
    rescue Errno::ENOSPC, Errno::EDQUOT => e
      raise Error, "The disk is full (#{e.message}). Make room, and run the same command again."
    end

    def new_log(name)
      File.join(folder(logs), format("%<count>02d.%<name>s.log", count: @count += 1, name: name))
    end

    # Runs a program, with no shell and no input, and returns what it printed. `name` is what messages call it.
    # The block is given the running Subprocess every second, and may raise to stop it.
    def run(*argv, env: {}, chdir: buildpath, name: File.basename(argv.first.to_s), log: nil)
      log ||= new_log(name)
      child = start(argv, name, env: env, chdir: chdir, out: log)
      (yield child if block_given?) until child.wait(1)
      output = Text.read(log)
      return output if child.wait.success?

      raise Failed.new("#{name} failed:\n#{output.lines.last(TAIL_LINES).join.chomp}\nIts log is #{log}", output)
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
