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

from tfgpu.files import assets
from tfgpu.measuring.rehearsal import images, judge, libraries, outcome
from tfgpu.measuring.rehearsal.outcome import Outcome
from tfgpu.model.capability import Capability
from tfgpu_cli import data
from tfgpu_cli.errors import TfgpuError

_SETTINGS = {"OPENBLAS_NUM_THREADS": "1", "TF_CUDNN_USE_AUTOTUNE": "0", "LC_ALL": "C.UTF-8"}
_WORKLOADS = Path(__file__).with_name("workloads.py")
_PROBES = assets.ROOT / "lib/python/tfgpu_stack/probes/__main__.py"
# An environment that `tfgpu setup` made has conda's CUDA only in cuda/lib.
_LIST_FOLDERS = """import json, sys
print(json.dumps([sys.prefix + "/lib", sys.prefix + "/cuda/lib"] + sys.path))"""


class Worker:
    """A process that has imported TensorFlow, and waits to be told a card."""

    def __init__(
        self, process: "subprocess.Popen[str]", scratch: Path, assembler: images.Assembler
    ) -> None:
        self._process = process
        self._scratch = scratch
        self._assembler = assembler

    def rehearse(
        self,
        card: Capability,
        virtual_memory: bool = True,
        adapted: bool = False,
        large: bool = False,
    ) -> Outcome:
        """Runs the workloads, and then the probes of `verify`.

        `adapted` adds the workloads and checks that an adapted wheel is held to, and `large`
        the checks at realistic sizes.
        """
        socket = self._scratch / "judge"
        log = self._scratch / "run.log"
        log.write_text("")
        order: dict[str, object] = {
            "major": card.major,
            "minor": card.minor,
            "virtual_memory": virtual_memory,
            "adapted": adapted,
            "large": large,
            "judge": str(socket),
            "log": str(log),
        }
        with judge.listening(socket, card, self._assembler) as record:
            status = self._perform(order)
            if status == 0:
                # `verify` is the first to use the card in its process, so it gets a new one here.
                status = self._perform(order | {"probes": str(_PROBES)})
        return outcome.read(status, log.read_text(errors="replace"), record, virtual_memory)

    def _perform(self, order: dict[str, object]) -> int:
        """Returns the exit status of the process that carried out the order."""
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return int(self.answer())

    def answer(self) -> str:
        """Waits for the worker's next line, and returns it."""
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return line
        said = (self._scratch / "import.log").read_text(errors="replace")[-2000:]
        raise TfgpuError(f"TensorFlow did not get as far as a card. It said:\n{said}")


def cache_folder() -> Path:
    return data.cache_folder() / "rehearsal"


def assembler(programs: Sequence[Path], driver_compiler: Path | None) -> images.Assembler:
    return images.Assembler(programs, cache_folder() / "assembled", driver_compiler)


def require_linux() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise TfgpuError("A rehearsal runs the Linux wheel, so do it on x86_64 Linux.")


@contextmanager
def opened(
    python: Path, assemblers: Sequence[Path] = (), driver_compiler: Path | None = None
) -> Iterator[Worker]:
    """Yields a worker that runs in `python`, with none of the machine's variables.

    The driver tries `assemblers` before the Python's own ptxas.
    """
    require_linux()
    stand_ins = stand_ins_for(python)
    own_ptxas = [path for folder in _folders(python) for path in folder.glob("nvidia/*/bin/ptxas")]
    with tempfile.TemporaryDirectory(prefix="tfgpu-worker-") as name:
        scratch = Path(name)
        # LD_PRELOAD cannot hold a path with a space.
        (scratch / "preload.so").symlink_to(stand_ins.preload)
        variables = {"HOME": name, "TMPDIR": name, "PATH": name, "LD_PRELOAD": "./preload.so"}
        with (
            (scratch / "import.log").open("w") as log,
            subprocess.Popen(
                [python, "-I", _WORKLOADS, *stand_ins.libraries],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=scratch,
                env=_SETTINGS | variables,
                start_new_session=True,
            ) as process,
        ):
            try:
                programs = [*assemblers, *own_ptxas]
                worker = Worker(process, scratch, assembler(programs, driver_compiler))
                worker.answer()
                yield worker
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def rehearse_python(python: Path, card: Capability, virtual_memory: bool = True) -> Outcome:
    """Rehearses an environment as it is. Its own start-up code points TensorFlow at its CUDA."""
    with opened(python.absolute()) as worker:
        return worker.rehearse(card, virtual_memory)


def stand_ins_for(python: Path) -> libraries.StandIns:
    """Builds the driver, and stand-ins with the names and versions of this Python's libraries."""
    folders = _folders(python)
    real = {name: path for name in libraries.REPLACED if (path := _find_library(name, folders))}
    if "cudart" not in real:
        raise TfgpuError(
            f"{python} has no CUDA runtime, so there is nothing to rehearse. "
            "Install a stack into it."
        )
    driver = libraries.driver_interface(real["cudart"], _version(real["cudart"]))
    replaced = {name: libraries.interface(path, _version(path)) for name, path in real.items()}
    return libraries.build(driver, replaced, cache_folder() / "libraries")


def _folders(python: Path) -> list[Path]:
    """Returns the folders in which this Python's CUDA may be."""
    listing = subprocess.check_output([python, "-I", "-c", _LIST_FOLDERS], text=True, env={})
    return [Path(folder) for folder in json.loads(listing)]


def _find_library(name: str, folders: list[Path]) -> Path | None:
    for pattern in (f"nvidia/*/lib/lib{name}.so.*", f"lib{name}.so.*"):
        for folder in folders:
            if found := sorted(folder.glob(pattern)):
                return found[0].resolve()
    return None


def _version(library: Path) -> tuple[int, ...]:
    """Returns a library's version, from its Python package's metadata or else from its name."""
    package = library.parents[1]
    site = package.parents[1]
    text = library.name.partition(".so.")[2]
    if metadata := next(site.glob(f"nvidia_{package.name}_cu*.dist-info"), None):
        text = metadata.name.partition("-")[2]
    return tuple(int(number) for number in re.findall(r"\d+", text))
