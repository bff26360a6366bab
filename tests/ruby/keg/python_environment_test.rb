# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/keg/python_environment"

class PythonEnvironmentTest < Minitest::Test
  def setup
    @root = Dir.mktmpdir
    %w[usr/bin/python3 véñv/bin/python véñv/bin/python3.11 véñv/pyvenv.cfg conda/bin/python conda/condabin/conda
       conda/conda-meta/history conda/envs/a/bin/python conda/envs/a/conda-meta/history].each { |file| make(file) }
  end

  def teardown
    FileUtils.rm_rf(@root)
  end

  def test_the_active_environment_is_the_one_whose_python_comes_first
    assert_equal "véñv/bin/python", chosen(nil, "empty", "véñv", "usr")
    assert_equal "conda/envs/a/bin/python", chosen(nil, "conda/envs/a", "conda")
    assert_nil chosen(nil, "usr", "véñv")
    assert_nil chosen(nil)
  end

  def test_condas_base_counts_only_with_a_tensorflow
    assert_nil chosen(nil, "conda")
    make "conda/lib/python3.12/site-packages/tensorflow/__init__.py"
    assert_equal "conda/bin/python", chosen(nil, "conda")
  end

  def test_a_python_is_named_by_its_file_its_folder_or_its_command
    Dir.chdir(@root) do
      ["véñv", "./véñv/", "véñv/bin", "véñv/bin/python"].each do |text|
        assert_match(%r{véñv/bin/python\z}, chosen(text))
      end
    end
    assert_equal "véñv/bin/python3.11", chosen("python3.11", "usr", "véñv")
    ["", "python9", "#{@root}/conda/envs"].each { |text| assert_raises(TFGPU::InputError) { chosen(text) } }
  end

  private

  def chosen(named, *prefixes)
    path = prefixes.map { |prefix| "#{@root}/#{prefix}/bin" }.join(":")
    TFGPU::PythonEnvironment.chosen(named, "HOMEBREW_PATH" => path)&.python&.delete_prefix("#{@root}/")
  end

  def make(file)
    FileUtils.mkdir_p(File.dirname("#{@root}/#{file}"))
    File.write("#{@root}/#{file}", "", perm: 0o755)
  end
end
