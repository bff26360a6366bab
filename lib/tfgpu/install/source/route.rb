# frozen_string_literal: true

require_relative "readiness"

module TFGPU
  module Source
    # TensorFlow compiled here. It has the same methods as Wheel::Route.
    class Route
      # Returns why the install cannot start. `needs_flag` says that the command lacks
      # --build-from-source, which is then the only thing to report.
      def self.problems(plan, user_inputs, cache, needs_flag:, passed_over:)
        unasked = needs_flag && !Store.new(plan, user_inputs, cache).result
        return Readiness.new(plan, user_inputs, cache).problems unless unasked

        failing = passed_over.select { |reason| ["reported", "virtual"].include?(reason["code"]) }
        [
          "The plan is #{plan.title}, and a compile starts only if you ask for it.",
          *failing.map { |reason| "#{reason["stack"]} was passed over: #{reason["why"]}." },
          "#{TFGPU.say(:hours)} To go ahead:\n  #{plan.command}",
        ]
      end

      def initialize(job)
        @job = job
        @plan = job.plan
      end

      # In Homebrew's cache, so that a build that failed or was stopped can go on from there.
      def workspace
        @job.cache("work-#{@plan.stack.id}")
      end

      def built_wheel(nvidia, python)
        build(nvidia, python)
      end

      # Builds the library into the keg, and returns the site-packages that the build used.
      def unpack_library(keg)
        keg.clients.pip(@plan.packages("pip"), python: keg.python)
        archive = build(keg.nvidia, keg.python)
        FileUtils.mkdir_p(keg.unpacked)
        @job.run("tar", "-xf", archive, "-C", keg.unpacked)
        keg.keep_licences("{,include/tensorflow/c/}{LICENSE,THIRD_PARTY_TF_C_LICENSES}")
        FileUtils.mv(File.join(keg.unpacked, "lib"), keg.own)
        FileUtils.mv(File.join(keg.unpacked, "include"), @job.prefix)
        keg.within(keg.environment, "lib/python*/site-packages").first
      end

      private

      def build(nvidia, python)
        require_relative "build"
        Build.new(@job, nvidia, python).result
      end
    end
  end
end
