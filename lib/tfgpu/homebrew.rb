# frozen_string_literal: true

require "digest"
require_relative "homebrew/formula_state"
require_relative "homebrew/plan_requirement"
require_relative "homebrew/self_contained"

module TFGPU
  autoload :ArchiveStrategy, File.expand_path("homebrew/archive_strategy", __dir__)
  autoload :Julia, File.expand_path("homebrew/julia", __dir__)
  autoload :LibraryKeg, File.expand_path("install/library_keg", __dir__)
  autoload :PythonKeg, File.expand_path("install/python_keg", __dir__)
  autoload :Verification, File.expand_path("doctor/verification", __dir__)

  # What a formula of this tap includes. With homebrew/, it is all the code that touches Homebrew's classes.
  module Stacks
    include SelfContained

    def self.included(formula)
      formula.extend(Declarations)
    end

    # One answer for a whole command, although Homebrew may load a formula again once its keg has changed.
    def self.decide(table, name)
      @states ||= {}
      @states[[name, machine.os]] ||= FormulaState.new(table, name, invocation: invocation, machine: machine,
                                                                cellar: HOMEBREW_CELLAR, cache: HOMEBREW_CACHE)
    end

    # `brew readall` loads formulae as other systems would.
    def self.machine
      macos = OS.mac?
      macos = Homebrew::SimulateSystem.simulating_or_running_on_macos? if defined?(Homebrew::SimulateSystem)
      @hosts ||= {}
      @hosts[macos] ||= Machine.new(os: macos ? "macos" : "linux")
    end

    def self.invocation
      @invocation ||= Invocation.new(command, ARGV) if File.basename($PROGRAM_NAME) == "brew.rb"
    end

    # Homebrew has taken the command's name out of ARGV. Before 2020 only the call stack tells it.
    def self.command
      return Homebrew.running_command_with_args.split[1] if Homebrew.respond_to?(:running_command_with_args)

      caller.join("\n").scan(%r{/Homebrew/cmd/([\w-]+)\.rb}).flatten.last
    end

    # The words that a rendered formula is written in. What it declares replaces the table's values.
    module Declarations
      attr_reader :state, :table, :own_stacks

      def stack(id, **versions)
        (@versions ||= {})[id] = versions
      end

      def recipe(name, url:, sha256:, **build)
        (@recipes ||= {})[name] = [{ "url" => url, "sha256" => sha256 }, build.transform_keys(&:to_s)]
      end

      # Declares `url`, `version`, the resources and the dependencies of the one stack that will be installed.
      def choose_stack(name)
        @table = Table.default.map_stacks { |row| edited(row, name.partition("@").first) }
        @own_stacks = @versions.keys.map { |id| table.stack(id) }.compact
        @state = Stacks.decide(table, name)
        state.plan ? declare_plan(state.plan) : declare_no_plan
        depends_on PlanRequirement.for(state)
        Ways.system(Stacks.machine.os)::BUILD_DEPENDENCIES.each { |client| depends_on client => :build }
        # The cleaner would delete each package's RECORD, and change modes in the clients' caches through hard links.
        skip_clean "libexec"
        include NotInstalled if state.refusal && state.named?
      end

      private

      def edited(row, family)
        row = row.with(**@versions.fetch(row.id, {}))
        source, build = @recipes[row.build["recipe"]] if @recipes && row.build
        return row unless build

        build = build.merge("targets" => { family => build["targets"] })
        row.with(archives: row.archives.merge("source" => source), build: row.build.merge(build))
      end

      def declare_plan(plan)
        archives = state.own_parts ? state.own_parts.archives : plan.archives
        archives["source"] ? declare_url(archives["source"]) : declare_file(plan.lock_path)
        version plan.stack.tensorflow
        revision plan.stack.revision
        archives.each do |role, archive|
          next if role == "source"

          address = archive["url"] || Paths.url(archive["path"])
          specs = download_specs(address)
          resource role do
            url address, **specs
            version archive["sha256"][0, 12]
            sha256 archive["sha256"]
          end
        end
      end

      def declare_no_plan
        declare_file File.join(ROOT, "lib/data/verdicts.json")
        return version "0" if state.refusal && state.named?

        newest = own_stacks.find { |row| row.os == Stacks.machine.os } || own_stacks.first
        number, rebuilt = state.keg ? state.keg.version.split("_") : [newest.tensorflow, newest.revision]
        version number
        revision rebuilt.to_i
      end

      # The checksum in the address keeps Homebrew from taking an older copy from its cache.
      def declare_file(path)
        checksum = Digest::SHA256.file(path).hexdigest
        declare_url("url" => "#{Paths.url(path)}?#{checksum}", "sha256" => checksum)
      end

      def declare_url(archive)
        url archive["url"], **download_specs(archive["url"])
        sha256 archive["sha256"]
      end

      def download_specs(address)
        address.start_with?("http") ? { using: ArchiveStrategy } : {}
      end
    end

    # Homebrew checks requirements only for a formula that it means to install. Without this, a refusal over an
    # installed keg would be lost behind "already installed" and exit 0.
    module NotInstalled
      def linked?
        false
      end

      def optlinked?
        false
      end

      def outdated?(*)
        true
      end
    end

    private

    def state
      self.class.state
    end

    def job
      unless state.handed_over?
        raise Error, "#{name} chooses its stack in a requirement, which Homebrew skipped. " \
                     "Run `brew install #{full_name}` with the formula's name, and without --ignore-dependencies."
      end

      SelfContained.in_build_process
      clients = deps.select(&:build?).to_h { |dep| [dep.name, (dep.to_formula.opt_bin/dep.name).to_s] }
      Ways.job(state, prefix: prefix, opt_prefix: opt_prefix, buildpath: buildpath, logs: logs,
                        cache: HOMEBREW_CACHE, clients: clients, heading: method(:ohai),
                        archives: resources.to_h { |each| [each.name, verified(each)] })
    end

    def verified(resource)
      resource.fetch unless resource.cached_download.exist?
      resource.verify_download_integrity(resource.cached_download)
      resource.cached_download
    end

    # The installed keg's plan file, or what it will hold; nil before there is a plan.
    def record
      return state.plan&.to_record if state.active? || state.keg.nil?

      state.keg.plan
    rescue Error
      nil
    end

    def stack_caveats(usage)
      return Notices.caveats(self.class.table, record, usage) if record

      Notices.prospectus(self.class.table, self.class.own_stacks, usage)
    end

    def julia_caveats(julia)
      release = record ? record["tensorflow"] : version.to_s
      julia.caveats(release, os: Stacks.machine.os, tap: self.class.table["tap"], library: opt_lib/"libtensorflow.so")
    end

    def run_placement_probe
      Verification.new(Keg.new(name, prefix.realpath.to_s), machine: Stacks.machine, sandboxed: true)
    end
  end
end
