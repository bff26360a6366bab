"""What adapting a wheel costs: cold installs of one stack for 3.0 and 3.5, and the step alone.

It installs and removes tensorflow-gpu@2.2 in the Homebrew that TFGPU_TEST_BREW names. This
checkout takes the place of that Homebrew's org/tfgpu tap for the time of the run.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import time
from pathlib import Path

from install import ask, borrowed_tap, homebrew, scratch_folder, timed
from tfgpu.files.assets import ROOT
from tfgpu_keg.checksums import Checksums
from tfgpu_keg.kepler import wheel

FORMULA = "org/tfgpu/tensorflow-gpu@2.2"
ADAPTED_CARD = "3.0"
OFFICIAL_CARD = "3.5"


def cold_install(brew: str, card: str) -> float:
    timed(brew, "uninstall", "--force", FORMULA)
    with scratch_folder() as cache:
        os.sync()
        return timed(brew, "install", FORMULA, f"--with-cc={card}", HOMEBREW_CACHE=str(cache))


def adapt_a_copy(keg: Path) -> float:
    """Adapt a copy of the keg's official wheel in this process, and return the seconds."""
    stack = json.loads((keg / "tfgpu-plan.json").read_text())["stack"]
    lock = json.loads((ROOT / f"matrix/locks/{stack}.json").read_text())
    original = next(keg.glob("libexec/lib/python3.?/site-packages"))
    with scratch_folder() as folder:
        site = shutil.copytree(original, folder / "site", symlinks=True)
        start = time.perf_counter()
        wheel.adapt(site, keg / "libexec", Checksums(), lock["adapted"])
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    brew = homebrew()
    samples: dict[str, list[float]] = {ADAPTED_CARD: [], OFFICIAL_CARD: []}
    with borrowed_tap(brew):
        for _ in range(rounds):
            for card, seconds in samples.items():
                seconds.append(cold_install(brew, card))
        alone = adapt_a_copy(Path(ask(brew, "--prefix", FORMULA)))
        timed(brew, "uninstall", "--force", FORMULA)

    medians = {card: statistics.median(seconds) for card, seconds in samples.items()}
    for card, seconds in samples.items():
        spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
        print(f"cold install for {card}: {medians[card]:.1f} s ({spread})")
    print(f"adapting adds {medians[ADAPTED_CARD] / medians[OFFICIAL_CARD] - 1:.0%}")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"the step alone: {alone:.1f} s, in a process of {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
