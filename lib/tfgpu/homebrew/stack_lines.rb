# frozen_string_literal: true

module TFGPU
  # A formula's `stack` and `recipe` lines, which `brew edit` may have changed.
  # They replace the table's values.
  class StackLines
    NAMES = { tensorflow: "TensorFlow", cuda: "CUDA", cudnn: "cuDNN", python: "Python" }.freeze

    # `versions` maps a stack's id to its line, and `recipes` a name to its source and settings.
    attr_reader :versions, :recipes

    def initialize(table)
      @table = table
      @versions = {}
      @recipes = {}
    end

    # Returns the table with the values of these lines.
    def table_for(family)
      stacks = @table.stacks.map do |stack|
        edited = stack.with(**versions.fetch(stack.id, {}).slice(*NAMES.keys))
        with_recipe(edited, family)
      end
      Table.new(stacks)
    end

    # Lists the objections to edits that would only mislabel the keg.
    # What is installed comes from the stack's lock, whatever its line says.
    def objections(plan, user_inputs)
      unknown_ids = versions.keys - @table.stacks.map(&:id)
      causes = unknown_ids.map { |id| "there is no lock for #{id}" }
      causes += mismatches(plan, user_inputs)
      return [] if causes.empty?

      ["A `stack` line of the formula was edited: #{causes.join("; ")}. Undo the edit. " \
       "Choose among the stacks with --with-cuda and --with-cudnn, or add one to the matrix " \
       "(docs/maintainers/matrix.md)."]
    end

    private

    def with_recipe(stack, family)
      return stack unless stack.build && recipes.key?(stack.build["recipe"])

      source, settings = recipes[stack.build["recipe"]]
      build = stack.build.merge(settings, "targets" => { family => settings["targets"] })
      stack.with(archives: stack.archives.merge("source" => source), build: build)
    end

    # Describes each value of the plan's line that differs from its lock.
    def mismatches(plan, user_inputs)
      locked = @table.stack(plan.stack.id)
      causes = versions.fetch(locked.id, {}).map do |key, value|
        edit = "#{locked.id} says #{key}: #{value}"
        next "#{edit}, and its lock has none" unless NAMES.key?(key)
        next if locked[key] == value || replaced?(key, plan, user_inputs)

        "#{edit}, and its lock has #{NAMES[key]} #{locked[key]}"
      end
      causes.compact
    end

    # Whether the plan compiles other sources, or against the user's own CUDA or cuDNN.
    def replaced?(key, plan, user_inputs)
      return false unless plan.source?
      return !user_inputs.path(key.to_s).nil? if key != :tensorflow

      plan.archives["source"]["sha256"] != @table.stack(plan.stack.id).archives["source"]["sha256"]
    end
  end
end
