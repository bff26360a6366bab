# frozen_string_literal: true

module TFGPU
  # A plan's recipe with each <name> filled in. The generator has worked out all the rest.
  class Settings
    # `paths` fills in the names that only a build knows, such as "gcc".
    def initialize(plan, paths = {})
      @build = plan.stack.build
      @formula = plan.request.formula
      @omit, @set = @build["editions"].fetch(plan.request.edition).values_at("omit", "set")
      @values = paths.merge(@build["values"], "capabilities" => capability_list(plan.capabilities))
    end

    def configure
      fill(kept("configure").merge(@set))
    end

    def flags
      fill(@build["flags"] + @build["target_flags"].fetch(@formula) - @omit)
    end

    def targets
      @build["targets"].fetch(@formula)
    end

    # Maps each file to the lines that configure must have written there.
    def proof
      fill(kept("proof"))
    end

    # Returns the "package" command that follows Bazel, if any, and the resulting "files".
    def product
      fill(@build["products"].fetch(@formula))
    end

    def to_h
      { "configure" => configure, "bazel_flags" => flags }
    end

    # Fills in each <name> of a text, or of all the texts in an array or a hash.
    def fill(value)
      case value
      when Hash then fill(value.to_a).to_h
      when Array then value.map { |item| fill(item) }
      else value.gsub(/<(\w+)>/) { |name| @values.fetch(Regexp.last_match(1), name).to_s }
      end
    end

    private

    def kept(key)
      @build[key].reject { |name, _| @omit.include?(name) }
    end

    def capability_list(cards)
      return cards.join(",") if @build["syntax"] == "dotted"

      # `compute_` asks for PTX as well as machine code, so that later cards can run the result.
      targets = cards.map do |card|
        prefix = (card == cards.last) ? "compute" : "sm"
        "#{prefix}_#{card.delete(".")}"
      end
      targets.join(",")
    end
  end
end
