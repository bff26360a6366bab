# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/homebrew/stack_lines"
require "tfgpu/install/user_inputs"

class StackLinesTest < Minitest::Test
  def objections(id, edit, env = {})
    lines = TFGPU::StackLines.new(TFGPU::Table.default)
    locked = TFGPU::Table.default.stack(id).to_h.slice(:tensorflow, :cuda, :cudnn, :python)
    lines.versions[id] = locked.merge(edit)
    yield lines if block_given?
    table = lines.table_for("tensorflow-gpu")
    request = TFGPU::Request.new(formula: "tensorflow-gpu", capabilities: ["6.1"])
    plan = TFGPU::Plan.new(table, table.stack(id), request)
    lines.objections(plan, TFGPU::UserInputs.from_env(plan, env)).join
  end

  def test_each_word_of_a_line_is_held_to_the_lock
    assert_empty objections("2.22.1-cuda12.5", {})
    [:tensorflow, :cuda, :cudnn, :python, :nccl].each do |key|
      said = objections("2.22.1-cuda12.5", { key => "7.7" })
      assert_includes said, "says #{key}: 7.7, and its lock has"
    end
    said = objections("2.22.1-cuda12.5", {}) { |lines| lines.versions["9.9"] = {} }
    assert_includes said, "no lock for 9.9"
  end

  def test_a_compile_may_name_the_version_of_a_part_that_the_user_brings
    id = "2.3.4-cuda10.1-source"
    refute_empty objections(id, { cuda: "10.2" })
    assert_empty objections(id, { cuda: "10.2" }, { "HOMEBREW_TFGPU_CUDA_HOME" => "/cuda" })
    refute_empty objections(id, { tensorflow: "2.3.3" })
    assert_empty(objections(id, { tensorflow: "2.3.3" }) do |lines|
      lines.recipes[TFGPU::Table.default.stack(id).build["recipe"]] = [{ "sha256" => "other" }, {}]
    end)
  end
end
