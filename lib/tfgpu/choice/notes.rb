# frozen_string_literal: true

require_relative "../support/tap"

module TFGPU
  # What a user has to know of how a plan's wheel comes to run on its cards.
  # `Plan.notes` in tfgpu_cli/choice/plan.py is this file's twin.
  class Notes
    def initialize(plan)
      @plan = plan
    end

    def to_a
      adapted = @plan.cells("adapted").keys
      from_ptx = @plan.cells("from_ptx").keys
      compiled = @plan.cells("compiles").keys - adapted - from_ptx
      notes = []
      notes << say(:runtime, @plan.capabilities) if @plan.stack.runtime
      notes << say(from_ptx_key, from_ptx) if from_ptx.any?
      notes += [say(:adapted, adapted), say(:first_use_adapted, adapted)] if adapted.any?
      notes << say(:first_use, compiled) if compiled.any?
      notes
    end

    private

    def from_ptx_key
      return :library_from_ptx if @plan.request.formula == "libtensorflow"

      :from_ptx
    end

    def say(key, cards)
      TFGPU.say(key, tensorflow: @plan.stack.tensorflow, runtime: @plan.runtime,
                     cards: cards.join(" and "))
    end
  end
end
