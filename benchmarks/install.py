"""`brew install` against uv, pip or an earlier commit, from nothing to the first MatMul.

It installs and removes tensorflow-gpu in the Homebrew that TFGPU_TEST_BREW names. This checkout
takes the place of that Homebrew's org/tfgpu tap for the time of the run.

Each side has a cache of its own, which is empty for "cold" and left by the cold run for "warm".
uv and pip are given a Python and the stack's bounds, such as that on NumPy. The tap installs its
own Python, and is timed with that.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import uv

from tfgpu.files.assets import ROOT

CARD = "8.6"
TFGPU = [sys.executable, "-m", "tfgpu"]
MATMUL = (
    "import tensorflow as tf; assert tf.matmul([[1., 2, 3]], [[1.], [3], [5]]).numpy()[0][0] == 22"
)
TRIVIAL_FORMULA = """\
class Trivial < Formula
  desc "Nothing"
  homepage "https://brew.sh"
  url "file:///trivial-1.tgz"
end
"""
QUICK_RUNS = 10

# By what was measured, and of which side. "tap" is this project's.
Samples = dict[tuple[str, str], list[float]]


def timed(*command: str | Path, **env: str) -> float:
    """Run the command and return its seconds. A failure ends the benchmark."""
    start = time.perf_counter()
    run = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, cwd="/")
    if run.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{run.stdout}{run.stderr}")
    return time.perf_counter() - start


def ask(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def use_plain_settings() -> None:
    """Give every side the system's certificates, and let Python write byte code."""
    os.environ["UV_SYSTEM_CERTS"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def homebrew() -> str:
    """Return the brew to measure, with its updates, clean-ups and questions turned off."""
    brew = os.environ.get("TFGPU_TEST_BREW")
    if not brew:
        sys.exit("Set TFGPU_TEST_BREW to a brew that may be installed into.")
    for name in ("NO_AUTO_UPDATE", "NO_ANALYTICS", "NO_INSTALL_CLEANUP", "NO_AUTOREMOVE", "NO_ASK"):
        os.environ[f"HOMEBREW_{name}"] = "1"
    use_plain_settings()
    return brew


def bytes_received() -> int:
    """Count for every interface but loopback, so the machine should be doing nothing else."""
    lines = Path("/proc/net/dev").read_text().splitlines()[2:]
    rows = [line.replace(":", " ").split() for line in lines]
    return sum(int(row[1]) for row in rows if row[0] != "lo")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a folder that Homebrew's user can write to as well."""
    with tempfile.TemporaryDirectory(prefix="tfgpu-bench-") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


class Stack(NamedTuple):
    """What uv and pip are given, so that they install the same TensorFlow as the tap."""

    release: str
    python: Path
    # Without these, they would take a NumPy with which TensorFlow does not import.
    bounds: list[str]


def planned_stack(folder: Path) -> Stack:
    """Return the stack for the card, with its Python installed into `folder`."""
    plan = json.loads(ask(*TFGPU, "plan", "--cc", CARD, "--json"))
    script = ROOT / "scripts/conda_install.py"
    timed(sys.executable, script, folder / "python", f"python {plan['python']}.*", "pip")
    stacks = json.loads((ROOT / "lib/data/packages.json").read_text())["stacks"]
    bounds = stacks[plan["stack"]]["constraints"]
    return Stack(plan["tensorflow"], folder / "python/bin/python", bounds)


class Side(Protocol):
    """One way to get a TensorFlow. It installs into `target`, which `python` then runs."""

    name: str
    cache: Path
    target: Path
    python: Path

    def install(self) -> float:
        """Install, and return the seconds that it took."""

    def remove(self) -> None:
        """Remove what was installed, and keep the cache."""


class Rival:
    """uv or pip, as `name` says, installing tensorflow[and-cuda] into a virtual environment."""

    def __init__(self, name: str, folder: Path, stack: Stack) -> None:
        self.name = name
        self.cache = folder / f"{name}-cache"
        self.target = folder / name
        self.python = self.target / "bin/python"
        self._base_python = stack.python
        self._requirements = [f"tensorflow[and-cuda]=={stack.release}", *stack.bounds]

    def install(self) -> float:
        if self.name == "uv":
            program = [uv.find_uv_bin(), "--no-config", "--cache-dir", str(self.cache)]
            seconds = timed(*program, "venv", "--python", self._base_python, self.target)
            command = [*program, "pip", "install", "--python", str(self.python)]
        else:
            seconds = timed(self._base_python, "-m", "venv", self.target)
            command = [str(self.python), "-m", "pip", "install", "--cache-dir", str(self.cache)]
        return seconds + timed(*command, *self._requirements)

    def remove(self) -> None:
        shutil.rmtree(self.target, ignore_errors=True)


class Tap:
    """`brew install` from the tap as it is at a git `revision`, or in this checkout."""

    def __init__(self, folder: Path, brew: str, revision: str | None = None) -> None:
        self.name = revision or "tap"
        self.cache = folder / f"{self.name}-cache"
        self.target = Path(ask(brew, "--cellar"), "tensorflow-gpu")
        self.python = Path(ask(brew, "--prefix"), "bin/tf-python")
        self._brew = brew
        self._revision = revision

    def install(self) -> float:
        put_in_tap(self._brew, self._revision)
        command = [self._brew, "install", "org/tfgpu/tensorflow-gpu", f"--with-cc={CARD}"]
        return timed(*command, HOMEBREW_CACHE=str(self.cache))

    def remove(self) -> None:
        if self.target.exists():
            timed(self._brew, "uninstall", "--force", "tensorflow-gpu")


def tap_folder(brew: str) -> Path:
    return Path(ask(brew, "--repository"), "Library/Taps/org/homebrew-tfgpu")


@contextlib.contextmanager
def borrowed_tap(brew: str) -> Iterator[None]:
    """Put this checkout in the tap's place, and afterwards what was there."""
    tap = tap_folder(brew)
    tap.mkdir(parents=True, exist_ok=True)
    aside = tap.rename(tap.parents[2] / "tfgpu-tap-before-benchmark")
    try:
        put_in_tap(brew, None)
        yield
    finally:
        shutil.rmtree(tap, ignore_errors=True)
        aside.rename(tap)
        if not any(tap.iterdir()):
            tap.rmdir()


def put_in_tap(brew: str, revision: str | None) -> None:
    """Fill the borrowed tap from git: from `revision`, or from the tracked files as they are."""
    tap = tap_folder(brew)
    shutil.rmtree(tap, ignore_errors=True)
    tap.mkdir()
    tree = revision or ask("git", "-C", ROOT, "stash", "create") or "HEAD"
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", tree])
    subprocess.run(["tar", "-xf", "-", "-C", tap], input=archive, check=True)


def measure_installs(sides: Sequence[Side], rounds: int, samples: Samples) -> None:
    """Time each side cold and then warm. They take turns, and turns at going first."""
    order = list(sides)
    for number in range(1, rounds + 1):
        for side in order:
            for state in ("cold", "warm"):
                side.remove()
                seconds = _measure_install(side, state, samples)
                print(f"round {number}, {side.name}, {state}: {seconds:.1f} s", file=sys.stderr)
            kilobytes = int(ask("du", "-sk", side.target).split()[0])
            samples.setdefault(("on disk, GB", side.name), []).append(kilobytes * 1024 / 1e9)
            side.remove()
            shutil.rmtree(side.cache, ignore_errors=True)
        order.reverse()


def _measure_install(side: Side, state: str, samples: Samples) -> float:
    os.sync()  # Or this run would wait for the disk to take what the last one wrote.
    received_before = bytes_received()
    seconds = side.install() + timed(side.python, "-c", MATMUL)
    gigabytes = (bytes_received() - received_before) / 1e9
    samples.setdefault((f"{state} install to first MatMul, s", side.name), []).append(seconds)
    samples.setdefault((f"{state} download, GB", side.name), []).append(gigabytes)
    return seconds


def measure_quick(
    what: str, commands: Mapping[str, Sequence[str | Path]], samples: Samples
) -> None:
    """Time each side's command several times, after one run that does not count."""
    for command in commands.values():
        timed(*command)
    for _ in range(QUICK_RUNS):
        for name, command in commands.items():
            samples.setdefault((what, name), []).append(timed(*command))


def measure_info(what: str, brew: str, samples: Samples) -> None:
    """Time `brew info` of the formula against that of a formula with nothing in it."""
    (tap_folder(brew) / "Formula/trivial.rb").write_text(TRIVIAL_FORMULA)
    commands = {
        "tap": [brew, "info", "org/tfgpu/tensorflow-gpu"],
        "trivial": [brew, "info", "org/tfgpu/trivial"],
    }
    measure_quick(what, commands, samples)


def measure_daily_use(tap: Tap, pip: Rival, brew: str, samples: Samples) -> None:
    tap.install()
    pip.install()
    imports = {side.name: [str(side.python), "-c", "import tensorflow"] for side in (tap, pip)}
    measure_quick("import tensorflow, s", imports, samples)
    measure_info("brew info, installed, s", brew, samples)
    tap.remove()
    measure_info("brew info, s", brew, samples)


def report(samples: Samples) -> None:
    """Print each median with its range, and how the tap's compares."""
    for (what, name), values in sorted(samples.items()):
        median = statistics.median(values)
        line = f"{what:34}{name:8}{median:8.2f}"
        line += f"  ({min(values):.2f} to {max(values):.2f}, {len(values)} runs)"
        if name != "tap" and median >= 0.01:
            line += f"   the tap takes {statistics.median(samples[what, 'tap']) / median:.2f}x"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--only-uv", action="store_true", help="leave out pip and `brew info`")
    only.add_argument("--against", metavar="COMMIT", help="compare only with the tap at a commit")
    arguments = parser.parse_args()
    brew = homebrew()
    samples: Samples = {}
    with scratch_folder() as folder, borrowed_tap(brew):
        tap = Tap(folder, brew)
        if arguments.against:
            measure_installs([Tap(folder, brew, arguments.against), tap], arguments.rounds, samples)
        else:
            stack = planned_stack(folder)
            with_uv = Rival("uv", folder, stack)
            with_pip = Rival("pip", folder, stack)
            if arguments.only_uv:
                measure_installs([with_uv, tap], arguments.rounds, samples)
            else:
                measure_installs([with_uv, tap, with_pip], arguments.rounds, samples)
                measure_daily_use(tap, with_pip, brew, samples)
    print(f"The stack for {CARD}, on {os.cpu_count()} cores")
    report(samples)


if __name__ == "__main__":
    main()
