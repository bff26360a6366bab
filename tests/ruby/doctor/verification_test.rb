# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"
require "tfgpu/doctor/verification"

# The real probes, over a stand-in TensorFlow. tests/probes/test_verify.py has what they judge by themselves.
class VerificationTest < Minitest::Test
  include Machines

  MODULE = File.expand_path("../../standins/tensorflow_module.py", __dir__)

  # The keg's Python is the system's. `start` is shell code that runs before it.
  def verify(gpu = nil, start: "", cards: "8.6", on: machine("535.183.01", "RTX 3090"), env: {}, **options)
    keg = install("--with-cc=#{cards}")
    FileUtils.mkdir_p(["bin", "libexec/bin"].map { |folder| File.join(keg.path, folder) })
    File.write("#{keg.path}/libexec/tensorflow.py", File.read(MODULE).sub("VERSION", "2.22.0"))
    File.write("#{keg.path}/libexec/pyvenv.cfg", "home = /usr/bin\n")
    FileUtils.ln_sf("/usr/bin/python3", "#{keg.path}/libexec/bin/python")
    File.write("#{keg.path}/bin/tf-python", <<~SH, perm: 0o755)
      #!/bin/sh
      #{start}
      PYTHONPATH='#{keg.path}/libexec' #{if gpu
                                           "HOMEBREW_STANDIN_GPU=#{gpu}"
      end} exec '#{keg.path}/libexec/bin/python' "$@"
    SH
    variables = TFGPU::UserVariables.new(env: env, root: cellar)
    TFGPU::Verification.new(keg, machine: on, env: {}, variables: variables, **options)
  end

  def sandbox(error)
    FileUtils.mkdir_p("#{cellar}/dev")
    FileUtils.touch("#{cellar}/dev/nvidiactl")
    TFGPU::Sandbox.new(root: cellar).tap do |it|
      it.define_singleton_method(:open_device) do |_|
        error && raise(error)
      end
    end
  end

  def test_no_gpu_is_a_failure_and_no_other_stack_would_help
    verification = verify(on: machine)
    assert_match(/found no usable GPU.*HOMEBREW_TFGPU_NO_GPU=1/m, verification.failure)
    refute_match(/next stack/, verification.failure)
    assert_nil verification.to_h["evidence"]
  end

  def test_the_cause_is_taken_from_tensorflows_log
    log = File.expand_path("../../samples/logs/tf1.4-after-upgrade.txt", __dir__)
    verification = verify(start: "cat '#{log}' >&2; exit 1")
    assert_includes verification.failure, TFGPU.data("diagnoses")["causes"]["driver-mismatch"]["fix"]
  end

  def test_a_python_that_crashes_is_named
    assert_match(/stopped on SIGILL.*AVX/m, verify(start: "kill -ILL $$").failure)
    refute_predicate verify(start: "exit 0"), :passed?
  end

  def test_after_a_failure_comes_the_command_for_a_stack_that_this_driver_runs
    failure = verify("aborts", on: machine("470.256.02", "RTX 3090")).failure
    assert_match(/SIGABRT, at convolution.*the stand-in gives up/, failure)
    assert_match(%r{^  brew install \S+/tensorflow-gpu@2.14 --with-cc=8.6$}, failure)
  end

  def test_the_users_variables_reach_tensorflow
    start = '[ "$LD_LIBRARY_PATH" = /run/driver ] || exit 1'
    assert_predicate verify("works", start: start, env: { "HOMEBREW_TFGPU_LD_LIBRARY_PATH" => "/run/driver" }),
                     :passed?
    failure = verify("works", env: { "CUDA_VISIBLE_DEVICES" => "" }).failure
    assert_includes failure, TFGPU.data("diagnoses")["causes"]["gpu-hidden"]["fix"]
  end

  def test_a_card_that_is_detected_and_not_used_is_a_failure_unless_it_was_left_out
    two = machine("535.183.01", "RTX 3090", "GTX 1080")
    assert_match(/uses 1 of the 2 cards/, verify("works", cards: "6.1,8.6", on: two).failure)
    assert_predicate verify("works", cards: "6.1,8.6", on: two, env: { "CUDA_VISIBLE_DEVICES" => "1" }), :passed?
    assert_predicate verify("works", cards: "8.6", on: two), :passed?
  end

  def test_brew_test_passes_on_all_else_where_only_the_sandbox_hides_the_card
    hidden = verify(sandboxed: true, sandbox: sandbox(Errno::EACCES))
    assert_predicate hidden, :passed?
    assert_match(/ok      convolution.*Placement on a GPU was not tested.*brew tfgpu verify tensorflow-gpu/m,
                 hidden.to_s)
    assert_nil hidden.to_h["evidence"]
  end

  def test_brew_test_fails_where_more_than_the_sandbox_is_wrong
    denied = { sandboxed: true, sandbox: sandbox(Errno::EACCES) }
    assert_match(/no usable GPU/, verify(on: machine, **denied).failure)
    assert_match(/needs driver/, verify(on: machine("470.256.02", "RTX 3090"), **denied).failure)
    assert_match(/no usable GPU/, verify(sandboxed: true, sandbox: sandbox(Errno::EPERM)).failure)
    assert_match(/it ran on CPU/, verify("falls-back", sandboxed: true, sandbox: sandbox(nil)).failure)
  end

  def test_the_json_report_has_no_path_of_the_user
    fault = "NotFoundError: /home/ada/project/model.py on /job:localhost/replica:0, see https://example.com/a/b"
    report = JSON.generate(verify(start: "echo '#{fault} in #{cellar}/x/y.so' >&2; exit 1").to_h)
    refute_match(/ada|#{Regexp.escape(cellar)}/, report)
    assert_includes report, ".../model.py on /job:localhost/replica:0, see https://example.com/a/b"
  end

  def test_the_report_of_the_c_probe_is_judged_whatever_its_exit_code
    checks = [{ "name" => "MatMul", "fault" => "it gave 0" }]
    { []                                            => "TensorFlow found no usable GPU.",
      [{ "device" => "GPU:0", "checks" => checks }] => "MatMul failed on GPU:0: it gave 0" }
      .each do |devices, fault|
      run = TFGPU::Subprocess.capture(["echo", JSON.generate("libraries" => [], "devices" => devices)], timeout: 60)
      assert_equal [fault], TFGPU::Outcome.of_c(run, title: "", known: {}, skip: nil).faults
    end
  end
end
