# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"

# Installing for another machine than the one that runs the command.
class PlannerTest < Minitest::Test
  include Machines

  CLUSTER = { "HOMEBREW_TFGPU_DRIVER" => " R470\r" }.freeze

  def login_node
    machine("580.95.05", "GeForce GTX 1080")
  end

  def release(line, env = {})
    state = decide(line, on: login_node, env: env)
    state.refusal || state.plan.stack.tensorflow
  end

  def test_a_stated_driver_replaces_this_machines
    state = decide("install tensorflow-gpu --with-cc=8.0", on: login_node, env: CLUSTER)
    assert_equal ["2.14.1", []], [state.plan.stack.tensorflow, state.warnings]
  end

  def test_the_keg_remembers_until_it_is_told_auto
    install("--with-cc=8.0", env: CLUSTER)
    assert_equal "2.14.1", release("reinstall tensorflow-gpu")
    assert_equal "2.14.1", release("upgrade")
    assert_equal "2.14.1", release("reinstall tensorflow-gpu --with-cc=8.0,8.6")
    assert_match(/made with HOMEBREW_TFGPU_DRIVER=470.*auto/,
                 release("reinstall tensorflow-gpu --with-cc=12.0"))
    assert_equal "2.22.1", release("reinstall tensorflow-gpu", "HOMEBREW_TFGPU_DRIVER" => "auto")
    assert_equal "2.22.1", release("reinstall tensorflow-gpu --with-cc=auto")
  end

  def test_a_kind_of_machine_is_stated_and_remembered_as_a_driver_is
    install("--with-cc=8.6", env: { "HOMEBREW_TFGPU_VIRTUAL" => "WSL2" })
    assert_equal "2.21.0", release("reinstall tensorflow-gpu")
    assert_equal "2.22.1", release("reinstall tensorflow-gpu", "HOMEBREW_TFGPU_VIRTUAL" => "none")
  end

  def test_forward_compatibility_is_remembered_until_it_is_turned_off
    variable = "HOMEBREW_TFGPU_FORWARD_COMPATIBLE"
    request = "--with-cc=12.0 --with-cuda=11.8"
    assert_includes release("install tensorflow-gpu #{request}"), "#{variable}=1 brew install"
    install(request, env: { variable => "1" })
    assert_equal "2.14.1", release("reinstall tensorflow-gpu")
    assert_equal "2.14.1", release("upgrade")
    assert_includes release("reinstall tensorflow-gpu", variable => "0"), "may crash"
    assert_equal "2.22.1", release("reinstall tensorflow-gpu --with-cc=12.0")
  end

  def test_wsl2_is_found_by_itself_and_the_newest_release_is_still_there_by_name
    wsl2 = machine("560.94", "GeForce RTX 3090")
    wsl2.detection.virtual = "wsl2"
    assert_equal "2.21.0", decide("install tensorflow-gpu", on: wsl2).plan.stack.tensorflow
    named = decide("install tensorflow-gpu@2.22", name: "tensorflow-gpu@2.22", on: wsl2)
    assert_match(/TensorFlow 2.22.1 .* is reported to fail under WSL2/, named.warnings.first)
  end

  def test_windows_numbers_the_last_branch_for_pascal_beyond_it
    line = "install tensorflow-gpu"
    assert_nil decide(line, on: machine("581.57", "GeForce GTX 1080")).refusal
    assert_match(/no longer drives/,
                 decide(line, on: machine("591.44", "GeForce GTX 1080")).refusal)
  end

  def test_a_small_card_beside_a_large_one_is_left_out_with_a_warning
    state = decide("install tensorflow-gpu", on: machine("580.95.05", "Quadro K620", "RTX 4090"))
    assert_equal ["8.9"], state.plan.capabilities
    assert_match(/ignores the Quadro K620.*--with-cc=5.0,8.9/, state.warnings.first)
  end

  def test_a_value_that_cannot_be_read_is_quoted
    said = release("install tensorflow-gpu --with-cc=8.6", "HOMEBREW_TFGPU_DRIVER" => "$(id)")
    assert_includes said, "'$(id)' is not a driver"
  end
end
