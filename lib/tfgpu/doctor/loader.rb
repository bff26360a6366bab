# frozen_string_literal: true

require_relative "../support/subprocess"

module TFGPU
  module Doctor
    # The libraries that the user's dynamic loader takes before a keg's own. Homebrew hides LD_LIBRARY_PATH and
    # LD_PRELOAD from its commands, so they are pieced together from the calling process and the shell's profiles.
    class Loader
      # A file that is loaded first, and the setting that makes it so.
      Library = Struct.new(:path, :origin) do
        def name
          File.basename(path)
        end

        def real_path
          File.realpath(path)
        rescue SystemCallError
          path
        end
      end

      VARIABLES = %w[LD_LIBRARY_PATH LD_PRELOAD].freeze
      PROFILES = %w[.profile .bash_profile .bashrc .zshenv .zprofile .zshrc].freeze
      ASSIGNMENT = /\A\s*(?:export\s+)?(LD_LIBRARY_PATH|LD_PRELOAD)=([^#]*)/.freeze

      def initialize(env:, root: "/", parent: Process.ppid)
        @env = env
        @root = root
        @parent = parent
      end

      # The files that stand in for these sonames.
      def overriding(sonames)
        settings.flat_map do |variable, paths, origin|
          paths = paths.product(sonames).map { |parts| File.join(parts) } if variable == "LD_LIBRARY_PATH"
          paths.map { |path| Library.new(path, origin) }.select do |library|
            File.file?(library.path) && sonames.any? { |soname| same_library?(library.name, soname) }
          end
        end.uniq(&:path)
      end

      # The file that a program gets when it asks for the soname and has no copy of its own.
      def resolve(soname)
        overriding([soname]).first || cached(soname)
      end

      private

      def same_library?(name, soname)
        name[/\A.*?\.so/] == soname[/\A.*?\.so/]
      end

      def settings
        @settings ||= [*from_environments, *from_profiles,
                       ["LD_PRELOAD", paths(read(File.join(@root, "etc/ld.so.preload")).gsub(/#.*/, "")),
                        "/etc/ld.so.preload"]]
      end

      def from_environments
        inherited = read(File.join(@root, "proc/#{@parent}/environ")).split("\0")
        VARIABLES.map do |variable|
          value = @env["HOMEBREW_TFGPU_#{variable}"] || @env[variable] ||
                  inherited.find { |entry| entry.start_with?("#{variable}=") }&.partition("=")&.last
          [variable, paths(value.to_s), variable]
        end
      end

      def from_profiles
        home = @env["HOME"]&.dup&.force_encoding("UTF-8")
        return [] unless home&.valid_encoding?

        PROFILES.flat_map do |profile|
          read(File.join(home, profile)).each_line.with_index(1).map do |line, number|
            variable, value = line.match(ASSIGNMENT)&.captures
            next unless variable

            value = value.delete("\"'").gsub(/\$HOME\b|\$\{HOME\}|~/) { home }.gsub(/\$\{\w+:\+:?\$\{?\w+\}?:?\}/, "")
            [variable, paths(value), "#{variable} in ~/#{profile}, line #{number}"]
          end.compact
        end
      end

      def cached(soname)
        ldconfig = %w[sbin usr/sbin].map { |folder| File.join(@root, folder, "ldconfig") }.find { |f| File.file?(f) }
        listing = ldconfig ? Subprocess.capture([ldconfig, "-p"], timeout: 10).stdout : ""
        path = listing[/^\s*#{Regexp.escape(soname)} \(.*64.*\) => (.+)$/, 1]
        Library.new(path, "the loader's cache") if path
      end

      def paths(value)
        value.dup.force_encoding("UTF-8").scrub.split(/[:;\s]+/).grep(%r{\A/[^\0]*\z})
      end

      def read(file)
        File.binread(file, 1 << 20).to_s.dup.force_encoding("UTF-8").scrub
      rescue SystemCallError
        ""
      end
    end
  end
end
