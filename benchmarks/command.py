"""The CPU time of `tfgpu plan`, and of `doctor` on a log of 60 MB, beside an older checkout's.

    python benchmarks/command.py OLD_CHECKOUT [--ruby PATH]

The older checkout needs its .venv. Its `explain` stands for `plan`, and its doctor runs on Ruby.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOG_BYTES = 60_000_000


def cpu_seconds(command: list[object], folder: Path, runs: int, ruby: str) -> float:
    """The median of user and system time, children included."""
    times = []
    for _ in range(runs):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        environment = {**os.environ, "HOMEBREW_RUBY_PATH": ruby}
        subprocess.run(
            list(map(str, command)),
            cwd=folder,
            env=environment,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return statistics.median(times)


def write_log(path: Path) -> None:
    """A long training run, between TensorFlow's start-up messages and a failure."""
    samples = ROOT / "tests/samples/logs"
    with path.open("w") as log:
        log.write((samples / "tf2.15-startup.txt").read_text())
        step = 0
        while log.tell() < LOG_BYTES:
            step += 1
            log.write(
                f"{step % 1875}/1875 [=====>........] - ETA: {step % 60}s - loss: {1 / step:.4f} - accuracy: 0.91\n"
            )
        log.write((samples / "tf2.14-first-conv.txt").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("old", type=Path, metavar="OLD_CHECKOUT")
    parser.add_argument("--ruby", default=str(ROOT / ".tools/ruby/bin/ruby"))
    arguments = parser.parse_args()
    old, tfgpu = arguments.old.resolve(), Path(sys.executable).with_name("tfgpu")
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        write_log(Path(log.name))
        cases: list[tuple[str, list[object], list[object], int]] = [
            (
                "plan --cc 8.6",
                [tfgpu, "plan", "--cc", "8.6"],
                [old / ".venv/bin/tfgpu", "explain", "--cc", "8.6"],
                9,
            ),
            (
                "doctor on 60 MB",
                [tfgpu, "doctor", log.name],
                [old / "cmd/brew-tfgpu", "doctor", log.name],
                3,
            ),
        ]
        for name, ours, theirs, runs in cases:
            now, then = (
                cpu_seconds(ours, ROOT, runs, arguments.ruby),
                cpu_seconds(theirs, old, runs, arguments.ruby),
            )
            print(
                f"{name}: {now:.2f} s, against {then:.2f} s ({now / then:.2f}x; median of {runs})",
                flush=True,
            )


if __name__ == "__main__":
    main()
