"""`tfgpu setup` against uv, for a project that asks for tensorflow[and-cuda]: from nothing to the first MatMul.

uv is given this Python. setup installs its own, and is timed with that. Also the time of a second run.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from project import TFGPU, first_matmul

from install import CARD, MATMUL, QUICK_RUNS, Samples, ask, report, timed


def set_up(project: Path, *options: str) -> float:
    caches = {"XDG_CACHE_HOME": str(project / "cache"), "UV_CACHE_DIR": str(project / "cache/uv")}
    return timed(*TFGPU, "setup", project, "--cc", CARD, *options, **caches)


def start_project(project: Path) -> None:
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    (project / "requirements.txt").write_text("tensorflow[and-cuda]\n")
    os.sync()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    os.environ["UV_SYSTEM_CERTS"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    release = json.loads(ask(*TFGPU, "plan", "--cc", CARD, "--json"))["tensorflow"]
    samples: Samples = {}
    with tempfile.TemporaryDirectory(prefix="tfgpu-bench-") as scratch:
        project = Path(scratch, "project")
        for number in range(1, rounds + 1):
            rival = first_matmul("uv", project, release)
            start_project(project)
            installing = set_up(project, "--no-verify")
            plain = installing + timed(project / ".venv/bin/python", "-c", MATMUL)
            # Where setup verifies, as it does by default, verify makes the first MatMul.
            verified = installing + set_up(project)
            for what, seconds in (
                ("to first MatMul, s", plain),
                ("to the end of verify, s", verified),
            ):
                samples.setdefault((what, "uv"), []).append(rival)
                samples.setdefault((what, "tap"), []).append(seconds)
            print(
                f"round {number}: uv {rival:.1f} s, setup {plain:.1f} s",
                file=sys.stderr,
                flush=True,
            )
        samples["second run, s", "tap"] = [set_up(project) for _ in range(QUICK_RUNS)]
    print(f"TensorFlow {release}, {os.cpu_count()} cores")
    report(samples)


if __name__ == "__main__":
    main()
