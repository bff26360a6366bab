# frozen_string_literal: true

require "digest"
require_relative "exit_checks"
require_relative "overrides"
require_relative "plan_requirement"
require_relative "session"
require_relative "stack_lines"

module TFGPU
  autoload :ArchiveStrategy, File.expand_path("archive_strategy", __dir__)

  # The class methods in which a rendered formula is written.
  # They run while it loads, and change nothing on disk.
  module Declarations
    attr_reader :state, :table, :own_stacks

    def stack(id, **versions)
      stack_lines.versions[id] = versions.transform_values(&:to_s)
    end

    def recipe(name, url:, sha256:, **build)
      source = { "url" => url, "sha256" => sha256 }
      stack_lines.recipes[name] = [source, build.transform_keys(&:to_s)]
    end

    # Declares `url`, `version`, the resources and the dependencies of the stack to be installed.
    def choose_stack(name)
      @table = stack_lines.table_for(name.partition("@").first)
      @own_stacks = stack_lines.versions.keys.map { |id| table.stack_or_successor(id) }.compact
      @state = Session.state(table, name, &stack_lines.method(:objections))
      if state.plan
        declare_plan(state.plan)
      else
        declare_no_plan
      end
      version_scheme state.version_scheme if state.version_scheme.positive?
      declare_dependencies
      # The cleaner would delete each package's RECORD, and change modes in the clients' caches
      # through hard links.
      skip_clean "libexec"
      Overrides.on_formula(self, state)
      ExitChecks.register(state)
    end

    private

    def stack_lines
      @stack_lines ||= StackLines.new(Table.default)
    end

    def declare_plan(plan)
      archives = state.user_inputs&.archives || plan.archives
      if archives["source"]
        declare_url(archives["source"])
      else
        declare_file(plan.lock_path)
      end
      version plan.stack.tensorflow
      revision plan.stack.revision
      archives.each { |role, archive| declare_resource(role, archive) if role != "source" }
    end

    def declare_dependencies
      depends_on PlanRequirement.for(state)
      build_dependencies = Installers.system(Session.machine.os)::BUILD_DEPENDENCIES
      build_dependencies.each { |dependency| depends_on dependency => :build }
    end

    def declare_resource(role, archive)
      location = archive["url"] || Paths.url(archive["path"])
      specs = download_specs(location, archive["sha256"])
      resource role do
        url location, **specs
        version archive["sha256"][0, 12]
        sha256 archive["sha256"]
      end
    end

    # Declares a file and a version only so that the formula loads.
    def declare_no_plan
      declare_file File.join(ROOT, "lib/data/verdicts.json")
      if state.refusal && state.named?
        # No keg has this version, so Homebrew goes on to the requirement, which prints the refusal.
        version "0"
      elsif state.keg
        keg_release, keg_revision = state.keg.version.split("_")
        version keg_release
        revision keg_revision.to_i
      else
        version first_choice.tensorflow
        revision first_choice.revision
      end
    end

    def first_choice
      for_this_system = own_stacks.find { |stack| stack.os == Session.machine.os }
      for_this_system || own_stacks.first || table.stacks.first
    end

    # The checksum in the URL keeps Homebrew from taking an older copy from its cache.
    def declare_file(path)
      checksum = Digest::SHA256.file(path).hexdigest
      declare_url("url" => "#{Paths.url(path)}?#{checksum}", "sha256" => checksum)
    end

    def declare_url(archive)
      url archive["url"], **download_specs(archive["url"], archive["sha256"])
      sha256 archive["sha256"]
    end

    def download_specs(location, checksum)
      return {} unless location.start_with?("http")

      { using: ArchiveStrategy, expected: checksum }
    end
  end
end
