"""The driver's rules for an image of kernels: which entry a card runs, and whether it assembles.

They are written apart from judging/rules.py on purpose, so that each checks the other.
"""

import functools
import hashlib
import io
import os
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from tfgpu.measuring.kernels import fatbin
from tfgpu.measuring.kernels.span import Span
from tfgpu.model.capability import Capability

NAME_A_COMPILER = (
    "Name the libnvidia-ptxjitcompiler.so.1 of the card's last driver with --driver-compiler. "
    "It is in NVIDIA's installer (--extract-only) and in a distribution's driver packages, "
    "and need not be installed."
)

_DRIVER_COMPILER = Path(__file__).with_name("driver_compiler.py")
# Errors that are no fault of the stack: too little memory, a file that does not open, or a compiler
# that is older than the PTX, since a driver is as new as its user makes it.
_COMPILERS_OWN_ERRORS = "Unsupported .version|not defined for option|emory|open"
# nvcc puts a process number and a hash into the names of a file's private symbols. They differ in
# every build.
_BUILD_NAMES = re.compile(rb"tmpxft_[0-9a-f_]{17}|cpp1_ii_[0-9a-f]{8}")


class Error(IntEnum):
    CUDA_ERROR_NO_BINARY_FOR_GPU = 209
    CUDA_ERROR_INVALID_PTX = 218


class RefusalError(Exception):
    """A real driver would not load the image."""

    def __init__(self, error: Error, cause: str) -> None:
        super().__init__(f"{error.name}: {cause}")
        self.error = error


class GapError(Exception):
    """The rehearsal driver cannot tell what a real one would do."""


@dataclass(frozen=True)
class Assembler:
    """The compiler inside the driver: the first ptxas of `programs` that knows the card.

    For a card that none of them knows it is `driver_compiler`, the library of a real driver.
    """

    programs: Sequence[Path]
    cache: Path
    driver_compiler: Path | None = None

    def assemble(self, ptx: bytes, card: Capability, kernel: str) -> None:
        """Raise unless the PTX assembles for the card. What has assembled once is remembered.

        ptxas assembles only `kernel`, where one is named.
        """
        target = f"sm_{card.number}"
        ptxas = self._ptxas_for(target)
        if re.search(rf"^\s*\.target\s+{target}a\b".encode(), ptx, re.MULTILINE):
            target += "a"  # ptxas has to be told that the card is this very one.
        options = [f"--gpu-name={target}"]
        if ptxas:
            options.append("--opt-level=0")
            if kernel:
                options.append(f"--entry={kernel}")
            options.append(f"--output-file={os.devnull}")
            identity = _output(ptxas, "--version")
            command = [str(ptxas)]
        elif self.driver_compiler:
            identity = _checksum(self.driver_compiler)
            command = [sys.executable, "-I", str(_DRIVER_COMPILER), str(self.driver_compiler)]
        else:
            raise GapError(
                f"the driver has PTX to assemble, and no ptxas here knows {target}. "
                f"{NAME_A_COMPILER}"
            )

        job = _BUILD_NAMES.sub(b"", f"{identity}{options}".encode() + ptx.rstrip(b" "))
        marker = self.cache / hashlib.sha256(job).hexdigest()
        if not marker.exists():
            _run_compiler(command, options, ptx)
            self.cache.mkdir(parents=True, exist_ok=True)
            marker.touch()

    def _ptxas_for(self, target: str) -> Path | None:
        for program in self.programs:
            if f"'{target}'" in _output(program, "--help"):
                return program
        return None


def _run_compiler(command: list[str], options: list[str], ptx: bytes) -> None:
    """Raise RefusalError if the compiler rejects the PTX, and GapError if it fails otherwise."""
    with tempfile.NamedTemporaryFile(suffix=".ptx") as file:
        file.write(ptx)
        file.flush()
        run = subprocess.run(
            [*command, *options, file.name], capture_output=True, text=True, errors="replace"
        )
    if run.returncode == 0:
        return
    has_crashed = run.returncode < 0
    complaint = re.search(r"(?:error|fatal) *: (.*)", run.stderr)
    if has_crashed or not complaint or re.search(_COMPILERS_OWN_ERRORS, complaint[1]):
        last_line = run.stderr.strip().rpartition("\n")[2]
        raise GapError(f"{command[-1]} ended with {run.returncode}: {last_line}")
    raise RefusalError(Error.CUDA_ERROR_INVALID_PTX, complaint[1].strip())


class Code(NamedTuple):
    """What a card takes from an image: machine code for `target`, unless there is `ptx`."""

    target: Capability
    ptx: bytes | None = None


def select(image: bytes, card: Capability) -> Code:
    """Return the code that a driver would take from an image, or raise RefusalError.

    Machine code goes before PTX, and the newest that fits before older. If that PTX then fails to
    assemble, no other is tried.
    """
    if image.startswith(b"\x7fELF"):
        target, exact = _elf_target(image)
        if not _runs_machine_code(card, target, exact):
            raise _no_binary(card)
        return Code(target)
    entries = fatbin.single(Span.whole(io.BytesIO(image)))
    if entries is None:  # It is the text of PTX.
        return Code(card, image)

    machine_code = [
        entry.capability
        for entry in entries
        if not entry.is_ptx and _runs_machine_code(card, entry.capability, entry.exact)
    ]
    if machine_code:
        return Code(max(machine_code))
    ptx = [entry for entry in entries if entry.is_ptx and _compiles_ptx(card, entry)]
    if not ptx:
        raise _no_binary(card)
    newest = max(ptx, key=lambda entry: entry.capability)
    return Code(newest.capability, newest.code().partition(b"\0")[0])


def load(image: bytes, card: Capability, assembler: Assembler, kernel: str = "") -> Code:
    """Return the code that the card would run, once any PTX has assembled."""
    code = select(image, card)
    if code.ptx is not None:
        assembler.assemble(code.ptx, card, kernel)
    return code


def _runs_machine_code(card: Capability, target: Capability, exact: bool) -> bool:
    if exact:
        return card == target
    return card.runs_machine_code_for(target)


def _compiles_ptx(card: Capability, entry: fatbin.Entry) -> bool:
    if entry.exact:
        return card == entry.capability
    return card >= entry.capability


def _no_binary(card: Capability) -> RefusalError:
    return RefusalError(
        Error.CUDA_ERROR_NO_BINARY_FOR_GPU, f"no kernel image is available for sm_{card.number}"
    )


def _elf_target(image: bytes) -> tuple[Capability, bool]:
    """Return the target of a file of machine code, and whether it is exact, as sm_90a is."""
    interface, flags = struct.unpack_from("<8xB39xI", image)
    # Version 8 of NVIDIA's ELF interface moved both. LLVM's ELF.h has the two forms.
    if interface >= 8:
        number = flags >> 8
        exact = flags & 0x8
    else:
        number = flags
        exact = flags & 0x800
    return Capability.from_number(number & 0xFF), bool(exact)


@functools.cache
def _output(program: Path, option: str) -> str:
    return subprocess.run([program, option], capture_output=True, text=True, check=True).stdout


@functools.cache
def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
