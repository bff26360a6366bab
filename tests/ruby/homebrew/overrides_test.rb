# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/homebrew/overrides"

class OverridesTest < Minitest::Test
  REACHES_INTO_A_CLASS = /\.prepend\b|class_eval|alias_method|\boverride\(/.freeze

  # Returns an object whose method `check` wraps the result of its own definition in an array.
  def overridden(**options, &definition)
    target = Class.new(&definition)
    TFGPU::Overrides.override(target, :check, **options) { |original| [original.call] }
    target.new
  end

  def test_it_takes_effect_and_keeps_a_method_private
    object = overridden do
      define_method(:check) { |again:| again }
      private :check
    end
    assert_equal [1], object.send(:check, again: 1)
    refute_respond_to object, :check
  end

  def test_it_takes_effect_whatever_the_arguments
    object = overridden { define_method(:check) { |first, more:| first + more } }
    assert_equal [3], object.check(1, more: 2)
  end

  def test_a_method_that_has_gone_is_missed_aloud_where_that_does_harm
    assert_silent { refute_respond_to overridden { nil }, :check }
    assert_output("", /no `check`.* so a download may hang/) do
      overridden(loss: "a download may hang") { nil }
    end
  end

  def test_it_leaves_other_objects_alone
    object = overridden(only: proc { false }) { define_method(:check) { |again:| again } }
    assert_equal 1, object.check(again: 1)
  end

  def test_no_other_file_reaches_into_a_class_of_homebrew
    files = Dir.glob(File.expand_path("../../../lib/tfgpu/{homebrew.rb,homebrew/*.rb}", __dir__))
    reaching = files.select { |file| File.read(file).match?(REACHES_INTO_A_CLASS) }
    assert_equal(["overrides.rb"], reaching.map { |file| File.basename(file) })
  end
end
