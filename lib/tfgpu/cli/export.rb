# frozen_string_literal: true

require "shellwords"
require_relative "command"
require_relative "../choice/notices"
require_relative "../choice/request_builder"
require_relative "../keg/keg"
require_relative "../keg/stack_package"
require_relative "../support/paths"

module TFGPU
  module Commands
    # `brew tfgpu export`. generator/tfgpu/cli/commands/export.py is its twin.
    class Export < Command
      USAGE = "export DIR [FORMULA] [options as for plan]"
      SUMMARY = "Write the stack as the Python package tfgpu-stack, for uv, pip or Poetry. It needs no keg."

      def initialize(machine: Machine.new, **streams)
        super(**streams)
        @machine = machine
        @options = Options.new
      end

      def call(folder, formula = "tensorflow-gpu")
        raise InputError, say("no_folder") if folder.strip.empty?

        plan = plan_for(File.basename(formula.strip.downcase))
        package = StackPackage.new(plan.stack.id)
        raise Error, refusal(plan, package["refusal"]) if package["refusal"]

        path = Paths.absolute(folder)
        package.export(path)
        plan.warnings.each { |warning| caution(warning) }
        argument = (folder.start_with?("/", "~") ? path : "./#{folder.delete_prefix("./")}").shellescape
        out.puts say("done", title: plan.title, pythons: package["pythons"].join(", "), folder: argument)
        0
      end

      private

      def options(parser)
        @options.declare(parser)
      end

      def plan_for(name)
        raise InputError, say("no_python") if name.start_with?("libtensorflow")

        builder = RequestBuilder.new(Table.default, name, @options.over(Options.from_env(env)), @machine,
                                     stored: -> { Keg.current(cellar, name)&.request })
        answer = builder.answer
        builder.warnings.each { |warning| caution(warning) }
        raise Error, Notices.refusal(answer) if answer["error"]

        builder.choice.plan
      end

      def refusal(plan, cause)
        say("refused", title: plan.title, cause: cause, install: plan.command, formula: plan.request.name)
      end

      def caution(warning)
        err.puts "#{paint("Warning:", :yellow, on: err)} #{warning}"
      end

      def say(key, **values)
        StackPackage.say(key, **values)
      end
    end
  end
end
