# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"
require "tfgpu/choice/caveats"

class NoticesTest < Minitest::Test
  include Machines

  TABLE = TFGPU::Table.default

  def request(card, **pins)
    TFGPU::Request.new(formula: "tensorflow-gpu", os: "linux", capabilities: [card], avx: true,
                       **pins)
  end

  def caveats(options, **name)
    TFGPU::Caveats.for_keg(TABLE, install(options, **name).plan, "")
  end

  def test_caveats_advise_a_compile_only_where_no_newer_wheel_fits
    said = caveats("--with-cc=6.1", name: "tensorflow-gpu@1.15")
    assert_match(%r{can be had: TensorFlow 2.22.1.*\n  brew install org/tfgpu/tensorflow-gpu -},
                 said)
    refute_match(/source/, said)
    assert_match(/TensorFlow 2.3.4.*\n  brew reinstall \S+ --with-cc=3.0 --build-from-source/,
                 caveats("--with-cc=3.0"))
  end

  def test_an_announcement_names_the_next_newer_releases_and_their_reason
    old_driver = decide("install tensorflow-gpu", on: machine("470.82.01", "RTX 3090"))
    assert_includes old_driver.announcement, "fits. Not 2.15.1 to 2.22.1: it needs driver 525"
    new_driver = decide("install tensorflow-gpu", on: machine("580.95.05", "RTX 3090"))
    assert_includes new_driver.announcement, "fits.\n"
  end

  def test_a_compile_is_explained_by_the_code_of_a_reason_and_not_by_its_words
    plan = TFGPU::Search.new(TABLE, request("8.6", source: true)).plan
    passed_over = [{ "stack" => "A", "why" => "other words", "code" => "reported" },
                   { "stack" => "B", "why" => "it is reported", "code" => "no_kernels" }]
    inputs = TFGPU::UserInputs.new(plan, {})
    said = TFGPU::Source::Route.problems(plan, inputs, cellar,
                                         needs_flag: true, passed_over: passed_over)
    assert_equal ["A was passed over: other words."], said.grep(/passed over/)
  end

  def test_a_plan_file_of_the_first_release_gives_its_request_and_its_caveats
    keg = File.join(cellar, "tensorflow-gpu@2.14/2.14.1")
    FileUtils.mkdir_p(keg)
    FileUtils.cp(File.expand_path("../../released/425d03c/tfgpu-plan.json", __dir__), keg)
    FileUtils.touch(File.join(keg, "INSTALL_RECEIPT.json"))
    state = decide("upgrade", name: "tensorflow-gpu@2.14")
    assert_equal ["2.14.1-cuda11.8", ["3.5"]], [state.plan.stack.id, state.plan.capabilities]
    assert_operator state.plan.stack.revision, :>, state.keg.plan["revision"]
    said = TFGPU::Caveats.for_keg(TABLE, state.keg.plan, "")
    assert_includes said, "for compute capability 3.5.\nTested without"
  end
end
