# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"
require "tfgpu/doctor/verification"

class VerificationTest < Minitest::Test
  include Machines

  NO_DEVICES = { "error" => nil, "libraries" => [], "devices" => [] }.freeze

  # The keg's tf-python is a script that prints this report.
  def verify(report, script: "exit 1", on: machine, **options)
    keg = install("--with-cc=8.6")
    FileUtils.mkdir_p(File.join(keg.path, "bin"))
    launcher = File.join(keg.path, "bin/tf-python")
    File.write(launcher, "#!/bin/sh\ncat <<'END'\n#{report && JSON.generate(report)}\nEND\n#{script}\n", perm: 0o755)
    TFGPU::Verification.new(keg, machine: on, env: {}, **options)
  end

  def test_no_gpu_is_a_failure_even_if_the_probe_exits_zero
    verification = verify(NO_DEVICES, script: "exit 0")
    refute_predicate verification, :passed?
    assert_match(/found no usable GPU.*HOMEBREW_TFGPU_NO_GPU=1/m, verification.failure)
    assert_nil verification.to_h["evidence"]
  end

  def test_the_cause_is_taken_from_tensorflows_log
    log = File.expand_path("../../samples/logs/tf1.4-after-upgrade.txt", __dir__)
    failure = verify(NO_DEVICES, script: "cat '#{log}' >&2", on: machine("535.183.01", "RTX 3090")).failure
    assert_includes failure, TFGPU.data("diagnoses")["causes"]["driver-mismatch"]["fix"]
  end

  def test_a_crash_is_named
    failure = verify(nil, script: "kill -ILL $$", on: machine("535.1", "RTX 3090")).failure
    assert_match(/stopped on SIGILL.*AVX/m, failure)
  end

  def test_a_denied_test_prints_the_commands_that_work
    device = File.join(cellar, "nvidiactl").tap { |path| FileUtils.touch(path) }
    verification = verify(NO_DEVICES, sandboxed: true, device: device)
    refute_match(/sandbox/, verification.failure)
    verification.define_singleton_method(:open_device) { |_| raise Errno::EACCES }
    assert_match(/brew tfgpu verify.*HOMEBREW_NO_SANDBOX_LINUX=1 brew test tensorflow-gpu/m, verification.failure)
  end

  def test_the_json_report_has_no_path_of_the_user
    fault = "NotFoundError: /home/ada/project/model.py on /job:localhost/replica:0, see https://example.com/a/b"
    report = JSON.generate(verify(NO_DEVICES.merge("error" => "#{fault} in #{cellar}/x/y.so")).to_h)
    refute_match(/ada|#{Regexp.escape(cellar)}/, report)
    assert_includes report, ".../model.py on /job:localhost/replica:0, see https://example.com/a/b"
  end
end
