# frozen_string_literal: true

require_relative "../helper"
require "stringio"
require "tfgpu/cli/doctor"

class DoctorCommandTest < Minitest::Test
  LOG = File.expand_path("../../samples/logs/tf2.3-940mx.txt", __dir__)

  def test_a_log_gets_its_cause_the_line_and_the_fix
    code, out = doctor(LOG)
    assert_equal 0, code
    assert_match(/\(no-kernel-image\)\n  > .*no kernel image.*\n.*\n  What to do: .*--with-cc=auto/, out)
  end

  def test_standard_input_and_json
    _, out = doctor("-", "--json", input: File.read(LOG))
    assert_equal(["no-kernel-image"], JSON.parse(out)["causes"].map { |cause| cause["id"] })
  end

  def test_a_log_that_cannot_be_read_exits_two
    assert_equal 2, doctor("/no/such/log").first
  end

  def test_a_fault_of_the_machine_exits_one
    Dir.mktmpdir do |folder|
      File.write("#{folder}/nvidia-smi", "#!/bin/sh\necho Driver/library version mismatch\n", perm: 0o755)
      code, out = doctor("--json", cellar: folder, env: { "HOMEBREW_PATH" => folder })
      assert_equal [1, "driver-mismatch"], [code, JSON.parse(out).dig("causes", 0, "id")]
    end
  end

  private

  def doctor(*argv, input: "", **options)
    out = StringIO.new
    command = TFGPU::Commands::Doctor.new(stdin: StringIO.new(input), out: out, err: StringIO.new, **options)
    [command.run(argv), out.string]
  end
end
