# frozen_string_literal: true

require_relative "conda_cache"
require_relative "download_settings"
require_relative "python_installer"
require_relative "stall"

module TFGPU
  # Installs a lock's packages: conda's with micromamba, and Python's through the installer.
  # Every download is checked against the lock's SHA-256.
  class Clients
    MIRROR = "Check your mirror or proxy"
    FULL = "The disk is full. Make room"
    # With less than this free, the disk is the cause. micromamba takes a failed write for a bad
    # download.
    LEAST_FREE_BYTES = 10_000_000
    # The first that matches the end of micromamba's output, or of pip's on a Mac.
    ADVICE = [
      [/No space left|quota exceeded|Failure writing output/i, FULL],
      [/hash mismatch|SHA-?256 doesn't/i,
       "A download does not match the lock's checksum. #{MIRROR}"],
      [/certificate/i,
       "A certificate is not trusted. Name your company's in HOMEBREW_TFGPU_CA_BUNDLE"],
      [/timeout|timed out|too slow/i, "A download stalled. Check the network"],
      [/partial file|connection reset/i, "A download was cut off. Check the network"],
      [/\b50[0-4]\b/, "The server is failing. Wait a while"],
      [/\b40[134]\b/, "The server refuses, or lacks, a file of the lock. #{MIRROR}"],
      [//, "If a download failed, check the network and any proxy"],
    ].freeze
    # With these, an unpacked package that has a changed file is unpacked again.
    CHECK_CACHE = ["--safety-checks", "enabled", "--extra-safety-checks"].freeze

    def initialize(job)
      @job = job
      @settings = DownloadSettings.new(job.user_inputs)
    end

    def conda(packages, prefix)
      options = ["--prefix", prefix, "--file", explicit_list(packages)]
      # No keg shares a toolchain's files, so nobody has edited those.
      options += CHECK_CACHE if (packages - @job.plan.lock["conda"]).empty?
      cache = CondaCache.new(@job.cache("conda"))
      cache.require_room(packages)
      advised { micromamba("create", "--yes", "--no-pyc", *options) }
      cache.note_fetched(packages)
    end

    # Into the environment of `python`.
    def pip(packages, python:)
      environment = File.dirname(File.dirname(python))
      PythonInstaller.new(@job, environment).install_packages(packages)
    end

    private

    # A lock holds no URL, so the channel's comes from the user, or from micromamba's own default.
    def explicit_list(packages)
      base = channel_url
      urls = packages.map { |package| "#{base}/#{package["file"]}##{package["sha256"]}\n" }
      list = File.join(@job.scratch("lists"), "explicit.txt")
      File.write(list, "@EXPLICIT\n#{urls.join}")
      list
    end

    def channel_url
      name = @settings.channel || "conda-forge"
      return name.chomp("/") if name.include?("://")

      defaults = JSON.parse(micromamba("config", "list", "--json", "--all", "channel_alias"))
      "#{defaults.fetch("channel_alias").chomp("/")}/#{name}"
    end

    def micromamba(*arguments)
      env = { "MAMBA_ROOT_PREFIX" => @job.cache("conda"),
              "MAMBA_SSL_VERIFY"  => @settings.certificates }
      stall = Stall.new
      @job.run(@job.client("micromamba"), *arguments, "--no-rc", env: env) do |child|
        stall.check(child)
      end
    end

    def advised
      yield
    rescue Job::Failed => e
      tail = e.output.lines.last(Job::TAIL_LINES).join
      _, advice = ADVICE.find { |pattern, _| tail.match?(pattern) }
      free = Paths.free_bytes(@job.cache_root)
      advice = FULL if free && free < LEAST_FREE_BYTES
      raise Error, "#{e.message}\n#{advice}, and run the same command again."
    end
  end
end
