"""The checks of the card, with real packages and the rehearsal driver, which computes nothing."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tfgpu.measuring.rehearsal import judge, worker
from tfgpu.model.capability import Capability

pytestmark = pytest.mark.install

IMPORT = ["-c", "import tensorflow"]
# A CPU takes minutes over float16 at these sizes.
LARGE_CHECKS = """
import tensorflow as tf
from tfgpu_stack.probes import devices, large_checks
large_checks.CHECKS[:] = [check._replace(types=["float32"]) for check in large_checks.CHECKS]
for device in [devices.CPU, *devices.list_gpus(tf)]:
    print(large_checks.first_wrong_result(tf, device))
"""


class Project:
    """An environment of `tfgpu setup`, whose programs are run as a user runs them."""

    def __init__(self, folder, release, cards):
        self.folder = folder
        self.python = folder / ".venv/bin/python"
        setup = ["setup", f"--tensorflow={release}", f"--cc={cards}", "--no-verify"]
        subprocess.run([sys.executable, "-m", "tfgpu", *setup], cwd=folder, check=True)
        stand_ins = worker.stand_ins_for(self.python)
        self._preload = stand_ins.preload
        # Every Python process loads the stand-ins first, and so they win over the real libraries.
        lines = [f"ctypes.CDLL({str(library)!r})" for library in stand_ins.libraries]
        (folder / "site").mkdir()
        (folder / "site/sitecustomize.py").write_text("\n".join(["import ctypes", *lines]))

    def run(self, card, arguments, **variables):
        ptxas = list(self.folder.glob(".venv/lib/*/site-packages/nvidia/*/bin/ptxas"))
        with tempfile.TemporaryDirectory() as home:
            socket = Path(home, "judge")
            variables |= {
                "HOME": home,
                "PYTHONPATH": str(self.folder / "site"),
                "LD_PRELOAD": str(self._preload),
                "TF_CUDNN_USE_AUTOTUNE": "0",
                "XLA_FLAGS": "--xla_gpu_autotune_level=0" * bool(ptxas),
                "TFGPU_REHEARSAL_CARD": card,
                "TFGPU_REHEARSAL_JUDGE": str(socket),
            }
            with judge.listening(socket, Capability.parse(card), worker.assembler(ptxas, None)):
                command = [self.python, *arguments]
                return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def project(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    yield Project(folder, *request.param)
    shutil.rmtree(folder)


FOR_6_1 = ("1.15", "6.1")
ADAPTED = ("2.2.3", "3.0,3.5")
NEWEST = ("2.22", "8.6")
ON_A_RUNTIME = ("1.15", "8.9")


@pytest.mark.parametrize("project", [FOR_6_1], indirect=True, ids=str)
def test_an_environment_for_6_1_imports_there_and_raises_on_8_6(project):
    assert project.run("6.1", IMPORT).returncode == 0
    run = project.run("8.6", IMPORT)
    assert run.returncode == 1 and "(compute capability 8.6)" in run.stderr, run.stderr
    assert f"setup --venv {project.folder}/.venv --with-cc=8.6\n" in run.stderr
    assert project.run("8.6", IMPORT, TFGPU_SKIP_CHECKS="1").returncode == 0


@pytest.mark.parametrize("project", [FOR_6_1], indirect=True, ids=str)
def test_tensorflow_takes_up_the_memory_growth_that_7_5_needs(project):
    session = ["-c", "import tensorflow as tf; tf.Session()"]
    assert "TF_FORCE_GPU_ALLOW_GROWTH" in project.run("7.5", session).stderr
    assert "TF_FORCE_GPU_ALLOW_GROWTH" not in project.run("6.1", session).stderr


@pytest.mark.parametrize("project", [ADAPTED], indirect=True, ids=str)
@pytest.mark.parametrize("card", ["3.0", "3.5"])
def test_the_adapted_wheel_raises_when_the_cards_values_are_wrong(project, card):
    run = project.run(card, IMPORT)
    assert run.returncode == 1 and "does not compute correctly" in run.stderr, run.stderr
    assert "in the check of MatMul, it gave" in run.stderr
    assert project.run(card, IMPORT, CUDA_VISIBLE_DEVICES="").returncode == 0


@pytest.mark.parametrize("project", [ON_A_RUNTIME], indirect=True, ids=str)
@pytest.mark.parametrize("card", ["8.9", "9.0"])
def test_tensorflow_1_on_a_runtime_raises_when_the_cards_values_are_wrong(project, card):
    run = project.run(card, IMPORT)
    assert run.returncode == 1 and "in the check of MatMul, it gave" in run.stderr, run.stderr
    assert project.run(card, IMPORT, CUDA_VISIBLE_DEVICES="").returncode == 0


@pytest.mark.parametrize("project", [ON_A_RUNTIME], indirect=True, ids=str)
def test_the_checks_at_realistic_sizes_pass_the_cpu_and_fail_a_card_that_computes_nothing(project):
    program = ["-c", LARGE_CHECKS]
    run = project.run("8.9", program, TFGPU_SKIP_CHECKS="1")
    on_cpu, on_card = run.stdout.splitlines()
    assert on_cpu == "None" and on_card.startswith("matrix product in float32 differs"), run.stderr


@pytest.mark.parametrize(
    ("project", "card"),
    [(FOR_6_1, "6.1"), (ADAPTED, "3.5"), (NEWEST, "8.6")],
    indirect=["project"],
    scope="module",
    ids=str,
)
def test_verify_passes_on_the_cpu_and_not_on_a_card_that_computes_nothing(project, card):
    verify = ["-m", "tfgpu_stack", "verify", "--json"]
    on_cpu = {"HOMEBREW_TFGPU_NO_GPU": "1"}
    subprocess.run([project.python, *verify], env=on_cpu, check=True)

    report = json.loads(project.run(card, verify).stdout)
    matmul = report["devices"][0]["checks"][0]
    assert not report["passed"] and report["cards"][0]["capability"] == card
    assert report["devices"][0]["device"] == "GPU:0" and matmul["fault"].startswith("it gave")
