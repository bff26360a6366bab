# frozen_string_literal: true

module TFGPU
  # A plan's recipe with each <name> filled in. `settings` in generator/tfgpu/model/recipe.py is the twin of `to_h`.
  class Settings
    FOR_CUDA = /cuda|cudnn|nccl|tensorrt|gcc_host/i.freeze

    # `paths` fills in the names that only a build knows, such as "gcc".
    def initialize(plan, paths = {})
      @plan = plan
      @build = plan.stack.build
      releases = @build["hermetic"] || plan.stack
      @values = paths.merge(
        "capabilities" => capabilities, "python_version" => plan.stack.python,
        "cuda_version" => plan.stack.cuda, "cudnn_major" => plan.stack.cudnn[/\d+/],
        "cuda_release" => releases["cuda"], "cudnn_release" => releases["cudnn"]
      )
    end

    def configure
      variables = @build["configure"]
      unless @plan.gpu?
        variables = variables.reject { |name, _| name.match?(FOR_CUDA) }
                             .merge({ "TF_NEED_CUDA" => "0" }, @build["without_cuda"])
      end
      variables.transform_values { |value| fill(value) }
    end

    def flags
      flags = @build["flags"] + @build["target_flags"].fetch(@plan.request.formula)
      (@plan.gpu? ? flags : flags.grep_v(/cuda/i)).map { |flag| fill(flag) }
    end

    def targets
      @build["targets"].fetch(@plan.request.formula)
    end

    # File => the lines that configure must have written there.
    def proof
      return {} unless @plan.gpu?

      @build["proof"].to_h { |file, lines| [fill(file), lines.map { |line| fill(line) }] }
    end

    # The command that turns Bazel's output into the product; empty where Bazel makes that itself.
    def package
      product["package"].map { |word| fill(word) }
    end

    def files
      product["files"].map { |pattern| fill(pattern) }
    end

    def to_h
      { "configure" => configure, "bazel_flags" => flags }
    end

    def fill(text)
      text.gsub(/<(\w+)>/) { |name| @values.fetch(Regexp.last_match(1), name).to_s }
    end

    private

    def product
      @build["products"].fetch(@plan.request.formula)
    end

    def capabilities
      cards = @plan.capabilities
      return cards.join(",") if @build["syntax"] == "dotted"

      cards.map { |card| "#{(card == cards.last) ? "compute" : "sm"}_#{card.delete(".")}" }.join(",")
    end
  end
end
