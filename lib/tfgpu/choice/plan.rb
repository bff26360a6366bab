# frozen_string_literal: true

require_relative "notes"
require_relative "request"
require_relative "settings"
require_relative "table"

module TFGPU
  # The stack chosen for a request. tfgpu_cli/choice/plan.py is this file's twin.
  class Plan
    FORMAT = 1

    # Returns the plan that `to_record` wrote, with today's table.
    def self.from_record(table, record)
      id = record["stack"]
      stack = table.stack(id)
      raise Error, "The tap no longer has the stack #{id}. Run the command again." unless stack

      request = request_in(record)
      stack = stack.forward_to(request.capabilities) if request.forward_compatible
      new(table, stack, request)
    end

    def self.request_in(record)
      Request.new(**record["request"].transform_keys(&:to_sym).slice(*Request.members))
    end

    attr_reader :table, :stack, :request

    def initialize(table, stack, request)
      @table = table
      @stack = stack
      @request = request
    end

    def capabilities
      request.capabilities
    end

    def gpu?
      !capabilities.empty?
    end

    def source?
      !stack.build.nil?
    end

    def title
      stack.title_for(capabilities, request.edition)
    end

    def adapted?
      cells("adapted").any?
    end

    # Whether it serves one of the cards only because the user has accepted that.
    def forward_compatible?
      cells("forward_compatible").any?
    end

    # Tells a user who has not asked for a forward-compatible plan how to, and at what risk.
    def condition
      about_forward_compatibility(:on_request)
    end

    # The release whose kernels and compiled libraries do the work.
    def runtime
      stack.runtime || stack.tensorflow
    end

    # The keg's name in Homebrew's Cellar.
    def keg_version
      return stack.tensorflow if stack.revision.zero?

      "#{stack.tensorflow}_#{stack.revision}"
    end

    def lock_path
      File.join(ROOT, "matrix/locks/#{stack.id}.json")
    end

    def lock
      @lock ||= JSON.parse(Text.read(lock_path))
    end

    # Returns what this plan installs of the lock's "conda", "pip", "runtime" or "toolchain".
    def packages(section)
      lock.fetch(section, []).select { |package| installs?(section, package["name"]) }
    end

    # Maps each archive's role to its {"url", "sha256"}.
    def archives
      stack.archives.select { |role, _| installs?("archives", role) }
    end

    def download
      stack.downloads.fetch(request.edition)
    end

    def oldest_driver
      stack.oldest_driver(capabilities)
    end

    # Returns the weakest level of evidence among the cards.
    def evidence
      cells("evidence").values.min_by { |level| table["levels"].index(level) } || stack.evidence
    end

    def notes
      Notes.new(self).to_a
    end

    def warnings
      warnings = cells("warning").map do |card, text|
        TFGPU.say(:warning, stack: title, card: card, warning: text)
      end
      failure = stack.virtual[request.virtual]
      warnings << TFGPU.say(:virtual_warning, stack: title, failure: failure) if failure
      warnings << about_forward_compatibility(:forward_compatible) if forward_compatible?
      warnings << stack.caution if stack.caution
      warnings
    end

    # Whether its stack is reported to fail on these cards, or on this kind of machine.
    def reported_to_fail?
      stack.virtual.key?(request.virtual) || cells("warning").any?
    end

    # Returns the command that installs this plan.
    def command
      name = request.formula
      name += "@#{stack.release.series}" if request.release || request.major
      [*stated_variables, "brew install #{table["tap"]}/#{name}", *flags].join(" ")
    end

    # Returns the plan as `plan --json` prints it, less what the search adds.
    def facts
      facts = {
        "stack"         => stack.id,
        "title"         => title,
        "tensorflow"    => stack.tensorflow,
        "runtime"       => runtime,
        "route"         => stack.route,
        "os"            => stack.os,
        "adapted"       => adapted?,
        "cuda"          => (stack.cuda if gpu?),
        "cudnn"         => (stack.cudnn if gpu?),
        "python"        => stack.python,
        "capabilities"  => capabilities,
        "evidence"      => evidence,
        "oldest_driver" => oldest_driver,
        "download"      => download,
        "warnings"      => warnings,
        "notes"         => notes,
        "command"       => command,
      }
      facts["forward_compatible"] = forward_compatible?
      facts.merge!(Settings.new(self).to_h) if source?
      facts
    end

    # Returns the content of the keg's plan file.
    # That is enough to choose again, and to describe the keg without the table.
    def to_record
      stored_request = request.to_h.transform_keys(&:to_s)
      stored_request.delete("major")
      {
        "format"        => FORMAT,
        "formula"       => request.name,
        "request"       => stored_request,
        "driver"        => request.driver,
        "revision"      => stack.revision,
        "evidence_note" => stack.evidence_note,
        "from_ptx"      => cells("from_ptx").any?,
      }.merge(facts)
    end

    # Maps each of the request's cards to one member of its verdict, where that is set.
    def cells(part)
      stack.cells(capabilities, part)
    end

    private

    def about_forward_compatibility(key)
      cards = cells("forward_compatible").keys.join(" and ")
      TFGPU.say(key, tensorflow: stack.tensorflow, cudnn: stack.cudnn, cards: cards)
    end

    def stated_variables
      variables = []
      driver = request.driver if request.stated?(:driver)
      variables << "HOMEBREW_TFGPU_DRIVER=#{driver}" if driver
      virtual = request.virtual || "none"
      variables << "HOMEBREW_TFGPU_VIRTUAL=#{virtual}" if request.stated?(:virtual)
      variables << "HOMEBREW_TFGPU_FORWARD_COMPATIBLE=1" if forward_compatible?
      variables
    end

    def flags
      flags = gpu? ? ["--with-cc=#{capabilities.join(",")}"] : ["--without-cuda"]
      flags << "--with-cuda=#{stack.cuda}" if request.cuda
      flags << "--with-cudnn=#{stack.cudnn}" if request.cudnn
      flags << "--build-from-source" if source?
      flags
    end

    def installs?(section, name)
      names = stack.packages.dig(request.edition, section)
      names.nil? || names.include?(name)
    end
  end
end
