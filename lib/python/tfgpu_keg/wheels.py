"""Installs Python packages by hash, and downloads again those that the cache holds damaged."""

import sys
import time
from pathlib import Path
from typing import Callable, List, NamedTuple, Optional, Sequence

from tfgpu_stack.packages import in_folder

from . import room
from .errors import InstallError
from .lock import Package
from .records import CacheCheck
from .uv import Uv


class Batch(NamedTuple):
    """Packages that uv installs in one go.

    They go into the environment of `python`. Without one they are only unpacked into
    site-packages, which needs no Python there yet and does not wait for the environment's lock.
    """

    packages: Sequence[Package]
    python: Optional[Path] = None
    low_priority: bool = False


class Wheels:
    """Fills one site-packages folder."""

    def __init__(
        self, uv: Uv, site: Path, check: CacheCheck, on_step: Callable[[str], None]
    ) -> None:
        self._uv = uv
        self._site = site
        self._check = check
        self._on_step = on_step

    def require_room(self, packages: Sequence[Package]) -> None:
        room.require(packages, self._uv.cache, self._site)

    def install(self, batch: Batch) -> List[str]:
        """Install the batch, and return the names of the packages that need `repair`."""
        if not batch.packages:
            return []
        options = self._options(batch)
        if self._uv.install_from_cache(batch.packages, options):
            downloaded_since = time.time()
        else:
            self.require_room(batch.packages)
            downloaded_since = time.time()
            self._uv.download_and_install(batch.packages, options, batch.low_priority)
        room.note_fetched(batch.packages, self._uv.cache)
        return self._damaged(batch, downloaded_since)

    def install_if_cached(self, batch: Batch) -> bool:
        """Install the batch with no download, and return whether that gave sound files."""
        if not self._uv.install_from_cache(batch.packages, self._options(batch)):
            return False
        return not self._damaged(batch, downloaded_since=time.time())

    def repair(self, batch: Batch, names: Sequence[str]) -> None:
        """Download these packages of the batch again. No other batch may be under way."""
        if not names:
            return
        listed = ", ".join(names)
        self._on_step(f"The cached copy of {listed} is damaged, so it is downloaded again")
        self._uv.forget(names)
        damaged = [package for package in batch.packages if package.name in names]
        downloaded_since = time.time()
        self._uv.download_and_install(damaged, [*self._options(batch), "--reinstall"])
        if self._damaged(batch, downloaded_since):
            raise InstallError(
                f"uv still gives damaged files for {listed}. "
                f"Remove {self._uv.cache}, and run the same command again."
            )

    def _damaged(self, batch: Batch, downloaded_since: float) -> List[str]:
        return self._check.damaged([package.name for package in batch.packages], downloaded_since)

    def _options(self, batch: Batch) -> List[object]:
        if not batch.python:
            return ["--python", sys.executable, "--target", self._site]
        if "setuptools" in in_folder(str(self._site)):
            # A source archive is built with that: an isolated build would fetch an unpinned one.
            return ["--python", batch.python, "--no-build-isolation"]
        return ["--python", batch.python]
