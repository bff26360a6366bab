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
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from tfgpu.measuring.kernels import fatbin
from tfgpu.measuring.kernels.span import Span
from tfgpu.model.capability import Capability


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
    """Plays the compiler inside the driver, by the first of `programs` (each a ptxas) that knows the card."""

    programs: Sequence[Path]
    cache: Path

    def assemble(self, ptx: bytes, card: Capability, kernel: str) -> None:
        """Only `kernel` where one is named. What has assembled once is remembered."""
        target = f"sm_{card.number}"
        program = next((each for each in self.programs if f"'{target}'" in _says(each, "--help")), None)
        if program is None:
            raise GapError(f"the driver has PTX to assemble, and no ptxas here knows {target}")
        if re.search(rf"^\s*\.target\s+{target}a\b".encode(), ptx, re.MULTILINE):
            target += "a"  # ptxas has to be told that the card is this very one.
        options = [f"--gpu-name={target}", "--opt-level=0", *([f"--entry={kernel}"] if kernel else [])]
        key = hashlib.sha256(f"{_says(program, '--version')}{options}".encode() + ptx).hexdigest()
        if (self.cache / key).exists():
            return
        with tempfile.NamedTemporaryFile(suffix=".ptx") as file:
            file.write(ptx)
            file.flush()
            command = [str(program), *options, f"--output-file={os.devnull}", file.name]
            run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if run.returncode:
            complaint = re.search(r"(?:error|fatal) *: (.*)", run.stderr)
            # A driver is as new as its user makes it, so a PTX version that is too new is no fault of the stack.
            if run.returncode < 0 or not complaint or re.search("Unsupported .version|emory|open", complaint[1]):
                raise GapError(f"ptxas ended with {run.returncode}: {run.stderr.strip()}")
            raise RefusalError(Error.CUDA_ERROR_INVALID_PTX, complaint[1].strip())
        self.cache.mkdir(parents=True, exist_ok=True)
        (self.cache / key).touch()


def load(image: bytes, card: Capability, assembler: Assembler, kernel: str = "") -> Capability:
    """The target of the code that the card would run.

    Machine code goes before PTX, and the newest that fits before older. If that PTX fails, no other is tried.
    """
    if image.startswith(b"\x7fELF"):
        target, exact = _elf_target(image)
        if not _runs(card, target, exact):
            raise _no_binary(card)
        return target
    entries = fatbin.single(Span.whole(io.BytesIO(image)))
    if entries is None:
        assembler.assemble(image, card, kernel)
        return card
    if fitting := [
        each.capability for each in entries if not each.is_ptx and _runs(card, each.capability, each.exact)
    ]:
        return max(fitting)
    ptx = [e for e in entries if e.is_ptx and (e.capability == card if e.exact else e.capability <= card)]
    if not ptx:
        raise _no_binary(card)
    newest = max(ptx, key=lambda each: each.capability)
    assembler.assemble(newest.code().partition(b"\0")[0], card, kernel)
    return newest.capability


def _runs(card: Capability, target: Capability, exact: bool) -> bool:
    return card == target if exact else card.runs_machine_code_for(target)


def _no_binary(card: Capability) -> RefusalError:
    return RefusalError(Error.CUDA_ERROR_NO_BINARY_FOR_GPU, f"no kernel image is available for sm_{card.number}")


def _elf_target(image: bytes) -> tuple[Capability, bool]:
    """Version 8 of NVIDIA's ELF interface moved the target and the flag for an `a`. LLVM's ELF.h has both forms."""
    interface, flags = struct.unpack_from("<8xB39xI", image)
    number, exact = (flags >> 8, flags & 0x8) if interface >= 8 else (flags, flags & 0x800)
    return Capability.from_number(number & 0xFF), bool(exact)


@functools.cache
def _says(program: Path, option: str) -> str:
    return subprocess.run([program, option], capture_output=True, text=True, check=True).stdout
