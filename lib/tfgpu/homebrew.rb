# frozen_string_literal: true

require_relative "choice/caveats"
require_relative "homebrew/declarations"

module TFGPU
  autoload :Julia, File.expand_path("homebrew/julia", __dir__)
  autoload :LibraryKeg, File.expand_path("install/library_keg", __dir__)
  autoload :PythonKeg, File.expand_path("install/python_keg", __dir__)
  autoload :Verification, File.expand_path("keg/verification", __dir__)

  # What a formula of this tap includes.
  # With homebrew/, it is all the code that touches Homebrew's classes. The formulae in installed
  # kegs load it too, so its names have to stay.
  module Stacks
    def self.included(formula)
      formula.extend(Declarations)
    end

    private

    def state
      self.class.state
    end

    # Returns what an installer needs to fill the keg.
    def job
      unless state.handed_over?
        raise Error, "#{name} chooses its stack in a requirement, which Homebrew skipped. " \
                     "Run `brew install #{full_name}` with the formula's name, " \
                     "and without --ignore-dependencies."
      end

      Session.end_with_parent
      Overrides.in_build_process
      folders = { prefix: prefix, opt_prefix: opt_prefix, buildpath: buildpath, logs: logs,
                  cache: HOMEBREW_CACHE }
      archives = resources.to_h { |resource| [resource.name, verified_download(resource)] }
      Installers.job(state, clients: build_programs, heading: method(:print_heading),
                            archives: archives, **folders)
    end

    # Maps each build dependency's name to its program.
    def build_programs
      deps.select(&:build?).to_h { |dep| [dep.name, (dep.to_formula.opt_bin/dep.name).to_s] }
    end

    def print_heading(text)
      if state.piped?
        puts "==> #{text}"
      else
        ohai text
      end
    end

    def verified_download(resource)
      resource.fetch unless resource.cached_download.exist?
      resource.verify_download_integrity(resource.cached_download)
      resource.cached_download
    end

    # Returns the installed keg's plan file, or what it will hold. It is nil before there is a plan.
    def record
      return state.plan&.to_record if state.active? || state.keg.nil?

      state.keg.plan
    rescue Error
      nil
    end

    def stack_caveats(usage)
      return Caveats.for_keg(self.class.table, record, usage) if record

      Caveats.before_install(self.class.table, self.class.own_stacks, usage)
    end

    def julia_caveats(julia)
      release = record&.fetch("tensorflow") || version.to_s
      library = opt_lib/"libtensorflow.so"
      julia.caveats(release, os: Session.machine.os, tap: self.class.table["tap"], library: library)
    end

    def run_placement_probe
      Verification.new(Keg.new(name, prefix.realpath.to_s), machine: Session.machine)
    end
  end
end
