# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/doctor/user_variables"

class UserVariablesTest < Minitest::Test
  def setup
    @root = Dir.mktmpdir
  end

  def teardown
    FileUtils.rm_rf(@root)
  end

  def test_they_come_from_the_nearest_process_outside_homebrew
    write "proc/7/environ", "HOMEBREW_LIBRARY=/brew\0"
    write "proc/7/status", "Name:\truby\nPPid:\t5\n"
    write "proc/5/environ", "A=\xFF\0CUDA_VISIBLE_DEVICES=\0LD_LIBRARY_PATH=/run/my driver/lib\0"
    assert_equal({ "LD_LIBRARY_PATH" => "/run/my driver/lib", "CUDA_VISIBLE_DEVICES" => "" }, variables)
  end

  def test_a_stated_value_is_final_and_a_grant_beats_a_profile
    write "proc/7/environ", "CUDA_VISIBLE_DEVICES=2\0LD_LIBRARY_PATH=/job\0"
    write "home/.bashrc", "export CUDA_VISIBLE_DEVICES=0\nexport LD_LIBRARY_PATH=/mine:$LD_LIBRARY_PATH\n"
    assert_equal({ "LD_LIBRARY_PATH" => "/job:/mine", "CUDA_VISIBLE_DEVICES" => "2" }, variables)
    assert_equal "/said", variables("HOMEBREW_TFGPU_LD_LIBRARY_PATH" => "/said")["LD_LIBRARY_PATH"]
  end

  def test_a_profile_is_read_as_people_write_it
    write "home/.bashrc", <<~'SH'.gsub("\n", "\r\n")
      CUDA_HOME="/opt/cuda 12"  # for work
      export LD_LIBRARY_PATH="$CUDA_HOME/lib64${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}"
      export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$UNKNOWN/lib:~/lib
      export CUDA_VISIBLE_DEVICES='1,3'; echo set
    SH
    assert_equal({ "LD_LIBRARY_PATH" => "#{@root}/home/lib:/opt/cuda 12/lib64", "CUDA_VISIBLE_DEVICES" => "1,3" },
                 variables)
  end

  def test_a_line_that_may_never_run_is_not_applied
    write "home/.zshrc", "export CUDA_VISIBLE_DEVICES=5\n"
    write "home/.bashrc", <<~SH
      cpu() {
        export CUDA_VISIBLE_DEVICES=-1
      }
      CUDA_VISIBLE_DEVICES=4 some-command
      export CUDA_VISIBLE_DEVICES=$(free-gpu)
      export CUDA_VISIBLE_DEVICES=$SLURM_JOB_GPUS
    SH
    assert_empty variables("SHELL" => "/bin/bash")
  end

  private

  def variables(env = {})
    TFGPU::UserVariables.new(env: env.merge("HOME" => "#{@root}/home"), root: @root, parent: 7).to_h
  end

  def write(path, content)
    FileUtils.mkdir_p(File.dirname("#{@root}/#{path}"))
    File.binwrite("#{@root}/#{path}", content)
  end
end
