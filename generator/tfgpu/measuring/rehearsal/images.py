"""The driver's rules for an image of kernels: which of its entries a card runs, and whether its PTX assembles.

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
    "Name the libnvidia-ptxjitcompiler.so.1 of the card's last driver with --driver-compiler. It is in NVIDIA's "
    "installer (--extract-only) and in a distribution's driver packages, and need not be installed."
)

_DRIVER_COMPILER = Path(__file__).with_name("driver_compiler.py")
_COMPILERS_OWN_ERRORS = "Unsupported .version|not defined for option|emory|open"
# nvcc puts a process number and a hash into the names of a file's private symbols. They differ in every build.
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
    """The compiler inside the driver: the first of `programs` (each a ptxas) that knows the card.

    For a card that none of them knows it is `driver_compiler`, the library of a real driver.
    """

    programs: Sequence[Path]
    cache: Path
    driver_compiler: Path | None = None

    def assemble(self, ptx: bytes, card: Capability, kernel: str) -> None:
        """ptxas assembles only `kernel`, where one is named. What has assembled once is remembered."""
        target = f"sm_{card.number}"
        program = next(
            (each for each in self.programs if f"'{target}'" in _says(each, "--help")), None
        )
        if re.search(rf"^\s*\.target\s+{target}a\b".encode(), ptx, re.MULTILINE):
            target += "a"  # ptxas has to be told that the card is this very one.
        options = [f"--gpu-name={target}"]
        if program:
            options += [
                "--opt-level=0",
                *([f"--entry={kernel}"] if kernel else []),
                f"--output-file={os.devnull}",
            ]
            compiler, command = _says(program, "--version"), [str(program)]
        elif self.driver_compiler:
            compiler = _checksum(self.driver_compiler)
            command = [sys.executable, "-I", str(_DRIVER_COMPILER), str(self.driver_compiler)]
        else:
            raise GapError(
                f"the driver has PTX to assemble, and no ptxas here knows {target}. {NAME_A_COMPILER}"
            )
        key = hashlib.sha256(
            _BUILD_NAMES.sub(b"", f"{compiler}{options}".encode() + ptx.rstrip(b" "))
        ).hexdigest()
        if (self.cache / key).exists():
            return
        with tempfile.NamedTemporaryFile(suffix=".ptx") as file:
            file.write(ptx)
            file.flush()
            run = subprocess.run(
                [*command, *options, file.name], capture_output=True, text=True, errors="replace"
            )
        if run.returncode:
            complaint = re.search(r"(?:error|fatal) *: (.*)", run.stderr)
            # A driver is as new as its user makes it, so a PTX version that is too new is no fault of the stack.
            if (
                run.returncode < 0
                or not complaint
                or re.search(_COMPILERS_OWN_ERRORS, complaint[1])
            ):
                said = run.stderr.strip().rpartition("\n")[2]
                raise GapError(
                    f"{program or self.driver_compiler} ended with {run.returncode}: {said}"
                )
            raise RefusalError(Error.CUDA_ERROR_INVALID_PTX, complaint[1].strip())
        self.cache.mkdir(parents=True, exist_ok=True)
        (self.cache / key).touch()


class Code(NamedTuple):
    """What a card takes from an image: the code for `target`, which is machine code unless there is `ptx`."""

    target: Capability
    ptx: bytes | None = None


def select(image: bytes, card: Capability) -> Code:
    """Machine code goes before PTX, and the newest that fits before older. If that PTX fails, no other is tried."""
    if image.startswith(b"\x7fELF"):
        target, exact = _elf_target(image)
        if not _runs(card, target, exact):
            raise _no_binary(card)
        return Code(target)
    entries = fatbin.single(Span.whole(io.BytesIO(image)))
    if entries is None:
        return Code(card, image)
    if fitting := [
        each.capability
        for each in entries
        if not each.is_ptx and _runs(card, each.capability, each.exact)
    ]:
        return Code(max(fitting))
    ptx = [
        e
        for e in entries
        if e.is_ptx and (e.capability == card if e.exact else e.capability <= card)
    ]
    if not ptx:
        raise _no_binary(card)
    newest = max(ptx, key=lambda each: each.capability)
    return Code(newest.capability, newest.code().partition(b"\0")[0])


def load(image: bytes, card: Capability, assembler: Assembler, kernel: str = "") -> Capability:
    """The target of the code that the card would run, once any PTX has assembled."""
    code = select(image, card)
    if code.ptx is not None:
        assembler.assemble(code.ptx, card, kernel)
    return code.target


def _runs(card: Capability, target: Capability, exact: bool) -> bool:
    return card == target if exact else card.runs_machine_code_for(target)


def _no_binary(card: Capability) -> RefusalError:
    return RefusalError(
        Error.CUDA_ERROR_NO_BINARY_FOR_GPU, f"no kernel image is available for sm_{card.number}"
    )


def _elf_target(image: bytes) -> tuple[Capability, bool]:
    """Version 8 of NVIDIA's ELF interface moved the target and the flag for an `a`. LLVM's ELF.h has both forms."""
    interface, flags = struct.unpack_from("<8xB39xI", image)
    number, exact = (flags >> 8, flags & 0x8) if interface >= 8 else (flags, flags & 0x800)
    return Capability.from_number(number & 0xFF), bool(exact)


@functools.cache
def _says(program: Path, option: str) -> str:
    return subprocess.run([program, option], capture_output=True, text=True, check=True).stdout


@functools.cache
def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
