# frozen_string_literal: true

require_relative "helper"

class LayersTest < Minitest::Test
  LIB = File.expand_path("../../lib/tfgpu", __dir__)
  # The folders, from the ground up.
  LAYERS = %w[support machine choice keg install cli homebrew].freeze
  FILES = Dir.glob("**/*.rb", base: LIB).sort.freeze

  def folder(file)
    file[/\A\w+/]
  end

  def layer(file)
    LAYERS.index(folder(file)) || flunk("#{file} is in no layer")
  end

  def required_by(file)
    text = File.read(File.join(LIB, file), encoding: "UTF-8")
    text.scan(/(?:require_relative |autoload :\w+, File.expand_path\()"([^"]+)"/).map do |(name)|
      File.expand_path("#{name}.rb", File.dirname(File.join(LIB, file))).delete_prefix("#{LIB}/")
    end
  end

  def test_a_file_requires_only_its_own_folder_and_the_layers_below
    FILES.each do |file|
      wrong = required_by(file).select { |other| layer(other) > layer(file) }
      assert_empty wrong, file
    end
  end

  def test_there_is_no_cycle_and_no_missing_file
    left = FILES.to_h { |file| [file, required_by(file)] }
    assert_empty left.values.flatten - FILES
    # Files that need none of those left are taken away, until only a cycle could remain.
    FILES.size.times { left.reject! { |_, needs| needs.none? { |other| left.key?(other) } } }
    assert_empty left
  end
end
