# frozen_string_literal: true

require_relative "../../support/tap"
require_relative "../../support/subprocess"

module TFGPU
  module Probes
    # Runs the tap's own Python probes in a keg or an environment, which may hold an older copy of them or none.
    class Python
      SCRIPT = File.join(ROOT, "lib/python/tfgpu_stack/probes/verify.py")
      # The script stops each of its two probes itself, and needs a moment to say where they were.
      GRACE = 15

      def initialize(python, env:, timeout:)
        @python = python
        @env = env
        @timeout = timeout
      end

      # `skip` is a reason to leave placement untested. Returns a Subprocess::Result.
      def examine(skip:, speed:)
        arguments = ["--details", "--seconds=#{@timeout}", ("--skip-placement=#{skip}" if skip),
                     ("--no-speed" unless speed)].compact
        Subprocess.capture([@python, SCRIPT, *arguments], env:     @env.merge("PYTHONSAFEPATH" => nil),
                                                          timeout: (@timeout * (speed ? 2 : 1)) + GRACE)
      end
    end
  end
end
