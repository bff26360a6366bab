"""`tfgpu doctor` as a program: its output and its exit codes."""

import json
import re
import subprocess

import pytest

from rubies import ROOT
from standins.environment import TFGPU, Environment

LOG = ROOT / "tests/samples/logs/tf2.3-940mx.txt"


def doctor(*arguments, stdin=""):
    return subprocess.run(
        [*TFGPU, "doctor", *arguments], input=stdin, capture_output=True, text=True
    )


def test_a_log_gets_its_cause_the_line_and_the_fix():
    run = doctor(LOG)
    assert run.returncode == 0
    assert re.search(
        r"\(no-kernel-image\)\n  > .*no kernel image.*\n.*\n  What to do: .*--with-cc=", run.stdout
    )


def test_standard_input_and_json():
    answer = json.loads(doctor("-", "--json", stdin=LOG.read_text()).stdout)
    assert list(answer) == ["causes", "notes"]
    (cause,) = answer["causes"]
    assert list(cause) == ["id", "title", "why", "fix", "evidence"]
    assert cause["id"] == "no-kernel-image"


def test_input_that_cannot_be_used_exits_two():
    assert doctor("/no/such/log").returncode == doctor(LOG, "--python", ".").returncode == 2


def test_a_fault_of_the_machine_exits_one(write, monkeypatch):
    smi = write("bin/nvidia-smi", "#!/bin/sh\necho Driver/library version mismatch\n")
    smi.chmod(0o755)
    monkeypatch.setenv("HOMEBREW_PATH", str(smi.parent))
    run = doctor("--json")
    assert (run.returncode, json.loads(run.stdout)["causes"][0]["id"]) == (1, "driver-mismatch")


def test_a_venv_whose_keg_was_uninstalled(write, tmp_path):
    keg = tmp_path / "opt/tensorflow-gpu@2.14"
    write("venv/pyvenv.cfg")
    write("venv/tfgpu-venv.json", json.dumps({"format": 2, "formula": keg.name, "keg": str(keg)}))
    write("venv/bin/activate").with_name("python").symlink_to(keg / "libexec/bin/python")
    run = doctor("--python", tmp_path / "venv", "--json")
    cause = json.loads(run.stdout)["causes"][0]
    assert (run.returncode, cause["id"]) == (1, "keg-uninstalled")
    assert re.search(r"brew install \S*tensorflow-gpu@2.14", cause["evidence"][0])


@pytest.mark.parametrize(
    ("package", "version", "needed"),
    [("numpy", "1.19.5", "numpy>=1.26.0"), ("protobuf", "3.20.3", "protobuf<8.0.0")],
)
def test_a_package_that_no_longer_fits_is_named_with_its_pip_command(
    tmp_path, package, version, needed
):
    venv = Environment(tmp_path / "venv")
    venv.add_tensorflow()
    venv.add_cuda()
    venv.add_stack()
    venv.record("pip", "25.0")
    venv.record(package, version)
    run = venv.brew("doctor")
    assert run.returncode == 1
    assert f"{package} {version} is installed" in run.stdout
    assert f"-m pip install '{needed}" in run.stdout
    assert not re.search("reinstall|tfgpu (venv|export)", run.stdout)
