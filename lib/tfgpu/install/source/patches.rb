# frozen_string_literal: true

require_relative "../../support/errors"
require_relative "../../support/tap"

module TFGPU
  module Source
    # A recipe's files of lib/patches/. Each gives its reason, its place, and text to replace there.
    class Patches
      def initialize(plan)
        @plan = plan
      end

      def to_a
        require "yaml"
        @plan.stack.build["patches"].map do |name|
          text = Text.read(File.join(ROOT, "lib/patches/#{name}.yaml"))
          { "name" => name, "in" => "source" }.merge(YAML.safe_load(text))
        end
      end

      # Applies the patches for one place: "source", "cuda" or "dependencies".
      def apply(place, folder, settings)
        patches = to_a.select { |patch| patch["in"] == place }
        patches.each do |patch|
          patch["edits"].each do |edit|
            next if apply_edit(edit, folder, settings).positive?
            # Which dependencies Bazel fetches depends on the target.
            next if place == "dependencies"

            raise Error, "The patch #{patch["name"]} does not fit #{edit["file"]} in #{folder}. " \
                         "If the formula's `url` was changed, change its `patches` too."
          end
        end
      end

      private

      # Returns the number of files that have the new text afterwards.
      def apply_edit(edit, folder, settings)
        old_text = edit["replace"].b
        new_text = settings.fill(edit["with"]).b
        Dir.glob(edit["file"], base: folder).count do |name|
          replace(File.join(folder, name), old_text, new_text)
        end
      end

      # Returns whether the file has the new text afterwards.
      def replace(file, old_text, new_text)
        content = File.binread(file)
        # A resumed build finds CUDA and the dependencies already patched.
        return true if new_text.include?(old_text) && content.include?(new_text)
        return false unless content.include?(old_text)

        # The file may be read-only or a hard link into a cache, so another takes its place.
        patched = "#{file}.patched"
        File.binwrite(patched, content.gsub(old_text) { new_text })
        File.chmod(File.stat(file).mode, patched)
        File.rename(patched, file)
        true
      end
    end
  end
end
