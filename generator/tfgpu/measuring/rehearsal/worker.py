"""Runs one Python's TensorFlow against the rehearsal driver, card after card."""

import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tfgpu.errors import TfgpuError
from tfgpu.files import assets
from tfgpu.measuring import clients
from tfgpu.measuring.rehearsal import images, judge, libraries, outcome
from tfgpu.measuring.rehearsal.outcome import Outcome
from tfgpu.model.capability import Capability

_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "TF_CUDNN_USE_AUTOTUNE": "0", "LC_ALL": "C.UTF-8"}
_PROBES = assets.ROOT / "lib/python/tfgpu_stack/probes"
# An environment that `tfgpu setup` made has conda's CUDA only in cuda/lib.
_LIST_FOLDERS = "import json, sys; print(json.dumps([sys.prefix + '/lib', sys.prefix + '/cuda/lib'] + sys.path))"


class Worker:
    """A process that has imported TensorFlow, and waits to be told a card."""

    def __init__(
        self, process: "subprocess.Popen[str]", scratch: Path, assembler: images.Assembler
    ) -> None:
        self._process, self._scratch, self._assembler = process, scratch, assembler

    def rehearse(
        self, card: Capability, virtual_memory: bool = True, adapted: bool = False
    ) -> Outcome:
        """The workloads, and then the probes of `verify`. `adapted` adds those that an adapted wheel is held to."""
        address, log = self._scratch / "judge", self._scratch / "run.log"
        log.write_text("")
        order: dict[str, object] = {
            "major": card.major,
            "minor": card.minor,
            "virtual_memory": virtual_memory,
        }
        order |= {"adapted": adapted, "judge": str(address), "log": str(log)}
        with judge.listening(address, card, self._assembler) as record:
            # The probes set how the card's memory is taken, so they need a process of their own.
            status = self._perform(order) or self._perform(order | {"probes": str(_PROBES)})
        return outcome.read(status, log.read_text(errors="replace"), record, virtual_memory)

    def _perform(self, order: dict[str, object]) -> int:
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return int(self.answer())

    def answer(self) -> str:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return line
        said = (self._scratch / "import.log").read_text(errors="replace")[-2000:]
        raise TfgpuError(f"TensorFlow did not get as far as a card. It said:\n{said}")


def cache_folder() -> Path:
    return clients.cache_folder() / "rehearsal"


def assembler(programs: Sequence[Path], driver_compiler: Path | None) -> images.Assembler:
    return images.Assembler(programs, cache_folder() / "assembled", driver_compiler)


def require_linux() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise TfgpuError("A rehearsal runs the Linux wheel, so do it on x86_64 Linux.")


@contextmanager
def opened(
    python: Path, assemblers: Sequence[Path] = (), driver_compiler: Path | None = None
) -> Iterator[Worker]:
    """Of the machine's variables none is passed on. The driver tries `assemblers` before the Python's own ptxas."""
    require_linux()
    listing = subprocess.run(
        [python, "-I", "-c", _LIST_FOLDERS], capture_output=True, text=True, check=True, env={}
    )
    folders = [Path(each) for each in json.loads(listing.stdout)]
    stand_ins = _stand_ins(python, folders)
    own = [path for folder in folders for path in folder.glob("nvidia/*/bin/ptxas")]
    with tempfile.TemporaryDirectory(prefix="tfgpu-worker-") as name:
        Path(name, "preload.so").symlink_to(
            stand_ins.blind
        )  # LD_PRELOAD cannot hold a path with a space.
        places = {"HOME": name, "TMPDIR": name, "PATH": name, "LD_PRELOAD": "./preload.so"}
        command: list[str | Path] = [
            python,
            "-I",
            Path(__file__).with_name("workloads.py"),
            *stand_ins.libraries,
        ]
        with (
            Path(name, "import.log").open("w") as log,
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=name,
                env=_SETTINGS | places,
                start_new_session=True,
            ) as process,
        ):
            try:
                worker = Worker(
                    process, Path(name), assembler([*assemblers, *own], driver_compiler)
                )
                worker.answer()
                yield worker
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def rehearse_python(python: Path, card: Capability, virtual_memory: bool = True) -> Outcome:
    """Rehearses an environment as it is. Pointing TensorFlow at its CUDA is left to its own start-up code."""
    with opened(python.absolute()) as worker:
        return worker.rehearse(card, virtual_memory)


def _stand_ins(python: Path, folders: list[Path]) -> libraries.StandIns:
    real = {}
    for name in libraries.REPLACED:
        patterns = (f"nvidia/*/lib/lib{name}.so.*", f"lib{name}.so.*")
        if found := [
            path
            for pattern in patterns
            for folder in folders
            for path in sorted(folder.glob(pattern))
        ]:
            real[name] = found[0].resolve()
    if "cudart" not in real:
        raise TfgpuError(
            f"{python} has no CUDA runtime, so there is nothing to rehearse. Install a stack into it."
        )
    driver = libraries.driver_interface(real["cudart"], _version(real["cudart"]))
    replaced = {name: libraries.interface(path, _version(path)) for name, path in real.items()}
    return libraries.build(driver, replaced, cache_folder() / "libraries")


def _version(library: Path) -> tuple[int, ...]:
    """A Python package has it in the name of its record, and a conda package in that of the file."""
    package = library.parents[1]
    records = package.parents[1].glob(f"nvidia_{package.name}_cu*.dist-info")
    text = next(
        (each.name.partition("-")[2] for each in records), library.name.partition(".so.")[2]
    )
    return tuple(int(number) for number in re.findall(r"\d+", text))
