"""Times every user's command through `tfgpu` and `brew tfgpu`, on a small and a large input.

A large input is ten times the usual size. The packages are real: `setup` and the keg download
TensorFlow and CUDA once, before anything is timed, unless the caches have them. The card is named
and never used, so `verify` checks the libraries and the values on the CPU.

`brew tfgpu` and `venv` need the Homebrew that TFGPU_TEST_BREW names. This checkout takes the place
of its org/tfgpu tap for the time of the run. A keg that is not there is installed, and removed.
"""

import argparse
import contextlib
import os
import resource
import shutil
import statistics
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from install import CARD, ask, borrowed_tap, homebrew, scratch_folder, timed, use_plain_settings
from tfgpu.files.assets import ROOT

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Size:
    """How much there is of each kind of input."""

    name: str
    cards: int
    log_bytes: int
    packages: int
    source_files: int


SMALL = Size("small", cards=1, log_bytes=5_000, packages=2, source_files=2)
# The usual is a server with 8 cards, a log of 6 MB, and a project of 20 packages and 50 files.
LARGE = Size("large", cards=80, log_bytes=60_000_000, packages=200, source_files=500)

CARDS = ["RTX 3090, 8.6", "RTX 4090, 8.9", "RTX 2080 Ti, 7.5", "GTX 1080, 6.1"]
SOURCE_FUNCTION = """
def build_{number}(inputs):
    hidden = tf.keras.layers.Dense({number} + 1, activation="relu")(inputs)
    return tf.reduce_mean(numpy.float32(2) * hidden)
"""


@dataclass(frozen=True)
class Timing:
    """The medians of a command's seconds. CPU time includes that of its children."""

    wall: float
    cpu: float


class Benchmark:
    """Times commands through each way to start tfgpu, and prints a row for each."""

    def __init__(self, starters: dict[str, Words], runs: int) -> None:
        self.starters = starters
        self._runs = runs
        headings = "".join(f"{name + ', s (CPU)':>22}" for name in starters)
        print(f"{'command':28}{'input':8}{headings}", flush=True)

    def row(self, title: str, size: str, *words: str | Path, runs: int | None = None) -> None:
        """In `words`, {starter} stands for a name that differs between the ways to start."""
        cells = ""
        for name, starter in self.starters.items():
            own_words = [str(word).replace("{starter}", name.split()[0]) for word in words]
            timing = measure([*starter, *own_words], runs or self._runs)
            cells += f"{timing.wall:.2f} ({timing.cpu:.2f})".rjust(22)
        print(f"{title:28}{size:8}{cells}", flush=True)


def measure(command: Words, runs: int) -> Timing:
    wall_times = []
    cpu_times = []
    for _ in range(runs):
        cpu_before = children_cpu_seconds()
        wall_times.append(timed(*command))
        cpu_times.append(children_cpu_seconds() - cpu_before)
    return Timing(statistics.median(wall_times), statistics.median(cpu_times))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_card_list(path: Path, size: Size) -> Path:
    """Write what `nvidia-smi --query-gpu` prints for a machine with that many cards."""
    cards = [CARDS[number % len(CARDS)] for number in range(size.cards)]
    path.write_text("".join(f"NVIDIA GeForce {card}, 550.54.14\n" for card in cards))
    return path


def write_log(path: Path, size: Size) -> Path:
    """Write a training run, between TensorFlow's start-up messages and a failure."""
    samples = ROOT / "tests/samples/logs"
    with path.open("w") as log:
        written = log.write((samples / "tf2.15-startup.txt").read_text())
        step = 0
        while written < size.log_bytes:
            step += 1
            progress = f"{step % 1875}/1875 [=====>........] - ETA: {step % 60}s"
            written += log.write(f"{progress} - loss: {1 / step:.4f} - accuracy: 0.91\n")
        log.write((samples / "tf2.14-first-conv.txt").read_text())
    return path


def write_wheel(folder: Path, name: str) -> Path:
    path = folder / f"{name}-1.0-py3-none-any.whl"
    info = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": "",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
    return path


def write_project(folder: Path, size: Size) -> Path:
    """Write a project that needs TensorFlow, and wheels of its own in place of other packages."""
    (folder / "wheels").mkdir(parents=True)
    folder.chmod(0o777)
    wheels = [write_wheel(folder / "wheels", f"part_{number}") for number in range(size.packages)]
    lines = ["tensorflow", *(f"./wheels/{wheel.name}" for wheel in wheels)]
    (folder / "requirements.txt").write_text("\n".join(lines) + "\n")
    functions = "\n".join(SOURCE_FUNCTION.format(number=number) for number in range(40))
    for number in range(size.source_files):
        imports = "import numpy\nimport tensorflow as tf\n\n"
        (folder / f"model_{number}.py").write_text(imports + functions)
    return folder


