# frozen_string_literal: true

require_relative "../helper"
require "io/wait"
require "tfgpu/support/subprocess"

class SubprocessTest < Minitest::Test
  def test_gives_both_streams_and_the_status
    result = sh('echo "$WORD"; echo err >&2; exit 3', env: { "WORD" => "out" })
    assert_equal ["out\n", "err\n", 3], [result.stdout, result.stderr, result.status.exitstatus]
    assert_equal [false, false],
                 [result.success?, result.timed_out?]
    assert_predicate sh("cat"), :success?
  end

  def test_output_is_valid_utf8
    assert_equal "\u00E9\uFFFD", sh("printf '\\303\\251\\377'").stdout
  end

  def test_a_lone_argument_is_a_program_and_never_a_shell_line
    result = TFGPU::Subprocess.capture(["echo a; echo b"], timeout: 30)
    assert_equal ["", nil, false, false],
                 [result.stdout, result.status, result.success?, result.timed_out?]
    assert_match(/No such file/, result.stderr)
  end

  def test_a_time_out_ends_the_programs_children_too
    Dir.mktmpdir do |folder|
      File.mkfifo("#{folder}/pipe")
      File.open("#{folder}/pipe", File::RDONLY | File::NONBLOCK) do |pipe|
        result = sh("sleep 600 > #{folder}/pipe & wait", timeout: 0.3)
        assert_equal [true, nil], [result.timed_out?, result.status]
        assert pipe.wait_readable(30), "the child still holds the pipe open"
        assert_equal "", pipe.read
      end
    end
  end

  def test_a_child_that_keeps_the_pipes_open_does_not_hold_up_the_answer
    result = sh("sleep 600 & echo $!")
    Process.kill("KILL", Integer(result.stdout))
    assert_predicate result, :success?
  end

  def test_a_flood_on_both_streams_is_cut_and_does_not_block
    result = sh("head -c 200000 /dev/zero >&2; head -c 17000000 /dev/zero")
    assert_equal [16 * 1024 * 1024, 200_000, true],
                 [result.stdout.bytesize, result.stderr.bytesize, result.success?]
  end

  private

  def sh(script, timeout: 30, **options)
    TFGPU::Subprocess.capture(["sh", "-c", script], timeout: timeout, **options)
  end
end
