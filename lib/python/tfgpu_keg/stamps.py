"""Remembers the cached files that an install found sound, so that the next need not read them.

A stamp is an empty file. Its name is a digest of a package's shared files: the checksum that
each must have, with its inode, size and time.
"""

import hashlib
import os
from pathlib import Path
from typing import Mapping

from .checksums import identity

_WRITABLE = 0o222


class Stamps:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def vouch_for(self, files: Mapping[str, os.stat_result], checksums: Mapping[str, str]) -> bool:
        """Return whether the files are read-only, and untouched since they had these checksums.

        Any write changes a file's time, and only root can write without changing its mode first.
        """
        if any(status.st_mode & _WRITABLE for status in files.values()):
            return False
        return self._stamp(files, checksums).exists()

    def add(self, files: Mapping[str, os.stat_result], checksums: Mapping[str, str]) -> None:
        """Record that the files have these checksums."""
        self._folder.mkdir(parents=True, exist_ok=True)
        self._stamp(files, checksums).touch()

    def _stamp(self, files: Mapping[str, os.stat_result], checksums: Mapping[str, str]) -> Path:
        lines = [f"{checksums[path]}:{identity(status)}" for path, status in files.items()]
        return self._folder / hashlib.sha256("\n".join(lines).encode()).hexdigest()
