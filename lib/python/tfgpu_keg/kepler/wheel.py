"""Adapts the libraries of an installed wheel.

Each becomes a new file, since the old one is a hard link into a cache.
"""

import contextlib
import os
import shutil
import struct
from pathlib import Path
from typing import Dict, List, Optional, Sequence

from ..checksums import Checksums
from ..lock import AdaptedFile
from . import host_code, kernels
from .elf import Library, UnexpectedError
from .lz4 import Lz4

__all__ = ["UnexpectedError", "adapt"]

FRAMEWORK = "libtensorflow_framework.so"
MAIN = "_pywrap_tensorflow_internal.so"
# Among the lock's conda packages.
LZ4 = "lib/liblz4.so.1"


def adapt(
    site: Path,
    conda: Path,
    checksums: Checksums,
    pins: Optional[Sequence[AdaptedFile]] = None,
) -> List[AdaptedFile]:
    """Adapt the wheel in `site`, and return the checksums of the files that were changed.

    Nothing is replaced unless every result is as the lock `pins` it. Without pins, this is the
    run that makes them.
    """
    expected = {pin["file"]: pin for pin in pins or ()}
    originals = _originals(site, expected, checksums)
    copies = {name: f"{name}.adapted" for name in originals}
    try:
        for name, copy in copies.items():
            _write_adapted(site / name, site / copy, conda)
        results = _checksums(site, list(copies.values()), checksums)
        made = [
            {"file": name, "original": originals[name], "sha256": results[copy]}
            for name, copy in copies.items()
        ]
        for pin in made:
            if expected and pin != expected[pin["file"]]:
                raise UnexpectedError(f"{pin['file']} did not come out as the lock has it")
        for name, copy in copies.items():
            os.replace(site / copy, site / name)
    finally:
        for copy in copies.values():
            with contextlib.suppress(FileNotFoundError):
                (site / copy).unlink()
    return made


def _originals(
    site: Path, expected: Dict[str, AdaptedFile], checksums: Checksums
) -> Dict[str, str]:
    """Return the checksum of each library that is still to be adapted, by its name."""
    found = _checksums(site, list(expected) or _libraries(site), checksums)
    for name, pin in expected.items():
        if found[name] == pin["sha256"]:
            del found[name]
        elif found[name] != pin["original"]:
            raise UnexpectedError(f"{name} is not the file of the official wheel")
    return found


def _libraries(site: Path) -> List[str]:
    """Return the framework, and all that have kernels: the main library and some of contrib's."""
    found = [path for path in sorted(site.glob("tensorflow*/**/*.so*")) if _needs_adapting(path)]
    if not any(path.name == MAIN for path in found):
        raise UnexpectedError(f"it has no {MAIN} with kernels")
    return [str(path.relative_to(site)) for path in found]


def _needs_adapting(path: Path) -> bool:
    if path.is_symlink():
        return False
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return False
        return path.name.startswith(FRAMEWORK) or kernels.SECTION in Library(file.fileno()).sections


def _checksums(site: Path, names: List[str], checksums: Checksums) -> Dict[str, str]:
    paths = {name: str(site / name) for name in names}
    values = checksums.of({path: os.stat(path) for path in paths.values()})
    return {name: values[path] for name, path in paths.items()}


def _write_adapted(original: Path, copy: Path, conda: Path) -> None:
    shutil.copyfile(original, copy)
    copy.chmod(0o755)
    with copy.open("r+b", buffering=0) as file:
        try:
            library = Library(file.fileno())
            if original.name.startswith(FRAMEWORK):
                host_code.accept_card(library)
            else:
                kernels.retarget(library, Lz4(str(conda / LZ4)))
            if original.name == MAIN:
                host_code.adapt_main(library)
        except (UnexpectedError, KeyError, struct.error) as error:
            raise UnexpectedError(f"{original.name} is not as expected: {error}") from error
