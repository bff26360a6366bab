"""What adapting a wheel costs: cold installs of one stack for 3.0 and for 3.5, and the step's own time and memory.

It installs and removes tensorflow-gpu@2.2 in the Homebrew that TFGPU_TEST_BREW names, which has to have this tap.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from install import ask, homebrew, timed
from tfgpu.files.assets import ROOT

FORMULA = "org/tfgpu/tensorflow-gpu@2.2"


def adapt_alone(keg: Path, scratch: Path) -> tuple[float, float]:
    """The seconds, and the peak of memory in MB, on a copy of the keg's official wheel."""
    site = shutil.copytree(
        next(keg.glob("libexec/lib/python3.?/site-packages")), scratch / "site", symlinks=True
    )
    lock = ROOT / f"matrix/locks/{json.loads((keg / 'tfgpu-plan.json').read_text())['stack']}.json"
    command = [
        f"{keg}/libexec/bin/python",
        "-BSm",
        "tfgpu_keg",
        "adapt",
        f"{scratch}/memo",
        str(lock),
        str(site),
    ]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    child = os.posix_spawn(
        command[0], command, {"PYTHONPATH": str(ROOT / "lib/python")}, file_actions=quiet
    )
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit("The adaptation failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, brew = parser.parse_args().rounds, homebrew()
    seconds: dict[str, list[float]] = {"3.0": [], "3.5": []}
    for _ in range(rounds):
        for card, samples in seconds.items():
            timed(brew, "uninstall", "--force", FORMULA)
            with tempfile.TemporaryDirectory(prefix="tfgpu-bench-") as cache:
                Path(cache).chmod(0o777)
                os.sync()
                samples.append(
                    timed(brew, "install", FORMULA, f"--with-cc={card}", HOMEBREW_CACHE=cache)
                )
    with tempfile.TemporaryDirectory(prefix="tfgpu-bench-") as scratch:
        alone = adapt_alone(Path(ask(brew, "--prefix", FORMULA)), Path(scratch))
    timed(brew, "uninstall", "--force", FORMULA)
    for card, samples in seconds.items():
        print(
            f"cold install for {card}: {statistics.median(samples):.1f} s ({min(samples):.1f} to {max(samples):.1f})"
        )
    print(
        f"adapting adds {statistics.median(seconds['3.0']) / statistics.median(seconds['3.5']) - 1:.0%}"
    )
    print("the step alone: {:.1f} s, and {:.0f} MB of memory".format(*alone))


if __name__ == "__main__":
    main()
