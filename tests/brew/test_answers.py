"""`brew tfgpu detect`, `doctor` and `plan` through the real Homebrew."""

import json
import os
import shutil

import pytest

from rubies import ROOT
from standins.homebrew import TAP

SAMPLES = ROOT / "tests/samples"
COMMANDS = ("setup", "detect", "plan", "verify", "doctor", "export", "venv")


def expected(kind):
    return json.loads((SAMPLES / kind / "expected.json").read_text())


@pytest.fixture(scope="module")
def brew(homebrew):
    homebrew.use(ROOT)
    return homebrew


@pytest.fixture(scope="module")
def samples(open_folder):
    return shutil.copytree(SAMPLES, open_folder() / "samples")


@pytest.mark.install
@pytest.mark.parametrize(("file", "answer"), expected("machines").items(), ids=expected("machines"))
def test_each_sample_of_a_machine_is_read(brew, samples, file, answer):
    found = json.loads(
        brew("tfgpu", "detect", "--from", samples / "machines" / file, "--json").stdout
    )
    assert {key: found[key] for key in answer} == answer


@pytest.mark.install
@pytest.mark.parametrize(("file", "answer"), expected("logs").items(), ids=expected("logs"))
def test_each_sample_of_a_log_gets_its_cause(brew, samples, file, answer):
    causes = json.loads(brew("tfgpu", "doctor", samples / "logs" / file, "--json").stdout)["causes"]
    assert [cause["id"] for cause in causes] == [answer["cause"]]


@pytest.mark.install
@pytest.mark.parametrize(
    "command", [("detect", "--from"), ("doctor",)], ids=lambda command: command[0]
)
@pytest.mark.parametrize("piece", ["x", " ", "RTX 3060, 8.6, é"], ids=ascii)
def test_one_line_of_60_megabytes_is_read_or_refused_in_2_gigabytes(brew, command, piece):
    line = brew.folder / "line.txt"
    line.write_bytes(piece.encode() * (60_000_000 // len(piece.encode())))
    run = brew(
        "tfgpu", *command, line, check=False, through=("prlimit", f"--as={2_000_000 * 1024}")
    )
    line.unlink()
    assert run.returncode in (0, 2) and run.output and "Traceback" not in run.output, run.output[
        :2000
    ]


def test_the_plan_that_detect_suggests_is_for_that_machines_driver(brew):
    said = brew(
        "tfgpu", "detect", "--from", "-", stdin="NVIDIA A100-SXM4-40GB, 8.0, 470.256.02\n"
    ).stdout
    plan = brew(*said.rpartition("Next: brew ")[2].split()).output
    assert (
        plan.startswith("TensorFlow 2.14.1 ")
        and "HOMEBREW_TFGPU_DRIVER=470.256.02 brew install" in plan
    )


def test_a_plan_fits_one_screen_and_has_no_colour_in_a_pipe(brew):
    said = brew("tfgpu", "plan", "--with-cc=3.0").output
    assert sum(len(line) // 120 + 1 for line in said.splitlines()) <= 24 and "\x1b" not in said


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_its_own_help(brew, command):
    # Homebrew 4.6 answers --help itself, for any external command.
    words = (command, "--help") if brew.has_trust else ("help", command)
    said = brew("tfgpu", *words).output
    assert said.startswith(f"Usage: brew tfgpu {command} ") and "\x1b" not in said


def test_with_no_python_on_the_path_plan_answers_and_homebrew_supplies_one_for_the_rest(
    brew, samples
):
    real = shutil.which("python3", path=os.defpath)
    if not real or any(brew.prefix.glob("opt/python*")):
        pytest.skip(
            "this needs a system Python for the stand-in formula, and a Homebrew that has none"
        )
    (brew.folder / "python3").write_text(f'#!/bin/sh\nexec {real} "$@"\n')
    brew.offer("python3", brew.folder / "python3")
    bare = {"PATH": brew.folder / "nothing"}
    try:
        assert brew("tfgpu", "plan", "--with-cc=RTX 4090", env=bare).stdout.startswith(
            "TensorFlow 2.22.1 "
        )
        assert not (brew.prefix / "opt/python3").exists()
        run = brew("tfgpu", "doctor", samples / "logs/tf2.14-k80.txt", "--json", env=bare)
        assert (
            json.loads(run.stdout)["causes"][0]["id"] == expected("logs")["tf2.14-k80.txt"]["cause"]
        )
        assert (brew.prefix / "opt/python3").exists()
    finally:
        brew("uninstall", "python3", check=False)


def test_the_command_alone_can_be_trusted(brew):
    if not brew.has_trust:
        pytest.skip("this Homebrew trusts every tap")
    brew("untrust", TAP)
    try:
        assert "brew trust" in brew.refuses("tfgpu", "detect")
        brew("trust", "--command", f"{TAP}/tfgpu")
        assert "Driver:" in brew("tfgpu", "detect").stdout
    finally:
        brew("untrust", "--command", f"{TAP}/tfgpu", check=False)
        brew("trust", TAP)
