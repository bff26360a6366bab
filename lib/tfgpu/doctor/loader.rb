# frozen_string_literal: true

require_relative "../support/subprocess"
require_relative "user_variables"

module TFGPU
  module Doctor
    # The libraries that the user's dynamic loader takes before a keg's own.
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

      def initialize(env:, root: "/", parent: Process.ppid)
        @variables = UserVariables.new(env: env, root: root, parent: parent)
        @root = root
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
        @settings ||= begin
          preload = File.join(@root, "etc/ld.so.preload")
          everywhere = File.readable?(preload) ? File.binread(preload).gsub(/#.*/, "") : ""
          users = UserVariables::LISTS.flat_map { |name| @variables.settings(name) }
          [*users.map { |each| [each.name, paths(each.value), each.origin] },
           ["LD_PRELOAD", paths(everywhere), "/etc/ld.so.preload"]]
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
    end
  end
end
