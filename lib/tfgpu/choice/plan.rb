# frozen_string_literal: true

require_relative "request"
require_relative "settings"
require_relative "spelling"

module TFGPU
  # The stack chosen for a request. generator/tfgpu/judging/plan.py is this file's twin.
  class Plan
    FORMAT = 1

    # The plan that `to_record` wrote, with today's table.
    def self.from_record(table, record)
      stack = table.stack(record["stack"])
      raise Error, "The tap no longer has the stack #{record["stack"]}. Run the command again." unless stack

      new(table, stack, request_in(record))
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
      return table.title(stack) if gpu?

      "TensorFlow #{stack.tensorflow} (CPU only, #{source? ? "built from source" : "official wheel"})"
    end

    # The keg's name in Homebrew's Cellar.
    def keg_version
      stack.revision.zero? ? stack.tensorflow : "#{stack.tensorflow}_#{stack.revision}"
    end

    def lock_path
      File.join(ROOT, "matrix/locks/#{stack.id}.json")
    end

    def lock
      @lock ||= JSON.parse(File.read(lock_path, encoding: "UTF-8"))
    end

    # The lock's "conda" or "pip" packages that this plan installs.
    def packages(client)
      lock[client].select { |package| gpu? || !package["name"].match?(/\A(nvidia-|cuda|cudnn)/) }
    end

    # Role => {"url", "sha256"}.
    def archives
      gpu? ? stack.archives : stack.archives.reject { |role, _| role.start_with?("cuda", "cudnn") }
    end

    def download
      stack.downloads.fetch(request.edition)
    end

    def oldest_driver
      capabilities.map { |card| stack.verdicts[card]["driver"] }.compact.max_by { |driver| Version[driver] }
    end

    def warnings
      reported = capabilities.to_h { |card| [card, stack.verdicts[card]["warning"]] }.compact
      [*reported.map { |card, text| table.say(:warning, stack: title, card: card, warning: text) }, *stack.caution]
    end

    def command
      name = request.release ? "#{request.formula}@#{stack.release.series}" : request.formula
      ["brew install #{table["tap"]}/#{name}",
       gpu? ? "--with-cc=#{capabilities.join(",")}" : "--without-cuda",
       ("--with-cuda=#{stack.cuda}" if request.cuda),
       ("--with-cudnn=#{stack.cudnn}" if request.cudnn),
       ("--build-from-source" if source?)].compact.join(" ")
    end

    def facts
      facts = {
        "stack" => stack.id, "tensorflow" => stack.tensorflow, "route" => stack.route, "os" => stack.os,
        "cuda" => (stack.cuda if gpu?), "cudnn" => (stack.cudnn if gpu?), "python" => stack.python,
        "capabilities" => capabilities, "evidence" => stack.evidence, "oldest_driver" => oldest_driver,
        "download" => download, "warnings" => warnings, "command" => command
      }
      source? ? facts.merge(Settings.new(self).to_h) : facts
    end

    # What the keg's plan file holds: enough to choose again, and to describe the keg without the table.
    def to_record
      { "format" => FORMAT, "formula" => request.name, "request" => request.to_h.transform_keys(&:to_s),
        "driver" => request.driver, "revision" => stack.revision, "title" => title,
        "evidence_note" => stack.evidence_note }.merge(facts)
    end
  end
end
