# frozen_string_literal: true

require_relative "linux"
require_relative "macos/system"
require_relative "source/route"
require_relative "wheel/route"

module TFGPU
  # The one place that tells systems and routes apart. Linux documents the methods of a system,
  # and Wheel::Route those of a route.
  module Installers
    SYSTEMS = { "linux" => Linux, "macos" => MacOS }.freeze
    ROUTES = { "wheel" => Wheel::Route, "source" => Source::Route }.freeze

    def self.system(os)
      SYSTEMS.fetch(os)
    end

    def self.route(stack)
      ROUTES.fetch(stack.route)
    end

    # The other arguments are those of Job.
    def self.job(state, **arguments)
      require_relative "job"
      stack = state.plan.stack
      Job.new(state, system: system(stack.os), route: route(stack), **arguments)
    end
  end
end
