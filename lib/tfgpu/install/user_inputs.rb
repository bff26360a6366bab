# frozen_string_literal: true

require "digest"
require "fileutils"
require_relative "../choice/plan"
require_relative "../support/paths"
require_relative "user_inputs/checks"
require_relative "user_inputs/mirrors"

module TFGPU
  # What the user supplies in place of a download. Each such "part" is checked against the plan
  # before anything is fetched.
  class UserInputs
    VARIABLES = {
      "cuda"      => "HOMEBREW_TFGPU_CUDA_HOME",
      "cudnn"     => "HOMEBREW_TFGPU_CUDNN_ARCHIVE",
      "compiler"  => Source::HostCompiler::VARIABLE,
      "bazelrc"   => "HOMEBREW_TFGPU_BAZELRC",
      "ca_bundle" => "HOMEBREW_TFGPU_CA_BUNDLE",
      "opt_flags" => "HOMEBREW_TFGPU_OPT_FLAGS",
      "jobs"      => "HOMEBREW_TFGPU_JOBS",
    }.merge(Mirrors::VARIABLES).freeze
    # What is too large to copy to where the build's sandbox can read it.
    READ_IN_PLACE = %w[cuda cudnn compiler index].freeze
    NOT_PATHS = ["opt_flags", "jobs"].freeze

    def self.from_env(plan, env)
      parts = {}
      VARIABLES.each do |part, variable|
        text = Text.of(env[variable]).strip
        next if text.empty?

        # A mirror that is a URL needs nothing from here.
        text = Mirrors.folder(part, text) if Mirrors::VARIABLES.key?(part)
        parts[part] = describe(part, text, env) if text
      end
      new(plan, parts)
    end

    def self.describe(part, text, env)
      return { "value" => text } if NOT_PATHS.include?(part)

      # A compiler may be named as a command. HOMEBREW_PATH is the user's own PATH.
      if part == "compiler" && !text.include?("/")
        users_folders = env["HOMEBREW_PATH"].to_s.split(":").grep(%r{\A/})
        text = Paths.which(text, users_folders + Paths::SYSTEM) || text
      end
      { "path" => Paths.absolute(text) }
    end
    private_class_method :describe

    # Part => {"value"}, or {"path"} and, for a file whose content matters, "sha256".
    attr_reader :parts
    alias to_h parts

    def initialize(plan, parts)
      @plan = plan
      @unused = parts.keys.select { |part| unused_because(part) }
      @parts = parts.reject { |part, _| @unused.include?(part) }
    end

    def path(part)
      parts.dig(part, "path")
    end

    # Returns the part's path if that is a folder.
    def folder(part)
      path(part) if path(part) && File.directory?(path(part))
    end

    def opt_flags
      parts.dig("opt_flags", "value") || "-march=native"
    end

    def jobs
      parts.dig("jobs", "value")&.to_i
    end

    # Returns a sentence for each part that will not do.
    def problems
      parts.keys.map do |part|
        cause = problem(part)
        next unless cause

        "#{VARIABLES[part]} names #{given(part)}, which #{cause}. Correct it, or unset it."
      end.compact
    end

    def warnings
      @unused.map { |part| "#{VARIABLES[part]} is not used: #{unused_because(part)}." }
    end

    def notes
      parts.keys.map { |part| "From #{VARIABLES[part]}: #{given(part)}" }
    end

    # Returns all that can change what a compile makes. It is the same before and after `stage`.
    def fingerprint
      checksums = archives.transform_values { |archive| archive["sha256"] }
      [checksums, folder("cuda"), folder("cudnn"), path("compiler"), checksum("bazelrc"), opt_flags]
    end

    # Returns a sentence for each part that the build cannot read. The block is given a path, and
    # says whether Homebrew's sandbox hides it.
    def hidden
      hidden_parts = READ_IN_PLACE.select { |part| read_in_place?(part) && yield(path(part)) }
      hidden_parts.map do |part|
        "Homebrew's sandbox hides #{path(part)} (#{VARIABLES[part]}) from the build. Move or " \
          "copy it out of your home folder, to /var/tmp for example, and name it there."
      end
    end

    # Raises if a part is hidden from this process, which is the build's.
    def require_visible
      problems = hidden { |path| !can_open?(path) }
      raise Error, problems.join("\n") if problems.any?
    end

    # Returns the plan's archives, with the user's files in place of ours, and without those for
    # which the user has a folder. Homebrew copies a file into its cache, where a build can read it.
    def archives
      supplied = parts.slice("cuda", "cudnn")
      files = supplied.select { |part, _| checksum(part) }
      folders = supplied.keys - files.keys
      @plan.archives.reject { |role, _| folders.include?(role) }.merge(files)
    end

    # Copies the small parts into the cache, since the sandbox may hide the user's home folder.
    def stage(cache)
      cache = cache.to_s
      (parts.keys & ["ca_bundle", "bazelrc"]).each do |part|
        copy = File.join(cache, "tfgpu--#{part.tr("_", "-")}-#{checksum(part)[0, 16]}")
        FileUtils.mkdir_p(cache)
        # A bazelrc may hold a password.
        File.write(copy, File.binread(path(part)), mode: "wb", perm: 0o600)
        parts[part]["path"] = copy
      end
      return unless path("channel")

      parts["channel"]["path"] = Mirrors.stage_channel(path("channel"), @plan, cache)
    end

    private

    def problem(part)
      return "does not exist, or cannot be read" if path(part) && !File.readable?(path(part))
      return Mirrors.problem(part, path(part), @plan) if Mirrors::VARIABLES.key?(part)

      Checks.new(@plan, self).problem(part)
    end

    def read_in_place?(part)
      (part == "compiler") ? path(part) : folder(part)
    end

    # Inside the sandbox a hidden path still passes for readable.
    def can_open?(path)
      File.open(path) { true }
    rescue SystemCallError
      false
    end

    def given(part)
      path(part) || parts[part]["value"]
    end

    # Returns the checksum of a part that is a file, and stores it with the part.
    def checksum(part)
      file = path(part)
      return unless file

      parts[part]["sha256"] ||= Digest::SHA256.file(file).hexdigest if File.file?(file)
      parts[part]["sha256"]
    end

    # Returns why the plan has no use for a part, or nil if it has.
    def unused_because(part)
      case part
      when "ca_bundle", "index"
        nil
      when "channel"
        "this stack takes nothing from conda" if @plan.packages("conda").empty?
      when "cuda", "cudnn"
        "this stack brings its own CUDA libraries, or none" unless takes_nvidias_archives?
      else
        return "this plan compiles nothing" unless @plan.source?

        "this release compiles with a Clang that Bazel downloads" if part == "compiler" && hermetic?
      end
    end

    def takes_nvidias_archives?
      return false if !@plan.gpu? || hermetic?

      @plan.source? || @plan.stack.libraries == "archives"
    end

    # Whether Bazel downloads the compiler and CUDA itself.
    def hermetic?
      @plan.source? && @plan.stack.build.key?("hermetic")
    end
  end
end