def time_commands_without_input(benchmark: Benchmark) -> None:
    benchmark.row("--version", "none", "--version")
    benchmark.row("help", "none", "help")
    benchmark.row("help setup", "none", "help", "setup")
    benchmark.row("detect", "none", "detect")
    benchmark.row("plan --cc", "none", "plan", "--cc", CARD)


def time_commands_that_download_nothing(benchmark: Benchmark, folder: Path, size: Size) -> None:
    cards = write_card_list(folder / "cards.txt", size)
    benchmark.row("detect --from", size.name, "detect", "--from", cards)
    benchmark.row("plan --from", size.name, "plan", "--from", cards)
    benchmark.row("doctor LOG", size.name, "doctor", write_log(folder / "train.log", size))
    benchmark.row("export", size.name, "export", folder / "{starter}-export", "--from", cards)


def time_setup_and_verify(benchmark: Benchmark, folder: Path, size: Size) -> None:
    project = write_project(folder / "project", size)
    venv = folder / "{starter}-setup"
    setup: Words = ["setup", project, "--cc", CARD, "--venv", venv, "--no-verify"]
    benchmark.row("setup --dry-run", size.name, *setup, "--dry-run")
    benchmark.row("setup, caches warm", size.name, *setup, runs=1)
    benchmark.row("setup, up to date", size.name, *setup)
    benchmark.row("verify", size.name, "verify", "--python", venv, runs=1)


def time_venv(benchmark: Benchmark, folder: Path, size: Size) -> None:
    """The input of a renewal is the packages that the user has added."""
    venv = folder / "{starter}-venv"
    benchmark.row("venv, new", size.name, "venv", venv, runs=1)
    added = folder / "added"
    added.mkdir()
    wheels = [write_wheel(added, f"part_{number}") for number in range(size.packages)]
    for site in folder.glob("*-venv/lib/python*/site-packages"):
        for wheel in wheels:
            shutil.unpack_archive(wheel, site, "zip")
    benchmark.row("venv, again", size.name, "venv", venv)


def warm_caches(benchmark: Benchmark) -> None:
    """Homebrew may run as another user, with other caches."""
    for starter in benchmark.starters.values():
        with scratch_folder() as folder:
            project = write_project(folder / "project", SMALL)
            timed(*starter, "setup", project, "--cc", CARD, "--no-verify")


@contextlib.contextmanager
def trusted_command(brew: str) -> Iterator[None]:
    """Trust `brew tfgpu` for the time of the run. A Homebrew before 6 has no `trust`."""
    command = ["--command", "org/tfgpu/tfgpu"]
    answer = subprocess.run([brew, "trust", *command], capture_output=True, text=True)
    try:
        yield
    finally:
        if answer.stdout.startswith("Trusted"):
            ask(brew, "untrust", *command)


@contextlib.contextmanager
def tap_and_keg(brew: str, with_keg: bool) -> Iterator[None]:
    # `tfgpu venv` finds the keg by this.
    os.environ["HOMEBREW_PREFIX"] = ask(brew, "--prefix")
    installs = with_keg and not Path(ask(brew, "--cellar"), "tensorflow-gpu").exists()
    with borrowed_tap(brew), trusted_command(brew):
        if installs:
            timed(brew, "install", "org/tfgpu/tensorflow-gpu", f"--with-cc={CARD}")
        try:
            yield
        finally:
            if installs:
                subprocess.run([brew, "uninstall", "tensorflow-gpu"], capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each quick command")
    parser.add_argument("--no-downloads", action="store_true", help="skip setup, verify and venv")
    arguments = parser.parse_args()
    downloads = not arguments.no_downloads
    use_plain_settings()
    os.environ["HOMEBREW_TFGPU_NO_GPU"] = "1"

    starters: dict[str, Words] = {"tfgpu": [Path(sys.executable).with_name("tfgpu")]}
    with contextlib.ExitStack() as cleanup:
        if os.environ.get("TFGPU_TEST_BREW"):
            brew = homebrew()
            starters["brew tfgpu"] = [brew, "tfgpu"]
            cleanup.enter_context(tap_and_keg(brew, with_keg=downloads))
        benchmark = Benchmark(starters, arguments.runs)
        time_commands_without_input(benchmark)
        if downloads:
            warm_caches(benchmark)
        for size in (SMALL, LARGE):
            with scratch_folder() as folder:
                time_commands_that_download_nothing(benchmark, folder, size)
                if downloads:
                    time_setup_and_verify(benchmark, folder, size)
                if downloads and "brew tfgpu" in starters:
                    time_venv(benchmark, folder, size)


if __name__ == "__main__":
    main()
