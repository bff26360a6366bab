"""The notice and the driver's cache at an adapted wheel's first run, in Python and in C alike."""

import os
import subprocess

import pytest

from rubies import ROOT
from standins import driver
from standins.environment import STACK, TFGPU

SHOW_CACHE = "import os, tensorflow; print(os.environ.get('CUDA_CACHE_PATH', ''))"
PROGRAM = f"""#define _GNU_SOURCE
#include "first_run.h"
int main(void) {{
  keep_kernels("{STACK["id"]}", "3.0", COMPILED_BYTES);
  puts(getenv("CUDA_CACHE_PATH") ?: "");
}}"""


@pytest.fixture
def machine(whole, tmp_path):
    """The variables of a machine with a driver and a new home."""
    whole.describe(adapted=True)
    return {
        "HOME": str(tmp_path / "my home"),
        "LD_LIBRARY_PATH": str(driver.build(tmp_path)),
        "TFGPU_SKIP_CHECKS": "1",  # test_proof.py has the comparison that would come first.
    }


@pytest.fixture
def start(whole, machine, tmp_path):
    """Starts a Python and a C program. Returns the cache that both name, and what both say."""
    command = [
        "cc",
        "-Wall",
        "-Werror",
        f"-I{ROOT}/lib/c",
        "-o",
        tmp_path / "program",
        "-x",
        "c",
        "-",
        "-ldl",
    ]
    subprocess.run(command, input=PROGRAM, text=True, check=True)

    def run(**env):
        c = whole.run([tmp_path / "program"], None, machine | env)
        python = whole.python(SHOW_CACHE, **machine | env)
        assert (python.stdout, python.stderr) == (c.stdout, c.stderr)
        return c.stdout.strip(), c.stderr

    return run


def fill(cache, megabytes):
    os.makedirs(f"{cache}/a/3", exist_ok=True)
    with open(f"{cache}/a/3/kernels", "wb") as file:
        file.truncate(megabytes * 10**6)


def test_the_notice_comes_until_the_stacks_own_cache_has_the_kernels(start, machine):
    fill(f"{machine['HOME']}/.nv/ComputeCache", 200)
    cache, said = start()
    assert (
        cache == f"{machine['HOME']}/.nv/ComputeCache-{STACK['id']}/libcuda.so.1"
        and os.path.isdir(cache)
    )
    assert said.startswith("tfgpu: First run:") and said.endswith(
        f"happens once: they are kept in {cache}.\n"
    )
    fill(cache, 5)
    assert start() == (cache, said)
    fill(cache, 89)
    assert start() == (cache, "")


def test_the_notice_comes_again_after_an_update_of_the_driver(start, tmp_path):
    fill(start()[0], 89)
    (tmp_path / "libcuda.so.1").rename(tmp_path / "libcuda.so.470.256.02")
    (tmp_path / "libcuda.so.1").symlink_to("libcuda.so.470.256.02")
    assert start()[1].endswith("/libcuda.so.470.256.02.\n")


def test_the_users_own_cache_is_kept(start, tmp_path):
    fill(tmp_path / "mine", 89)
    assert start(CUDA_CACHE_PATH=f"{tmp_path}/mine") == (f"{tmp_path}/mine", "")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"CUDA_CACHE_DISABLE": "1"}, "CUDA_CACHE_DISABLE is set"),
        ({"CUDA_CACHE_MAXSIZE": "33554432"}, "CUDA_CACHE_MAXSIZE is too small"),
        ({"CUDA_CACHE_PATH": "/dev/null/cache"}, "/dev/null/cache cannot be written"),
    ],
)
def test_a_cache_that_cannot_keep_them_is_named(start, env, cause):
    assert f"at every start, because {cause}" in start(**env)[1]


def test_nothing_is_said_where_no_card_will_be_used_or_the_wheel_is_official(
    start, whole, machine, tmp_path
):
    assert start(CUDA_VISIBLE_DEVICES="")[1] == start(CUDA_VISIBLE_DEVICES="-1")[1] == ""
    whole.describe()
    assert whole.python(SHOW_CACHE, **machine).stdout == "\n"
    whole.describe(adapted=True)
    (tmp_path / "libcuda.so.1").write_text("no driver")
    assert start() == ("", "")


def test_the_notice_is_not_held_back_by_a_buffered_stream_as_in_python_3_8(whole, machine):
    code = "import os, sys; sys.stderr = open(2, 'w'); import tensorflow; os._exit(0)"
    assert whole.python(code, **machine).stderr.startswith("tfgpu: First run:")


def test_verify_passes_the_notice_on_while_the_probe_still_runs(whole, machine, tmp_path):
    go_on = tmp_path / "go on"
    with (whole.site / "tensorflow/__init__.py").open("a") as module:
        module.write(f"while not os.path.exists({str(go_on)!r}): time.sleep(0.05)")
    command = [*TFGPU, "verify", "--python", whole.folder]
    env = machine | {"HOMEBREW_STANDIN_GPU": "works"}
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            assert run.stderr.readline().startswith("tfgpu: First run:") and run.poll() is None
        finally:
            go_on.touch()
        out, err = run.communicate()
    assert (run.returncode, err) == (0, "") and "ok      top_k" in out


def test_verify_waits_longer_for_a_first_run_and_for_no_other(whole, machine):
    with (whole.site / "tensorflow/__init__.py").open("a") as module:
        module.write("time.sleep(3)")
    assert whole.verify("--no-speed", "--seconds=2.5", **machine).returncode == 0
    fill(f"{machine['HOME']}/.nv/ComputeCache-{STACK['id']}/libcuda.so.1", 89)
    assert "did not finish in 2 s" in whole.verify("--no-speed", "--seconds=2.5", **machine).stderr
