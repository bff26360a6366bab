"""Gets the Python files of a wheel. They are kept, since the wheel is a hundred times as large."""

import os
import zipfile
from pathlib import Path

from tfgpu.measuring import clients
from tfgpu.model.facts import Baseline
from tfgpu.model.lockfile import Package
from tfgpu.model.stack import Stack
from tfgpu_cli.data import cache_folder


def python_files(wheel: Package, stack: Stack, baseline: Baseline | None) -> dict[str, bytes]:
    """Return the wheel's modules by their paths. A compiled one is there, and empty."""
    path = cache_folder() / "sources" / f"{wheel.sha256}.zip"
    if not zipfile.is_zipfile(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        with clients.unpacked(stack, [wheel], baseline, cache=False) as folder:
            _pack(folder, partial)
        partial.replace(path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _pack(folder: Path, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(folder.rglob("*.py")):
            archive.writestr(file.relative_to(folder).as_posix(), file.read_bytes())
        for file in sorted(folder.rglob("*.so")):
            archive.writestr(file.relative_to(folder).as_posix(), b"")
