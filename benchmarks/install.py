"""The tap against uv and pip, on the same TensorFlow release: from nothing to the first MatMul.

It installs and removes tensorflow-gpu in the Homebrew that TFGPU_TEST_BREW names, which has to have this tap.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import uv

from tfgpu.files.assets import ROOT

CARD = "8.6"
MATMUL = (
    "import tensorflow as tf; assert tf.matmul([[1., 2, 3]], [[1.], [3], [5]]).numpy()[0][0] == 22"
)
TRIVIAL = 'class Trivial < Formula\n  desc "Nothing"\n  homepage "https://brew.sh"\n  url "file:///trivial-1.tgz"\nend\n'
QUICK_RUNS = 10

Samples = dict[tuple[str, str], list[float]]


def timed(*command: str | Path, **env: str) -> float:
    start = time.perf_counter()
    run = subprocess.run(
        command, env={**os.environ, **env}, capture_output=True, text=True, cwd="/"
    )
    if run.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{run.stdout}{run.stderr}")
    return time.perf_counter() - start


def ask(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def homebrew() -> str:
    """The brew to measure. Its updates, clean-ups and questions are turned off."""
    brew = os.environ.get("TFGPU_TEST_BREW") or sys.exit(
        "Set TFGPU_TEST_BREW to a brew that may be installed into."
    )
    quiet = ("NO_AUTO_UPDATE", "NO_ANALYTICS", "NO_INSTALL_CLEANUP", "NO_AUTOREMOVE", "NO_ASK")
    os.environ.update({f"HOMEBREW_{name}": "1" for name in quiet}, UV_SYSTEM_CERTS="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    return brew


def bytes_received() -> int:
    """By every interface but loopback, so the machine should be doing nothing else."""
    rows = (
        line.replace(":", " ").split()
        for line in Path("/proc/net/dev").read_text().splitlines()[2:]
    )
    return sum(int(row[1]) for row in rows if row[0] != "lo")


class Installer:
    """Each has its own cache. uv and pip are given a Python; the tap installs its own, and is timed with that."""

    def __init__(self, name: str, folder: Path, base_python: Path, release: str) -> None:
        self.name, self.cache, self.target = name, folder / f"{name}-cache", folder / name
        self._base, self._requirement = base_python, f"tensorflow[and-cuda]=={release}"
        self.python = self.target / "bin/python"

    def install(self) -> float:
        if self.name == "uv":
            program = [uv.find_uv_bin(), "--no-config", "--cache-dir", str(self.cache)]
            made = timed(*program, "venv", "--python", self._base, self.target)
            return made + timed(
                *program, "pip", "install", "--python", self.python, self._requirement
            )
        made = timed(self._base, "-m", "venv", self.target)
        return made + timed(
            self.python, "-m", "pip", "install", "--cache-dir", self.cache, self._requirement
        )

    def remove(self) -> None:
        shutil.rmtree(self.target, ignore_errors=True)


class Tap(Installer):
    def __init__(self, folder: Path, brew: str) -> None:
        self.name, self.cache, self._brew = "tap", folder / "tap-cache", brew
        self.target = Path(ask(brew, "--cellar"), "tensorflow-gpu")
        self.python = Path(ask(brew, "--prefix"), "bin/tf-python")

    def install(self) -> float:
        return timed(
            self._brew,
            "install",
            "org/tfgpu/tensorflow-gpu",
            f"--with-cc={CARD}",
            HOMEBREW_CACHE=str(self.cache),
        )

    def remove(self) -> None:
        timed(self._brew, "uninstall", "--force", "tensorflow-gpu")


def measure_installs(installers: Sequence[Installer], rounds: int, samples: Samples) -> None:
    """The last round's installs stay, for the imports."""
    for number in range(1, rounds + 1):
        for installer in installers:
            installer.remove()
        for installer in installers:
            for state in ("cold", "warm"):
                installer.remove()
                os.sync()
                before = bytes_received()
                seconds = installer.install() + timed(installer.python, "-c", MATMUL)
                samples.setdefault(
                    (f"{state} install to first MatMul, s", installer.name), []
                ).append(seconds)
                samples.setdefault((f"{state} download, GB", installer.name), []).append(
                    (bytes_received() - before) / 1e9
                )
                print(
                    f"round {number}, {installer.name}, {state}: {seconds:.1f} s",
                    file=sys.stderr,
                    flush=True,
                )
            on_disk = int(ask("du", "-sk", installer.target).split()[0]) * 1024 / 1e9
            samples.setdefault(("on disk, GB", installer.name), []).append(on_disk)
            shutil.rmtree(
                installer.cache, ignore_errors=True
            )  # pip has none if its index forbids caching
            if number < rounds or installer.name == "uv":
                installer.remove()


def measure_quick(what: str, commands: dict[str, Sequence[str | Path]], samples: Samples) -> None:
    for run in range(QUICK_RUNS + 1):
        for name, command in commands.items():
            seconds = timed(*command)
            if run:
                samples.setdefault((what, name), []).append(seconds)


def measure_info(what: str, brew: str, samples: Samples) -> None:
    trivial = Path(ask(brew, "--repository", "org/tfgpu"), "Formula/trivial.rb")
    trivial.write_text(TRIVIAL)
    try:
        names = {"tap": "tensorflow-gpu", "trivial": "trivial"}
        measure_quick(
            what, {key: [brew, "info", f"org/tfgpu/{name}"] for key, name in names.items()}, samples
        )
    finally:
        trivial.unlink()


def report(samples: Samples) -> None:
    for (what, name), values in sorted(samples.items()):
        median, tap = statistics.median(values), statistics.median(samples[what, "tap"])
        ratio = f"   the tap takes {tap / median:.2f}x" if name != "tap" and median >= 0.01 else ""
        print(
            f"{what:34}{name:8}{median:8.2f}  ({min(values):.2f} to {max(values):.2f}, {len(values)} runs){ratio}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--only-uv", action="store_true", help="time only the installs, and only the tap's and uv's"
    )
    arguments = parser.parse_args()
    brew = homebrew()
    plan = json.loads(
        ask(
            sys.executable,
            "-m",
            "tfgpu",
            "explain",
            "--matrix",
            ROOT / "matrix",
            "--cc",
            CARD,
            "--json",
        )
    )
    samples: Samples = {}
    with tempfile.TemporaryDirectory(prefix="tfgpu-bench-") as scratch:
        folder = Path(scratch)
        folder.chmod(0o777)
        timed(
            sys.executable,
            ROOT / "scripts/conda_install.py",
            folder / "python",
            f"python {plan['python']}.*",
            "pip",
        )
        tap = Tap(folder, brew)
        with_uv, with_pip = (
            Installer(n, folder, folder / "python/bin/python", plan["tensorflow"])
            for n in ("uv", "pip")
        )
        measure_installs(
            [with_uv, tap] + [with_pip] * (not arguments.only_uv), arguments.rounds, samples
        )
        if not arguments.only_uv:
            imports = {
                each.name: [str(each.python), "-c", "import tensorflow"] for each in (tap, with_pip)
            }
            measure_quick("import tensorflow, s", {**imports}, samples)
            measure_info("brew info, installed, s", brew, samples)
        tap.remove()
        if not arguments.only_uv:
            measure_info("brew info, s", brew, samples)
    print(f"TensorFlow {plan['tensorflow']}, {os.cpu_count()} cores")
    report(samples)


if __name__ == "__main__":
    main()
