"""The check of cuDNN's first use, against a stand-in that aborts late as cuDNN 8 does."""

import json
import subprocess
import sys

import pytest

from rubies import ROOT
from standins import driver
from standins.packages import library

PACKAGE = ROOT / "lib/python/tfgpu_stack"
IMPORTS = """import ctypes
from tfgpu_stack import driver_name
from tfgpu_stack.probes import first_use"""
BROKEN_NVRTC = """int nvrtcCreateProgram(void) { return 0; }
int nvrtcCompileProgram(void) { return 7; }
const char *nvrtcGetErrorString(void) { return "no builtins"; }"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lib").mkdir()
    for name, content in driver.late_cudnn().items():
        (tmp_path / "lib" / name).write_bytes(content)
    return tmp_path / "lib"


def fault(folder, **env):
    command = [sys.executable, "-B", PACKAGE / "probes", "first_use", folder]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    (result,) = json.loads(done.stdout)["libraries"]
    assert done.returncode == bool(result["fault"])
    return result["fault"]


def python(code, **env):
    env["PYTHONPATH"] = str(PACKAGE.parent)
    code = f"{IMPORTS}\n{code}"
    return subprocess.check_output([sys.executable, "-B", "-c", code], env=env, text=True).strip()


def test_whole_libraries_pass_also_through_links(folder, tmp_path):
    assert fault(folder) is None
    (folder / "libnvrtc.so").rename(tmp_path / "libnvrtc.so.11.2")
    (folder / "libnvrtc.so").symlink_to(tmp_path / "libnvrtc.so.11.2")
    assert fault(folder) is None


def test_an_abort_is_survived_and_quoted(folder):
    (folder / "libnvrtc.so").unlink()
    assert fault(folder).startswith(
        "it stops the process with SIGABRT: Could not load library. Error: libnvrtc.so"
    )


def test_a_library_that_only_the_machine_has_is_a_fault(folder, tmp_path):
    (folder / "libnvrtc.so").rename(tmp_path / "libnvrtc.so")
    assert (
        fault(folder, LD_LIBRARY_PATH=str(tmp_path))
        == f"it opens {tmp_path}/libnvrtc.so, outside the keg"
    )


def test_nvrtc_has_to_compile_only_for_a_cudnn_that_uses_it(folder):
    (folder / "libnvrtc.so").write_bytes(library("libnvrtc.so.10.1", BROKEN_NVRTC))
    assert fault(folder) == "NVRTC cannot compile: no builtins"
    (folder / "libcudnn.so.8").unlink()
    (folder / "libcudnn.so.7").write_bytes(library("libcudnn.so.7"))
    assert fault(folder) is None


def test_cudnn_9_needs_the_engines_that_it_opens_only_with_a_card(tmp_path):
    cudnn = library("libcudnn.so.9", "int cudnnGraphVersionCheck(void) { return 0; }")
    (tmp_path / "libcudnn.so.9").write_bytes(cudnn)
    for name in ("heuristic", "engines_precompiled", "engines_runtime_compiled"):
        assert fault(tmp_path).startswith(f"libcudnn_{name}.so.9: cannot open")
        (tmp_path / f"libcudnn_{name}.so.9").write_bytes(library(f"libcudnn_{name}.so.9"))
    assert fault(tmp_path) is None


def test_the_bare_name_of_the_driver_is_missed_until_it_is_provided(folder, tmp_path):
    check = f"print(first_use.check(['libcudnn.so.8'], ['{folder}'], ['{folder}'])[0]['fault'])"
    env = {"LD_LIBRARY_PATH": str(driver.build(tmp_path))}
    assert "libcuda.so" in python(check, **env)
    assert python(f"driver_name.provide(); {check}", **env) == "None"


def test_the_bare_name_reaches_the_driver_and_not_a_toolkits_stub(tmp_path):
    (driver.build(tmp_path) / "libcuda.so").write_bytes(
        library("libcuda.so.1", "int cuInit(void) { return 34; }")
    )
    code = "print([ctypes.CDLL(name).cuInit(0) for name in ('libcuda.so', 'libcuda.so.1')])"
    assert python(code, LD_LIBRARY_PATH=str(tmp_path)) == "[34, 34]"
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    assert (
        python(f"driver_name.provide(); {code}", LD_LIBRARY_PATH=str(tmp_path), TMPDIR=str(scratch))
        == "[0, 0]"
    )
    assert not list(scratch.iterdir())


def test_with_no_driver_nothing_takes_its_name(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("damaged")
    code = "driver_name.provide(); print(driver_name.is_loaded('libcuda.so'))"
    assert python(code, LD_LIBRARY_PATH=str(tmp_path)) == "False"
