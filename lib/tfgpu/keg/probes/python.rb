# frozen_string_literal: true

require_relative "../../support/errors"
require_relative "../../support/tap"
require_relative "../../support/subprocess"

module TFGPU
  module Probes
    # Runs the Python probes in a keg of tensorflow-gpu. Each method returns a Subprocess::Result.
    class Python
      # A card that has to compile TensorFlow's kernels from PTX takes many minutes to start.
      TIMEOUT = 3600

      def initialize(keg)
        @keg = keg
      end

      def placement(cpu:)
        libraries = Array(@keg.plan["libraries"]).map { |name| "--library=#{name}" }
        run("placement.py", "--keg=#{@keg.path}", *libraries, *("--cpu" if cpu))
      end

      def speed
        run("speed.py")
      end

      private

      def run(file, *arguments)
        script = File.join(ROOT, "lib/python/tfgpu_stack/probes", file)
        Subprocess.capture([File.join(@keg.path, "bin/tf-python"), script, *arguments], timeout: TIMEOUT)
      end
    end
  end
end
