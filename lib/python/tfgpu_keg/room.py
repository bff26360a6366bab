"""Whether the disk has room for an install, asked before gigabytes are downloaded."""

import math
import shutil
from pathlib import Path
from typing import Iterable, Sequence

from .errors import InstallError
from .lock import Package

# A wheel's files take about twice the room of its download.
_UNPACKED_RATIO = 2
# With less than this free, the disk is the cause of whatever a client reports.
_LEAST_FREE_BYTES = 10_000_000
# In uv's cache, so that it goes when the cache is cleared: an empty file for each download.
_LEDGER = "tfgpu-fetched"


def require(packages: Sequence[Package], cache: Path, destination: Path) -> None:
    """Raise InstallError if the packages would not fit into uv's `cache` and the `destination`."""
    missing = [package for package in packages if not _ledger_entry(package, cache).exists()]
    _require_on_disk(missing, cache)
    # On one file system the installed files are hard links, and take no room of their own.
    if _nearest_existing(destination).stat().st_dev != _nearest_existing(cache).stat().st_dev:
        _require_on_disk(packages, destination)


def note_fetched(packages: Iterable[Package], cache: Path) -> None:
    """Record that uv's `cache` holds these packages."""
    (cache / _LEDGER).mkdir(parents=True, exist_ok=True)
    for package in packages:
        _ledger_entry(package, cache).touch()


def is_full(folder: Path) -> bool:
    return _free_bytes(folder) < _LEAST_FREE_BYTES


def _require_on_disk(packages: Sequence[Package], folder: Path) -> None:
    needed = sum(package.size for package in packages) * _UNPACKED_RATIO
    free = _free_bytes(folder)
    if free < needed:
        raise InstallError(
            f"The disk of {folder} has {math.floor(free / 1e6)} MB free, and the packages need "
            f"about {math.ceil(needed / 1e6)} MB. Make room, and run the same command again."
        )


def _ledger_entry(package: Package, cache: Path) -> Path:
    return cache / _LEDGER / package.hashes[0]


def _free_bytes(folder: Path) -> int:
    return shutil.disk_usage(_nearest_existing(folder)).free


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())
