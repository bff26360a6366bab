# frozen_string_literal: true

require "digest"
require "fileutils"
require_relative "../choice/plan"
require_relative "source/readiness"
require_relative "../support/subprocess"

module TFGPU
  # What the user supplies in place of a download, checked against the plan before anything is fetched.
  class OwnParts
    VARIABLES = {
      "cuda"      => "HOMEBREW_TFGPU_CUDA_HOME",
      "cudnn"     => "HOMEBREW_TFGPU_CUDNN_ARCHIVE",
      "compiler"  => Source::HostCompiler::VARIABLE,
      "bazelrc"   => "HOMEBREW_TFGPU_BAZELRC",
      "ca_bundle" => "HOMEBREW_TFGPU_CA_BUNDLE",
      "opt_flags" => "HOMEBREW_TFGPU_OPT_FLAGS",
      "jobs"      => "HOMEBREW_TFGPU_JOBS",
    }.freeze
    NOT_PATHS = ["opt_flags", "jobs"].freeze
    HEADERS = ["include/cudnn_version.h", "include/cudnn.h", "cudnn.h"].freeze

    # `env` is that of `brew`, which has set HOMEBREW_CACHE.
    def self.from_env(plan, env)
      given = VARIABLES.transform_values { |name| env[name].to_s.scrub.strip }.reject { |_, text| text.empty? }
      parts = given.to_h do |part, text|
        [part, NOT_PATHS.include?(part) ? { "value" => text } : { "path" => locate(part, text, env) }]
      end
      new(plan, parts, cache: env["HOMEBREW_CACHE"])
    end

    # A compiler may be named as a command. HOMEBREW_PATH is the user's own PATH.
    def self.locate(part, text, env)
      if part == "compiler" && !text.include?("/")
        folders = [*env["HOMEBREW_PATH"]&.split(":"), *Source::Machine::PATH]
        text = Source::Machine.new(path: folders).which(text) || text
      end
      File.absolute_path(text.sub(%r{\A~(?=/)}) { Dir.home })
    end
    private_class_method :locate

    # Part => {"value"}, or {"path"} and, for a file whose content matters, "sha256".
    attr_reader :parts
    alias to_h parts

    def initialize(plan, parts, cache: nil)
      @plan = plan
      @cache = cache
      @parts, @unused = parts.partition { |part, _| unused_because(part).nil? }.map(&:to_h)
    end

    def path(part)
      parts.dig(part, "path")
    end

    def folder(part)
      path(part) if path(part) && File.directory?(path(part))
    end

    def opt_flags
      parts.dig("opt_flags", "value") || "-march=native"
    end

    def jobs
      parts.dig("jobs", "value")&.to_i
    end

    # What is wrong with the parts; failing that, what would stop a compile on this machine.
    def problems
      wrong = parts.keys.map do |part|
        cause = unreadable?(part) ? "does not exist, or cannot be read" : send("#{part}_problem")
        "#{VARIABLES[part]} names #{given(part)}, which #{cause}. Correct it, or unset it." if cause
      end.compact
      (wrong.empty? && @plan.source? && @cache) ? Source::Readiness.new(@plan, self, @cache).problems : wrong
    end

    def warnings
      @unused.keys.map { |part| "#{VARIABLES[part]} is not used: #{unused_because(part)}." }
    end

    def notes
      parts.keys.map { |part| "From #{VARIABLES[part]}: #{given(part)}" }
    end

    # All of these parts that can change what a compile makes. It reads the same before and after `stage`.
    def fingerprint
      checksums = archives.transform_values { |archive| archive["sha256"] }
      [checksums, folder("cuda"), folder("cudnn"), path("compiler"), checksum("bazelrc"), opt_flags]
    end

    # For the build process. Folders and the compiler are too large to stage.
    def require_visible
      part = ["cuda", "cudnn", "compiler"].find { |each| unreadable?(each) && !parts[each]["sha256"] }
      return unless part

      raise Error, "Homebrew's sandbox hides #{path(part)} (#{VARIABLES[part]}) from the build. Move it out of " \
                   "your home folder, or set HOMEBREW_NO_SANDBOX_LINUX=1."
    end

    # The plan's archives, less the folders and with the files of the user. Homebrew copies a file into its cache,
    # where the build's sandbox can read it.
    def archives
      own = parts.slice("cuda", "cudnn")
      files = own.select { |part, _| checksum(part) }
      @plan.archives.reject { |role, _| own.key?(role) && !files.key?(role) }.merge(files)
    end

    # The sandbox may hide the user's home folder from a build. A bazelrc may hold a password.
    def stage(cache)
      (parts.keys & ["ca_bundle", "bazelrc"]).each do |part|
        copy = File.join(cache.to_s, "tfgpu--#{part.tr("_", "-")}-#{checksum(part)[0, 16]}")
        FileUtils.mkdir_p(cache.to_s)
        File.write(copy, File.binread(path(part)), mode: "wb", perm: 0o600)
        parts[part]["path"] = copy
      end
    end

    private

    def unreadable?(part)
      path(part) && !File.readable?(path(part))
    end

    def given(part)
      path(part) || parts[part]["value"]
    end

    def checksum(part)
      return unless path(part)

      parts[part]["sha256"] ||= Digest::SHA256.file(path(part)).hexdigest if File.file?(path(part))
      parts[part]["sha256"]
    end

    def unused_because(part)
      hermetic = @plan.source? && @plan.stack["build"].key?("hermetic")
      case part
      when "ca_bundle" then nil
      when "cuda", "cudnn"
        takes = @plan.gpu? && !hermetic && (@plan.source? || @plan.stack["libraries"] == "archives")
        "this stack brings its own CUDA libraries, or none" unless takes
      else
        return "this plan compiles nothing" unless @plan.source?

        "this release compiles with a Clang that Bazel downloads" if part == "compiler" && hermetic
      end
    end

    def compiler_problem
      Source::HostCompiler.new(@plan, self).objection(path("compiler"))
    end

    def bazelrc_problem
      "is not a file" unless File.file?(path("bazelrc"))
    end

    # Configure writes each word into a bazelrc, unquoted.
    def opt_flags_problem
      "is not a list of compiler flags such as -mavx2 -mfma" unless opt_flags.match?(/\A-[\w=.+-]+( +-[\w=.+-]+)*\z/)
    end

    def jobs_problem
      "is not a number of jobs from 1 to 999" unless given("jobs").match?(/\A[1-9][0-9]{0,2}\z/)
    end

    def ca_bundle_problem
      return if File.file?(path("ca_bundle")) && text(path("ca_bundle")).include?("BEGIN CERT")

      "holds no PEM certificate"
    end

    # A file has to be the very installer that the tap would have downloaded, since it is run.
    def cuda_problem
      wanted = @plan.stack["cuda"]
      unless folder("cuda")
        pinned = @plan.archives["cuda"]
        return "is a file; name the folder of CUDA #{wanted}" unless pinned
        return if archives["cuda"]["sha256"] == pinned["sha256"]

        return "is not NVIDIA's #{File.basename(pinned["url"])}: the checksum differs"
      end
      number = text(File.join(path("cuda"), "include/cuda.h"))[/^#define\s+CUDA_VERSION\s+(\d+)/, 1]&.to_i
      return "is not a CUDA toolkit: it has no include/cuda.h" unless number

      found = "#{number / 1000}.#{number % 1000 / 10}"
      return "is CUDA #{found}, and the plan needs #{wanted}" if found != wanted

      missing = ["bin/nvcc", "bin/cuobjdump"].find { |tool| !File.executable?(File.join(path("cuda"), tool)) }
      "has no #{missing}, and a compile needs the whole toolkit" if missing && @plan.source?
    end

    def cudnn_problem
      header = cudnn_headers
      found = %w[MAJOR MINOR].map { |name| header[/^#define\s+CUDNN_#{name}\s+(\d+)/, 1]&.to_i }
      found = [header[/^#define\s+CUDNN_VERSION\s+(\d)000\b/, 1]&.to_i, 0] unless found.all?
      return "is not NVIDIA's cuDNN archive: it has no cudnn.h (a saved login page looks like that)" unless found.all?

      major, minor = Table.numbers(@plan.stack["cudnn"])
      return if found.first == major && found.last >= minor.to_i

      "is cuDNN #{found.join(".")}, and the plan needs #{@plan.stack["cudnn"]}"
    end

    def cudnn_headers
      if folder("cudnn")
        return Dir.glob("{,*/}{#{HEADERS.join(",")}}", base: path("cudnn")).map do |header|
          text(File.join(path("cudnn"), header))
        end.join
      end

      members = Subprocess.capture(["tar", "-tf", path("cudnn")], timeout: 600).stdout.lines.map(&:chomp)
      headers = members.grep(%r{(\A|/)cudnn(_version)?(_v\d+)?\.h\z})
      headers.empty? ? "" : Subprocess.capture(["tar", "-xOf", path("cudnn"), "--", *headers], timeout: 600).stdout
    end

    def text(file)
      File.file?(file) ? File.binread(file).force_encoding("UTF-8").scrub : ""
    end
  end
end
