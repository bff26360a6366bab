"""`tfgpu rehearse` and `check`, with the real uv, micromamba and driver, on stand-in packages."""

import json
import platform
import sys
from pathlib import Path

import pytest

from rubies import ROOT
from standins import kepler, packages, rehearsal
from tfgpu.cli import main

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="for x86_64 Linux"
)

STACK = {"tensorflow": "2.22.0", "cuda": "12.5", "cudnn": "9", "python": packages.PYTHON_VERSION}


@pytest.fixture(scope="module")
def locked(new_world):
    world = new_world()
    world.add_nvidia_packages()
    files = packages.tensorflow_files("2.22.0", [{"sm": [60, 70, 80, 90]}], "12", "9")
    files |= {"tensorflow/__init__.py": rehearsal.TENSORFLOW, "numpy.py": rehearsal.NUMPY}
    world.server.add_wheel("tensorflow", "2.22.0", files, ["nvidia-cuda-runtime-cu12"])
    runtime = {"nvidia/cuda_runtime/lib/libcudart.so.12": packages.library("libcudart.so.12")}
    world.server.add_wheel("nvidia-cuda-runtime-cu12", "12.5.82", runtime)
    write_stack(world)
    world.tfgpu("lock")
    return world, lock_file(world).read_bytes()


def write_stack(world, **changes):
    stack = {**STACK, "evidence": {"level": "installed"}, **changes}
    world.write("wheels.yaml", tensorflow={"2.22.0": {"source": "measured"}}, stacks={"new": stack})


def lock_file(world):
    return world.matrix / "locks/new.json"


@pytest.fixture
def world(locked, monkeypatch):
    world, lock = locked
    write_stack(world)
    lock_file(world).write_bytes(lock)
    monkeypatch.setenv("SECRET", "of the machine")
    return world


def recorded(world):
    runs = json.loads(lock_file(world).read_text())["rehearsals"]
    return {(run["capability"], run["virtual_memory"]): run["failure"] for run in runs}


def test_results_enter_the_lock_and_the_rules_but_a_crash_of_unknown_cause_does_not(world):
    run = world.tfgpu("rehearse", "--json", check=False)
    passing = ["6.0", "6.1", "7.0", "8.0", "8.6"]
    assert recorded(world) == {
        **{(card, True): None for card in passing},
        ("9.0", True): "PTX version 7.0 does not support target 'sm_90a'",
        ("6.0", False): "does not support CUDA Virtual Memory Management (VMM)",
    }
    results = {
        result["capability"]: result
        for result in json.loads(run.stdout)["results"]
        if result["virtual_memory"]
    }
    assert run.returncode == 1
    assert results["8.9"]["result"] == "no verdict"
    assert results["9.0"]["result"] == "failed"
    assert "new on 8.6: passed" in run.stderr
    log = Path(results["7.5"]["reason"].rpartition("see ")[2]).read_text()
    assert "workload verify: list of cards" in log
    assert "AttributeError: list_physical_devices" in log

    def explain(card):
        return json.loads(world.tfgpu("explain", "--cc", card, "--json", check=False).stdout)

    assert (explain("8.6")["evidence"], explain("8.9")["evidence"]) == ("rehearsed", "installed")
    assert "does not support target" in " ".join(explain("9.0")["reasons"])
    assert not list(world.folder.glob("cache/tfgpu/rehearsal/keg-*"))


def test_a_run_resumes_and_its_results_go_stale_with_the_packages(world):
    world.tfgpu("rehearse", "new", "--cc", "sm_52,8.6")
    assert (
        recorded(world)["5.2", True]
        == "CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available for sm_52"
    )
    before = lock_file(world).read_bytes()
    resumed = world.tfgpu("rehearse", "2.22", "--cc", "8.6")
    assert "new on 8.6: passed" in resumed.stdout
    assert "installing" not in resumed.stderr
    world.render()
    world.tfgpu("check", "--out", world.tap)
    assert lock_file(world).read_bytes() == before

    write_stack(world, pip=["six"])
    world.render()
    stale = world.tfgpu("check", "--out", world.tap, check=False)
    assert stale.returncode == 1
    assert "Run: tfgpu rehearse new" in stale.stderr
    assert "installing" in world.tfgpu("rehearse", "--cc", "8.6").stderr
    runs = json.loads(lock_file(world).read_text())["rehearsals"]
    old = json.loads(before)["rehearsals"][0]["fingerprint"]
    assert [(run["capability"], run["fingerprint"] == old) for run in runs] == [
        ("5.2", True),
        ("8.6", False),
        ("8.6", False),
    ]


def test_a_stack_that_has_failed_on_every_card_says_so_and_can_be_tried_again(world):
    world.tfgpu("rehearse", "--cc", "8.6")
    lock = json.loads(lock_file(world).read_text())
    failure = {**lock["rehearsals"][0], "failure": "libdevice not found"}
    cards = ("6.0", "6.1", "7.0", "7.5", "8.0", "8.6", "8.9", "9.0")
    lock_file(world).write_text(
        json.dumps({**lock, "rehearsals": [{**failure, "capability": card} for card in cards]})
    )
    said = world.tfgpu("explain", "--cc", "8.6", check=False).stderr
    assert "libdevice not found; fix that and run `tfgpu rehearse new --again`" in said
    assert "new on 8.6: passed" in world.tfgpu("rehearse", "--again", "--cc", "8.6").stdout


def test_a_failed_install_records_nothing(world, monkeypatch, tmp_path):
    monkeypatch.setitem(world.server.faults, "/simple/", lambda request, _: request.send_error(404))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path))
    before = lock_file(world).read_bytes()
    run = world.tfgpu("rehearse", "--cc", "8.6", check=False)
    assert (run.returncode, lock_file(world).read_bytes()) == (1, before)
    assert "new on 8.6: no verdict" in run.stdout


def test_without_a_drivers_compiler_3_0_has_no_verdict_and_the_way_to_get_one_is_named(new_world):
    world = new_world()
    kepler.add_stack(world)
    world.tfgpu("lock")
    run = world.tfgpu("rehearse", "--cc", "3.0", check=False)
    assert run.returncode == 1
    assert "on 3.0: no verdict" in run.stdout
    assert "--driver-compiler" in run.stdout
    assert not json.loads((world.matrix / "locks/2.2.3-cuda10.1.json").read_text())["rehearsals"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["2.99"], "no stack '2.99'"),
        (["--cc", "8,6"], "8.6"),
        (["2.16.2-cuda12.3-source"], "compiled on the machine"),
        (
            ["--driver-compiler", "/no/such.so"],
            "/no/such.so is not a library that has nvPTXCompilerCompile. Name",
        ),
        (["--driver-compiler", str(ROOT)], "is not a library"),
        (["--driver-compiler", str(ROOT / "README.md")], "is not a library"),
        (["1.4.1-cuda8.0"], "NVIDIA's own installer"),
    ],
)
def test_what_cannot_be_rehearsed_is_refused_before_any_download(arguments, said, capsys):
    assert main(["rehearse", *arguments, "--matrix", str(ROOT / "matrix")]) == 2
    assert said in capsys.readouterr().err
