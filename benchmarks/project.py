"""`tfgpu export` and `uv add` against `uv add 'tensorflow[and-cuda]'`: from nothing to the first MatMul.

Also what the start-up code costs a program without TensorFlow and, if TFGPU_TEST_BREW names a Homebrew that has this
tap, the time and disk of `brew tfgpu venv`. A keg that is not there is installed for that, and removed.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import uv

from install import CARD, MATMUL, QUICK_RUNS, Samples, ask, bytes_received, report, timed

TFGPU = [sys.executable, "-m", "tfgpu"]
REQUEST = ["--cc", CARD]


def first_matmul(name: str, project: Path, release: str) -> float:
    """With an empty cache, and this Python."""
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    os.sync()
    program = [uv.find_uv_bin(), "--directory", str(project), "--cache-dir", str(project / "cache")]
    seconds = timed(*program, "init", "--bare", "--python", sys.executable)
    if name == "tap":
        seconds += timed(
            *TFGPU, "export", project / "tfgpu-stack", *REQUEST, "--tensorflow", release
        )
    requirement = "./tfgpu-stack" if name == "tap" else f"tensorflow[and-cuda]=={release}"
    seconds += timed(*program, "add", "--python", sys.executable, requirement)
    return seconds + timed(project / ".venv/bin/python", "-c", MATMUL)


def start_up_cost(python: Path) -> list[float]:
    """In milliseconds, by Python's own clock for imports."""
    command = [str(python), "-X", "importtime", "-c", "pass"]
    logs = (
        subprocess.run(command, capture_output=True, text=True).stderr
        for _ in range(QUICK_RUNS + 1)
    )
    costs = [
        sum(map(int, re.findall(r"(\d+) \|   tfgpu_\S+$", log, re.MULTILINE))) / 1000
        for log in logs
    ][1:]
    return (
        costs if statistics.median(costs) else sys.exit(f"{python} does not run the start-up code.")
    )


def measure_venv(brew: str, folder: Path, samples: Samples) -> None:
    had_keg = Path(ask(brew, "--cellar"), "tensorflow-gpu").exists()
    if not had_keg:
        timed(brew, "install", "org/tfgpu/tensorflow-gpu", f"--with-cc={CARD}")
    venvs = [folder / f"venv-{number}" for number in range(QUICK_RUNS)]
    samples["brew tfgpu venv, s", "tap"] = [timed(brew, "tfgpu", "venv", venv) for venv in venvs]
    samples["venv on disk, MB", "tap"] = [
        int(ask("du", "-sk", venv).split()[0]) * 1024 / 1e6 for venv in venvs
    ]
    samples["start-up code in a venv, ms", "tap"] = start_up_cost(venvs[0] / "bin/python")
    if not had_keg:
        timed(brew, "uninstall", "tensorflow-gpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    os.environ.update(
        HOMEBREW_NO_AUTO_UPDATE="1",
        HOMEBREW_NO_AUTOREMOVE="1",
        HOMEBREW_NO_ASK="1",
        UV_SYSTEM_CERTS="1",
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    release = json.loads(ask(*TFGPU, "plan", *REQUEST, "--json"))["tensorflow"]
    samples: Samples = {}
    with tempfile.TemporaryDirectory(prefix="tfgpu-bench-") as scratch:
        folder = Path(scratch)
        folder.chmod(0o777)
        for number in range(1, rounds + 1):
            for name in ("uv", "tap"):
                before = bytes_received()
                seconds = first_matmul(name, folder / "project", release)
                samples.setdefault(("project to first MatMul, s", name), []).append(seconds)
                samples.setdefault(("download, GB", name), []).append(
                    (bytes_received() - before) / 1e9
                )
                print(f"round {number}, {name}: {seconds:.1f} s", file=sys.stderr, flush=True)
        if rounds:
            samples["start-up code in a project, ms", "tap"] = start_up_cost(
                folder / "project/.venv/bin/python"
            )
            shutil.rmtree(folder / "project")
        if brew := os.environ.get("TFGPU_TEST_BREW"):
            measure_venv(brew, folder, samples)
    print(f"TensorFlow {release}, {os.cpu_count()} cores")
    report(samples)


if __name__ == "__main__":
    main()
