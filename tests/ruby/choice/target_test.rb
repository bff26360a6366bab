# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"
require "stringio"
require "tfgpu/cli/cli"

# Planning and installing for another machine than the one that runs the command.
class TargetTest < Minitest::Test
  include Machines

  CLUSTER = { "HOMEBREW_TFGPU_DRIVER" => " R470\r" }.freeze

  def login_node
    machine("580.95.05", "GeForce GTX 1080")
  end

  def plan(*argv, env: {})
    out = StringIO.new
    TFGPU::CLI.run(["plan", "--json", *argv], out: out, err: StringIO.new, cellar: cellar, env: env,
                                              machine: login_node)
    JSON.parse(out.string)
  end

  def release(line, env = {})
    decide(line, on: login_node, env: env).then { |state| state.refusal || state.plan.stack.tensorflow }
  end

  def saved(text)
    File.join(cellar, "saved.txt").tap { |file| File.write(file, text) }
  end

  def test_a_stated_driver_replaces_this_machines_and_is_in_the_command
    assert_equal "2.22.0", plan("--with-cc=8.0")["tensorflow"]
    [plan("--with-cc=8.0", "--driver", "470"), plan("--with-cc=8.0", env: CLUSTER)].each do |answer|
      assert_equal "2.14.1", answer["tensorflow"]
      assert_equal "HOMEBREW_TFGPU_DRIVER=470 brew install org/tfgpu/tensorflow-gpu --with-cc=8.0", answer["command"]
    end
    assert_empty decide("install tensorflow-gpu --with-cc=8.0", on: login_node, env: CLUSTER).warnings
  end

  def test_saved_output_gives_the_cards_and_the_driver_and_a_flag_overrules_it
    file = saved("name, driver_version\nNVIDIA A100-SXM4-40GB, 470.82.01\n")
    answer = plan("--from", file, env: { "HOMEBREW_TFGPU_CC" => "5.0" })
    assert_equal ["2.14.1", ["8.0"]], answer.values_at("tensorflow", "capabilities")
    assert_match(/\AHOMEBREW_TFGPU_DRIVER=470.82.01 brew install/, answer["command"])
    assert_equal "2.22.0", plan("--from", file, "--driver=550")["tensorflow"]
    assert_equal "No NVIDIA card was found in that text.", plan("--from", saved("hello"))["reasons"].first
  end

  def test_the_keg_remembers_until_it_is_told_auto
    install("--with-cc=8.0", env: CLUSTER)
    ["reinstall tensorflow-gpu", "upgrade", "reinstall tensorflow-gpu --with-cc=8.0,8.6"].each do |line|
      assert_equal "2.14.1", release(line), line
    end
    assert_match(/made with HOMEBREW_TFGPU_DRIVER=470.*auto/, release("reinstall tensorflow-gpu --with-cc=12.0"))
    assert_equal "2.22.0", release("reinstall tensorflow-gpu", "HOMEBREW_TFGPU_DRIVER" => "auto")
    assert_equal "2.22.0", release("reinstall tensorflow-gpu --with-cc=auto")
  end

  def test_a_kind_of_machine_is_stated_and_remembered_as_a_driver_is
    install("--with-cc=8.6", env: { "HOMEBREW_TFGPU_VIRTUAL" => "WSL2" })
    assert_equal "2.21.0", release("reinstall tensorflow-gpu")
    assert_equal "2.22.0", release("reinstall tensorflow-gpu", "HOMEBREW_TFGPU_VIRTUAL" => "none")
  end

  def test_wsl2_is_found_by_itself_and_the_newest_release_is_still_there_by_name
    wsl2 = machine("560.94", "GeForce RTX 3090")
    wsl2.detection.define_singleton_method(:virtual) { "wsl2" }
    assert_equal "2.21.0", decide("install tensorflow-gpu", on: wsl2).plan.stack.tensorflow
    named = decide("install tensorflow-gpu@2.22", name: "tensorflow-gpu@2.22", on: wsl2)
    assert_match(/TensorFlow 2.22.0 .* is reported to fail under WSL2/, named.warnings.first)
  end

  def test_the_name_of_a_vgpu_says_what_kind_of_machine_it_is
    assert_match(/\AHOMEBREW_TFGPU_VIRTUAL=vgpu brew install \S+ --with-cc=8.6/, plan("--with-cc=A10-4Q")["command"])
  end

  def test_saved_output_of_an_arm_machine_is_refused
    assert_match(/Arm/, plan("--from", saved("GPU 0: NVIDIA GH200 480GB (UUID: GPU-0)"))["reasons"].first)
  end

  def test_a_value_that_cannot_be_read_is_quoted
    assert_match(/'docker' is not a kind of machine/, plan("--with-cc=8.6", "--virtual=docker")["error"])
    assert_match(/'\$\(id\)' is not a driver/,
                 release("install tensorflow-gpu --with-cc=8.6", "HOMEBREW_TFGPU_DRIVER" => "$(id)"))
  end
end
