"""The user's variables, as the doctor and `verify` recover them under Homebrew."""

import pytest

from tfgpu_cli.doctor.variables import user_variables


@pytest.fixture
def variables(tmp_path):
    return lambda **env: user_variables(
        {"HOME": f"{tmp_path}/home", "HOMEBREW_LIBRARY": "/brew", **env}, tmp_path, 7
    )


def test_they_come_from_the_nearest_process_outside_homebrew(write, variables):
    write("proc/7/environ", "HOMEBREW_LIBRARY=/brew\0")
    write("proc/7/status", "Name:\truby\nPPid:\t5\n")
    write("proc/5/environ", "A=\udcff\0CUDA_VISIBLE_DEVICES=\0LD_LIBRARY_PATH=/run/my driver/lib\0")
    assert variables() == {"LD_LIBRARY_PATH": "/run/my driver/lib", "CUDA_VISIBLE_DEVICES": ""}


def test_a_stated_value_is_final_and_a_grant_beats_a_profile(write, variables):
    write("proc/7/environ", "CUDA_VISIBLE_DEVICES=2\0LD_LIBRARY_PATH=/job\0")
    write(
        "home/.bashrc",
        "export CUDA_VISIBLE_DEVICES=0\nexport LD_LIBRARY_PATH=/mine:$LD_LIBRARY_PATH\n",
    )
    assert variables() == {"LD_LIBRARY_PATH": "/job:/mine", "CUDA_VISIBLE_DEVICES": "2"}
    assert variables(HOMEBREW_TFGPU_LD_LIBRARY_PATH="/said")["LD_LIBRARY_PATH"] == "/said"


def test_a_profile_is_read_as_people_write_it(write, variables, tmp_path):
    lines = [
        'CUDA_HOME="/opt/cuda 12"  # for work',
        'export LD_LIBRARY_PATH="$CUDA_HOME/lib64${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}"',
        "export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$UNKNOWN/lib:~/lib",
        "export CUDA_VISIBLE_DEVICES='1,3'; echo set",
    ]
    write("home/.bashrc", "\ufeff" + "\r\n".join(lines))
    assert variables() == {
        "LD_LIBRARY_PATH": f"{tmp_path}/home/lib:/opt/cuda 12/lib64",
        "CUDA_VISIBLE_DEVICES": "1,3",
    }


def test_a_line_that_may_never_run_is_not_applied(write, variables):
    write("home/.zshrc", "export CUDA_VISIBLE_DEVICES=5\n")
    lines = [
        "cpu() {\n  export CUDA_VISIBLE_DEVICES=-1\n}",
        "CUDA_VISIBLE_DEVICES=4 some-command",
        "export CUDA_VISIBLE_DEVICES=$(free-gpu)",
        "export CUDA_VISIBLE_DEVICES=$SLURM_JOB_GPUS",
    ]
    write("home/.bashrc", "\n".join(lines))
    assert variables(SHELL="/bin/bash") == {}


def test_outside_homebrew_only_the_real_environment_counts(write, tmp_path):
    write("proc/7/environ", "CUDA_VISIBLE_DEVICES=2\0")
    write("home/.bashrc", "export LD_PRELOAD=/unset/since.so\n")
    env = {"HOME": f"{tmp_path}/home", "LD_LIBRARY_PATH": "/lib"}
    assert user_variables(env, tmp_path, 7) == {"LD_LIBRARY_PATH": "/lib"}
