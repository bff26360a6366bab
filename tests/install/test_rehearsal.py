"""Failures that are known of real stacks. The rehearsal has to find each, for the right reason."""

import os
import shutil
from pathlib import Path

import pytest

from rubies import ROOT
from standins import driver
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring.rehearsal import keg, rehearse_python
from tfgpu.model import matrix as matrices
from tfgpu.model.capability import Capability
from tfgpu_keg.kepler import host_code, kernels, wheel

pytestmark = pytest.mark.install


def load(folder):
    problems = Problems()
    matrix = matrices.load(folder, problems)
    locks = matrices.load_locks(folder, matrix, problems)
    problems.raise_any()
    return matrix, locks


@pytest.fixture(scope="module")
def installed(request, released_tap):
    """A stack as release 425d03c locked it, so that a later cure does not take the failure away."""
    matrix, locks = load(released_tap / "matrix")
    assemblers = keg.newest_assemblers(load(ROOT / "matrix")[1].values())
    with keg.staged(matrix, request.param, locks[request.param], assemblers) as staged:
        yield staged


@pytest.mark.parametrize(
    ("installed", "card", "virtual_memory", "failure"),
    [
        ("2.22.0-cuda12.5", "8.6", True, None),
        (
            "2.22.0-cuda12.5",
            "5.2",
            True,
            "CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available for sm_52",
        ),
        ("2.22.0-cuda12.5", "12.0", True, "ptxas too old"),
        ("2.22.0-cuda12.5", "8.6", False, "does not support CUDA Virtual Memory Management (VMM)"),
        ("2.22.0-cuda12.9", "12.0", True, None),
        ("2.22.0-cuda12.9", "10.0", True, "PTX version 8.5 does not support target 'sm_100a'"),
        ("2.16.2-cuda12.3", "9.0", True, None),
        (
            "2.16.2-cuda12.3",
            "12.0",
            True,
            "CUDA_ERROR_INVALID_PTX: Program with .target 'sm_90a' "
            "cannot be compiled to future architecture",
        ),
    ],
    indirect=["installed"],
    scope="module",
)
def test_a_rehearsal_ends_as_is_known(installed, card, virtual_memory, failure):
    outcome = installed.rehearse(Capability.parse(card), virtual_memory)
    assert (outcome.failure, outcome.gap) == (failure, None), outcome.log


@pytest.fixture
def official():
    """2.2.3, not yet adapted. The first run assembles all its kernels, which takes minutes."""
    if not (compiler := os.environ.get("TFGPU_TEST_DRIVER_COMPILER")):
        pytest.skip(
            "TFGPU_TEST_DRIVER_COMPILER does not name driver 470's libnvidia-ptxjitcompiler.so.1"
        )
    matrix, locks = load(ROOT / "matrix")
    name = "2.2.3-cuda10.1"
    with keg.staged(matrix, name, locks[name], (), Path(compiler)) as staged:
        yield staged


def test_the_adapted_wheel_passes_on_3_0_and_leaves_a_second_card_its_machine_code(official):
    for card in ("3.0", "3.5", "3.7", "6.1"):
        outcome = official.rehearse(Capability.parse(card))
        assert outcome.passed and bool(outcome.from_ptx) == (card == "3.0"), outcome.log


def test_an_adaptation_that_lacks_the_answer_for_cub_fails(official, monkeypatch):
    monkeypatch.setattr(host_code, "answer_ptx_version", lambda *_: None)
    assert "only the adapted wheel launches Device" in failure_without_pins(official, monkeypatch)


def test_an_adaptation_that_lacks_the_loop_for_a_maximum_fails(official, monkeypatch):
    monkeypatch.setattr(kernels, "_LOOP", lambda found: found[0])
    refusal = "Instruction 'atom.max.u64.global' requires .target sm_32"
    assert refusal in failure_without_pins(official, monkeypatch)


def failure_without_pins(staged, monkeypatch):
    """Rehearse 3.0 with an adaptation that is not held to the lock, and return the failure."""
    adapt = wheel.adapt
    monkeypatch.setattr(wheel, "adapt", lambda *arguments: adapt(*arguments[:-1]))
    outcome = staged.rehearse(Capability(3, 0))
    assert outcome.failure, outcome
    return outcome.failure


def test_the_1_4_wheel_goes_through_every_workload_on_3_0(tmp_path):
    """With empty stand-ins for all of CUDA 8, so this raises no level."""
    matrix, locks = load(ROOT / "matrix")
    name = "1.4.1-cuda8.0"
    keg.install(matrix, name, locks[name], tmp_path / "env")
    python = tmp_path / "env/bin/python"
    lib = tmp_path / "env/lib"
    stubs = driver.stubs_for(lib / "python3.6/site-packages/tensorflow")
    # The rehearsal reads the driver's names from the runtime.
    stubs["libcudart.so.8.0"] += stubs.pop("libcuda.so.1")
    for name, content in stubs.items():
        (lib / name).write_bytes(content)
    outcome = rehearse_python(python, Capability(3, 0))
    assert outcome.passed, outcome.log
    shutil.rmtree(tmp_path / "env")
