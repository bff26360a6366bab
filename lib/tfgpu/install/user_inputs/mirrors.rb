# frozen_string_literal: true

require "fileutils"
require_relative "../../support/paths"

module TFGPU
  class UserInputs
    # A conda channel or a Python index that is a folder, and no URL.
    module Mirrors
      VARIABLES = {
        "channel" => "HOMEBREW_TFGPU_CONDA_CHANNEL",
        "index"   => "HOMEBREW_PIP_INDEX_URL",
      }.freeze

      module_function

      # Returns the folder that the text names, or nil. A bare word may also be a channel's name.
      def folder(part, text)
        return Paths.of_url(text) if text.start_with?("file:")
        return if text.include?("://")

        text if part == "index" || text.start_with?("/", "~", ".") || File.directory?(text)
      end

      # As Checks#problem.
      def problem(part, folder, plan)
        return "is not a folder" unless File.directory?(folder)
        return if part == "index"

        files = plan.packages("conda").map { |package| package["file"] }
        first, *others = files.reject { |file| File.file?(File.join(folder, file)) }
        return unless first
        return "lacks #{first}" if others.empty?

        "lacks #{first} and #{others.size} more files"
      end

      # Copies the plan's files to where the sandbox lets a build read them, and returns that
      # folder.
      def stage_channel(folder, plan, cache)
        staged = File.join(cache, "tfgpu--channel")
        (plan.packages("conda") + plan.packages("toolchain")).each do |package|
          original = File.join(folder, package["file"])
          next unless File.file?(original)

          copy = File.join(staged, package["file"])
          FileUtils.mkdir_p(File.dirname(copy))
          # Another install may be reading the last copy, so it is replaced in one step.
          FileUtils.cp(original, "#{copy}.#{Process.pid}")
          File.rename("#{copy}.#{Process.pid}", copy)
        end
        staged
      end
    end
  end
end
