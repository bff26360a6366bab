# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/install/job"

class JobTest < Minitest::Test
  FormulaState = Struct.new(:plan, :user_inputs, :compile?)

  def setup
    @folder = Dir.mktmpdir
    folders = [:prefix, :opt_prefix, :buildpath, :logs, :cache].to_h { |name| [name, @folder] }
    unused = { system: nil, route: Struct.new(:job), clients: {}, archives: {}, heading: nil }
    @job = TFGPU::Job.new(FormulaState.new, **unused, **folders)
  end

  def teardown
    FileUtils.rm_rf(@folder)
  end

  def test_an_interrupt_stops_a_program_that_ignores_it
    file = File.join(@folder, "pid")
    script = "trap '' INT TERM; echo $$ > new; mv new pid; exec sleep 600"
    running = Thread.new { @job.run("sh", "-c", script) }
    running.report_on_exception = false
    sleep 0.01 until File.exist?(file)
    running.raise(Interrupt)
    assert_raises(Interrupt) { running.join }
    assert_raises(Errno::ESRCH) { Process.kill(0, File.read(file).to_i) }
  end

  def test_a_program_that_is_missing_or_killed_is_a_failure
    missing = assert_raises(TFGPU::Job::Failed) { @job.run("#{@folder}/none") }
    assert_match "could not be started", missing.message
    killed = assert_raises(TFGPU::Job::Failed) { @job.run("sh", "-c", "echo half; kill $$") }
    assert_match "half", killed.message
  end
end
