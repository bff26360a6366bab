# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/homebrew/overrides"

class OverridesTest < Minitest::Test
  def overridden(**options, &definition)
    Class.new(&definition).tap do |target|
      TFGPU::Overrides.override(target, :check, arguments: [[[:again]]], **options) { |original| [original.call] }
    end.new
  end

  def test_it_takes_effect_and_keeps_a_method_private
    object = overridden do
      define_method(:check) { |again:| again }
      private :check
    end
    assert_equal [1], object.send(:check, again: 1)
    refute_respond_to object, :check
  end

  def test_it_steps_aside_when_the_method_has_gone_or_takes_other_arguments
    refute_respond_to overridden { nil }, :check
    assert_equal 3, overridden { define_method(:check) { |again:, more:| again + more } }.check(again: 1, more: 2)
    assert_equal 1, overridden { define_method(:check) { |again| again } }.check(1)
  end

  def test_it_leaves_other_objects_alone
    assert_equal 1, overridden(only: proc { false }) { define_method(:check) { |again:| again } }.check(again: 1)
  end

  def test_no_other_file_reaches_into_a_class_of_homebrew
    files = Dir.glob(File.expand_path("../../../lib/tfgpu/{homebrew.rb,homebrew/*.rb}", __dir__))
    reaching = files.select { |file| File.read(file).match?(/\.prepend\b|class_eval|alias_method|\boverride\(/) }
    assert_equal(["overrides.rb"], reaching.map { |file| File.basename(file) })
  end
end
