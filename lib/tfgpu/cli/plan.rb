# frozen_string_literal: true

require_relative "command"
require_relative "../choice/request_builder"
require_relative "../keg/keg"
require_relative "../choice/notices"
require_relative "../install/source/offer"

module TFGPU
  module Commands
    # `brew tfgpu plan`
    class Plan < Command
      USAGE = "plan [FORMULA] [options as for install] [--driver V] [--virtual KIND] [--from FILE] [--json]"
      SUMMARY = "Show what an install would do, and why each newer release is passed over. Nothing is downloaded."

      def initialize(machine: Machine.new, **streams)
        super(**streams)
        @machine = machine
        @options = Options.new
      end

      def call(formula = "tensorflow-gpu")
        name = File.basename(formula.strip.downcase)
        builder = RequestBuilder.new(Table.default, name, @options.over(Options.from_env(env)), @machine,
                                     stored: -> { Keg.current(cellar, name)&.request })
        answer = builder.answer
        builder.warnings.each { |warning| err.puts "#{paint("Warning:", :yellow, on: err)} #{warning}" }
        if json? then say_json(answer)
        elsif answer["error"] then raise Error, Notices.refusal(answer)
        else
          show(builder.choice.plan, answer, builder.origin)
        end
        answer["error"] ? 1 : 0
      end

      private

      def options(parser)
        @options.declare(parser)
        json_option(parser)
      end

      def show(plan, answer, origin)
        out.puts "#{paint(plan.title, :bold)}, with Python #{plan.stack.python}. To install it:",
                 "  #{plan.command}", ""
        out.puts [Notices.target(plan, origin), Notices.download(plan), plan.table.say(plan.evidence), *plan.notes,
                  *(Source::Offer.expected_time if plan.source?), *Notices.section("Warning", plan.warnings),
                  *Notices.section("Passed over", Notices.passed_over(plan, answer["passed_over"])),
                  *answer["unlock"]]
      end
    end
  end
end
