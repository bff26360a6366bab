"""Adapts the libraries of an installed wheel. Each becomes a new file, since the old one is a link into a cache."""

import os
import shutil
import struct
import sys
from pathlib import Path
from typing import Dict, List, Optional

from ..checksums import Checksums
from . import host_code, kernels
from .elf import Library, UnexpectedError
from .lz4 import Lz4

FRAMEWORK, MAIN = "libtensorflow_framework.so", "_pywrap_tensorflow_internal.so"
LZ4 = str(Path(sys.executable).parents[1] / "lib/liblz4.so.1")

# A library's path in site-packages ("file"), and its SHA-256 before ("original") and after ("sha256").
Pin = Dict[str, str]


def adapt(site: str, checksums: Checksums, pins: Optional[List[Pin]] = None) -> List[Pin]:
    """Nothing is replaced unless every result is as pinned. Without `pins`, this is the run that makes them."""
    names = [pin["file"] for pin in pins] if pins else _libraries(site)
    expected = {pin["file"]: pin for pin in pins or ()}
    before = _checksums(site, names, checksums)
    for name, pin in expected.items():
        if before[name] not in (pin["original"], pin["sha256"]):
            raise UnexpectedError(f"{name} is not the file of the official wheel")
    due = [name for name in names if not pins or before[name] != expected[name]["sha256"]]
    copies = [f"{name}.adapted" for name in due]
    try:
        for name, copy in zip(due, copies):
            _write(Path(site, name), Path(site, copy))
        after = _checksums(site, copies, checksums)
        made = [
            {"file": n, "original": before[n], "sha256": after[copy]}
            for n, copy in zip(due, copies)
        ]
        for pin in made:
            if pin != expected.get(pin["file"], pin):
                raise UnexpectedError(f"{pin['file']} did not come out as the lock has it")
        for name, copy in zip(due, copies):
            os.replace(Path(site, copy), Path(site, name))
    finally:
        for copy in copies:
            if Path(site, copy).exists():
                Path(site, copy).unlink()
    return made


def _libraries(site: str) -> List[str]:
    """The framework, and all that have kernels: the main library, and some of tf.contrib's."""
    found = []
    for path in sorted(Path(site).glob("tensorflow*/**/*.so*")):
        with path.open("rb") as file:
            wanted = not path.is_symlink() and file.read(4) == b"\x7fELF"
            if wanted and (
                path.name.startswith(FRAMEWORK)
                or kernels.SECTION in Library(file.fileno()).sections
            ):
                found.append(path)
    if not any(path.name == MAIN for path in found):
        raise UnexpectedError(f"it has no {MAIN} with kernels")
    return [str(path.relative_to(site)) for path in found]


def _checksums(site: str, names: List[str], checksums: Checksums) -> Dict[str, str]:
    paths = {name: os.path.join(site, name) for name in names}
    values = checksums.of({path: os.stat(path) for path in paths.values()})
    return {name: values[path] for name, path in paths.items()}


def _write(original: Path, copy: Path) -> None:
    shutil.copyfile(original, copy)
    copy.chmod(0o755)
    with copy.open("r+b", buffering=0) as file:
        try:
            library = Library(file.fileno())
            if original.name.startswith(FRAMEWORK):
                host_code.accept_card(library)
            else:
                kernels.retarget(library, Lz4(LZ4))
            if original.name == MAIN:
                host_code.adapt_main(library)
        except (UnexpectedError, KeyError, struct.error) as error:
            raise UnexpectedError(f"{original.name} is not as expected: {error}") from error
