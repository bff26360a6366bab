"""`tfgpu export` and `uv add` against `uv add 'tensorflow[and-cuda]'`, up to the first MatMul.

It also measures what the start-up code costs a program without TensorFlow and, if TFGPU_TEST_BREW
names a Homebrew that has this tap, the time and disk of `brew tfgpu venv`. A keg that is not there
is installed for that, and removed.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import uv

from install import (
    CARD,
    MATMUL,
    QUICK_RUNS,
    TFGPU,
    Samples,
    ask,
    bytes_received,
    homebrew,
    report,
    scratch_folder,
    timed,
    use_plain_settings,
)


def first_matmul(side: str, project: Path, release: str) -> float:
    """Return the seconds from an empty folder and cache to a result, on this Python."""
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    os.sync()
    in_project = [uv.find_uv_bin(), f"--directory={project}", f"--cache-dir={project / 'cache'}"]
    seconds = timed(*in_project, "init", "--bare", "--python", sys.executable)
    requirement = f"tensorflow[and-cuda]=={release}"
    if side == "tap":
        requirement = "./tfgpu-stack"
        folder = project / requirement
        seconds += timed(*TFGPU, "export", folder, "--cc", CARD, "--tensorflow", release)
    seconds += timed(*in_project, "add", "--python", sys.executable, requirement)
    return seconds + timed(project / ".venv/bin/python", "-c", MATMUL)


def start_up_costs(python: Path) -> list[float]:
    """Return the milliseconds that our imports take at each of several starts of a Python."""
    costs = []
    for _ in range(QUICK_RUNS + 1):
        command = [str(python), "-X", "importtime", "-c", "pass"]
        log = subprocess.run(command, capture_output=True, text=True).stderr
        microseconds = re.findall(r"(\d+) \|   tfgpu_\S+$", log, re.MULTILINE)
        costs.append(sum(map(int, microseconds)) / 1000)
    if not statistics.median(costs):
        sys.exit(f"{python} does not run the start-up code.")
    # The first start writes the byte code.
    return costs[1:]


def measure_projects(project: Path, release: str, rounds: int, samples: Samples) -> None:
    for number in range(1, rounds + 1):
        for side in ("uv", "tap"):
            received_before = bytes_received()
            seconds = first_matmul(side, project, release)
            gigabytes = (bytes_received() - received_before) / 1e9
            samples.setdefault(("project to first MatMul, s", side), []).append(seconds)
            samples.setdefault(("download, GB", side), []).append(gigabytes)
            print(f"round {number}, {side}: {seconds:.1f} s", file=sys.stderr, flush=True)
    samples["start-up code in a project, ms", "tap"] = start_up_costs(project / ".venv/bin/python")
    shutil.rmtree(project)


def measure_venv(brew: str, folder: Path, samples: Samples) -> None:
    had_keg = Path(ask(brew, "--cellar"), "tensorflow-gpu").exists()
    if not had_keg:
        timed(brew, "install", "org/tfgpu/tensorflow-gpu", f"--with-cc={CARD}")
    venvs = [folder / f"venv-{number}" for number in range(QUICK_RUNS)]
    samples["brew tfgpu venv, s", "tap"] = [timed(brew, "tfgpu", "venv", venv) for venv in venvs]
    kilobytes = [int(ask("du", "-sk", venv).split()[0]) for venv in venvs]
    samples["venv on disk, MB", "tap"] = [size * 1024 / 1e6 for size in kilobytes]
    samples["start-up code in a venv, ms", "tap"] = start_up_costs(venvs[0] / "bin/python")
    if not had_keg:
        timed(brew, "uninstall", "tensorflow-gpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    use_plain_settings()
    release = json.loads(ask(*TFGPU, "plan", "--cc", CARD, "--json"))["tensorflow"]
    samples: Samples = {}
    with scratch_folder() as folder:
        if rounds:
            measure_projects(folder / "project", release, rounds, samples)
        if os.environ.get("TFGPU_TEST_BREW"):
            measure_venv(homebrew(), folder, samples)
    print(f"TensorFlow {release}, {os.cpu_count()} cores")
    report(samples)


if __name__ == "__main__":
    main()
