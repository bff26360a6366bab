# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"

# A compile would be refused wherever the tests' own disk has less than 30 GB free.
module RoomyDisk
  def free_bytes(_folder)
    10**12
  end
end
TFGPU::Paths.singleton_class.prepend(RoomyDisk)

class FormulaStateTest < Minitest::Test
  include Machines

  def chosen(*arguments, **options)
    state = decide(*arguments, **options)
    assert_nil state.refusal
    [state.plan.stack.id, *state.plan.capabilities].join(" ")
  end

  def refusal(*arguments, **options)
    state = decide(*arguments, **options)
    assert_nil state.plan&.title
    state.refusal
  end

  def test_an_option_is_found_however_it_is_written
    ["install tensorflow-gpu --with-cc=5.0",
     "install --with-cc 5.0 org/tfgpu/tensorflow-gpu",
     "install -vd --formula --cc=gcc-12 --with-cc=SM_50 -- Tensorflow-GPU",
     "install --with-cc=5 --with-cc= --unknown ./Formula/tensorflow-gpu.rb"].each do |line|
      assert_equal "2.16.2-cuda12.3 5.0", chosen(line), line
    end
    assert_equal "2.2.3-cuda10.1 3.0 6.1",
                 chosen("install tensorflow-gpu --with-cc=6.1 --with-cc=3.0")
  end

  def test_a_source_build_is_asked_for_by_any_form_of_the_flag
    %w[-s -vs -sv --build-from-source --build-from].each do |flag|
      line = "install #{flag} tensorflow-gpu --with-cc=3.0"
      assert_equal "2.3.4-cuda10.1-source 3.0", chosen(line), line
    end
  end

  def test_flags_count_only_when_installing_and_only_for_a_named_formula
    install("--with-cc=3.0")
    ["cleanup -s tensorflow-gpu",
     "install -s dependent --with-cc=8.6",
     "info tensorflow-gpu --with-cc=8.6",
     "install -s tensorflow-gpu@2.14"].each do |line|
      assert_equal "2.2.3-cuda10.1 3.0", chosen(line), line
    end
  end

  def test_the_environment_stands_in_for_a_missing_option
    env = { "HOMEBREW_TFGPU_CC" => " 8.6\r", "HOMEBREW_TFGPU_CUDA" => "12.9",
            "HOMEBREW_TFGPU_CUDNN" => "" }
    assert_equal "2.22.1-cuda12.9 8.6", chosen("install dependent", env: env)
    assert_equal "2.22.1-cuda12.9 6.1", chosen("install tensorflow-gpu --with-cc=6.1", env: env)
  end

  def test_a_command_that_installs_nothing_does_not_look_at_the_machine
    untouchable = Object.new
    install("--with-cc=8.6")
    assert_equal "2.22.1-cuda12.5 8.6", chosen("outdated", on: untouchable)
    state = decide("info tensorflow-gpu@2.14", name: "tensorflow-gpu@2.14", on: untouchable)
    assert_nil state.refusal
  end

  def with_cards(text)
    ["install", "tensorflow-gpu", "--with-cc=#{text}"]
  end

  def test_a_card_can_be_named
    assert_equal "2.22.1-cuda12.5 6.1", chosen(with_cards("GTX 1080 Ti"))
    assert_equal "2.16.2-cuda12.3 5.2 8.6", chosen(with_cards("rtx 3090, 5.2"))
    assert_match(/GTX 860M was sold with .*3\.0.*5\.0/, refusal(with_cards("GTX 860M")))
    assert_match(/not a compute capability/, refusal(with_cards("Radeon \xFF")))
  end

  def test_with_no_option_the_machine_decides
    two_k80 = machine("470.256.02", "Tesla K80", "Tesla K80")
    assert_equal "2.14.1-cuda11.8 3.7", chosen("install tensorflow-gpu", on: two_k80)
    mixed = machine("535.183.01", "GeForce GTX 970", "RTX 3090")
    assert_equal "2.16.2-cuda12.3 5.2 8.6", chosen("install tensorflow-gpu", on: mixed)
  end

  def test_a_machine_that_does_not_settle_the_plan_is_refused
    line = "install tensorflow-gpu"
    assert_match(/No NVIDIA card was found.*--with-cc=8.6/m, refusal(line))
    ambiguous = machine(nil, "GeForce GTX 860M")
    assert_match(/could not be identified.*3.0 or 5.0/m, refusal(line, on: ambiguous))
    too_far_apart = machine("470.256.02", "GTX 680", "RTX 3090")
    assert_match(/--with-cc=3.0\n.*--with-cc=8.6/, refusal(line, on: too_far_apart))
    assert_match(/x86_64.*JetPack/, refusal("#{line} --with-cc=8.6", on: machine(arch: "aarch64")))
  end

  def test_the_driver_and_the_cpu_enter_the_choice
    line = "install tensorflow-gpu --with-cc=6.1"
    assert_equal "2.3.4-cuda10.1 6.1", chosen(line, on: machine("418.87.00"))
    assert_equal "1.4.1-cuda8.0 6.1", chosen(line, on: machine(avx: false))
    assert_match(/Driver 340.108 is too old/, refusal(line, on: machine("340.108")))
    assert_match(/last driver branch is 580/,
                 refusal(line, on: machine("590.48.01", "GeForce GTX 1080")))
  end

  def test_an_explicit_capability_wins_over_the_machine_with_a_warning
    here = machine("535.183.01", "GeForce RTX 3090")
    state = decide("install tensorflow-gpu --with-cc=3.0", on: here)
    assert_equal "2.2.3-cuda10.1", state.plan.stack.id
    assert_match(/no card of compute capability 3.0. It has GeForce RTX 3090/, state.warnings.first)
  end

  def test_reinstall_keeps_the_request_until_an_option_starts_another
    install("--with-cc=8.6 --with-cuda=12.9")
    assert_equal "2.22.1-cuda12.9 8.6", chosen("reinstall tensorflow-gpu")
    assert_equal "2.14.1-cuda11.8 8.6", chosen("reinstall tensorflow-gpu --with-cuda=11.8")
    assert_equal "2.16.2-cuda12.3 5.0", chosen("reinstall tensorflow-gpu --with-cc=5.0")
    assert_equal "2.22.1-cuda12.5 6.1",
                 chosen("reinstall tensorflow-gpu --with-cc=auto", on: machine(nil, "GTX 1080"))
  end

  def test_install_over_a_keg_is_refused_only_for_another_request
    install("--with-cc=8.6")
    assert_equal "2.22.1-cuda12.5 8.6", chosen("install tensorflow-gpu --with-cc=sm_86")
    ["install tensorflow-gpu --with-cuda=12.9",
     "upgrade tensorflow-gpu --with-cc=5.0"].each do |line|
      assert_match(%r{brew reinstall org/tfgpu/tensorflow-gpu --with-cc=}, refusal(line))
    end
  end

  def test_an_upgrade_to_an_adapted_wheel_names_the_way_back
    old = machine("390.157")
    keg = install("--with-cc=3.0", env: { "HOMEBREW_TFGPU_DRIVER" => "390.157" })
    keg.write(keg.plan.merge("request" => keg.plan["request"].merge("stated" => [])))
    refute_match(/This replaces/, decide("upgrade", on: old).announcement)
    assert_match(/This replaces TensorFlow 1.4.1.*\n.*tensorflow-gpu@1.4 --with-cc=3.0/,
                 decide("upgrade", on: machine("470.256.02")).announcement)
  end

  def test_a_keg_stays_on_its_major_version_until_an_option_asks_for_more
    keg = install("--with-cc=3.0", env: { "HOMEBREW_TFGPU_DRIVER" => "390.157" })
    any_driver = keg.plan["request"].merge("stated" => [], "driver" => nil)
    keg.write(keg.plan.merge("request" => any_driver))
    ["upgrade", "outdated", "install tensorflow-gpu", "reinstall tensorflow-gpu"].each do |line|
      assert_equal "1.15.5", decide(line).plan.stack.tensorflow, line
    end
    assert_match(/brew reinstall \S+ --with-cc=3.0/,
                 refusal("install tensorflow-gpu --with-cc=3.0"))
    assert_equal "2.2.3-cuda10.1 3.0", chosen("reinstall tensorflow-gpu --with-cc=3.0")
  end

  def test_an_upgrade_goes_back_only_from_a_release_that_is_reported_to_fail
    install("--with-cc=8.6")
    wsl2 = machine("560.94", "GeForce RTX 3090")
    wsl2.detection.virtual = "wsl2"
    state = decide("upgrade tensorflow-gpu", on: wsl2)
    assert_equal ["2.21.0", 1], [state.plan&.stack&.tensorflow, state.version_scheme]
    assert_equal 0, decide("upgrade", on: machine("470.256.02", "GeForce RTX 3090")).version_scheme
  end

  def test_a_compile_never_starts_unasked
    assert_match(/hours.*--with-cc=3.0 --with-cuda=10.2 --build-from-source/m,
                 refusal("install libtensorflow --with-cc=3.0 --with-cuda=10.2",
                         name: "libtensorflow"))
    install("--with-cc=3.0 -s")
    assert_match(/brew reinstall \S+ --with-cc=3.0 --build-from-source/,
                 refusal("reinstall tensorflow-gpu"))
    assert_equal "2.3.4-cuda10.1-source 3.0", chosen("upgrade")
  end

  def test_the_plan_survives_a_killed_reinstall
    install("--with-cc=3.5", suffix: ".reinstall")
    File.delete(File.join(install("--with-cc=8.6").path, "INSTALL_RECEIPT.json"))
    assert_equal "2.14.1-cuda11.8 3.5", chosen("reinstall tensorflow-gpu")
  end

  def test_a_damaged_or_newer_plan_file_is_named_and_a_new_request_fixes_it
    keg = install("--with-cc=8.6")
    sound = File.read(keg.plan_path)
    damaged = ["", "[]", "\xFF", sound[0, 200], sound.sub('"8.6"', "8.6")]
    causes = damaged.to_h { |content| [content, /damaged/] }
    causes[sound.sub('"format": 1', '"format": 2')] = /newer release/
    causes.each do |content, cause|
      File.binwrite(keg.plan_path, content)
      assert_match cause, refusal("reinstall tensorflow-gpu")
      assert_nil decide("info tensorflow-gpu").refusal
      assert_equal "2.22.1-cuda12.5 6.1", chosen("reinstall tensorflow-gpu --with-cc=6.1")
    end
  end

  def test_each_formula_hands_its_own_plan_to_its_build
    env = {}
    line = "install tensorflow-gpu tensorflow-gpu@2.14 --with-cc=6.1"
    decide(line, name: "tensorflow-gpu", env: env).hand_over
    decide(line, name: "tensorflow-gpu@2.14", env: env).hand_over
    assert_equal "2.22.1-cuda12.5 6.1", chosen(nil, env: env)
    assert_equal "2.14.1-cuda11.8 6.1", chosen(nil, name: "tensorflow-gpu@2.14", env: env)
    refute_predicate decide(nil, env: env), :compile?
    refute_predicate decide(nil), :handed_over?
  end
end
