"""The SHA-256 of many files, of which an install reads none twice."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, List, Mapping, Optional

_CHUNK_BYTES = 256 * 1024
# More than two cores have work for: a small file that is not in memory is a wait for the disk.
_READERS = 6


def checksum(path: str) -> str:
    """Return the file's SHA-256 in hexadecimal."""
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        for chunk in iter(lambda: file.read(_CHUNK_BYTES), b""):
            digest.update(chunk)
    return digest.hexdigest()


def identity(status: os.stat_result) -> str:
    """Return a key for a file that stays the same through a rename, and changes with a write."""
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


class Checksums:
    """The checksums that one install knows.

    `memo` is a file that carries them from one process of the install to the next.
    """

    def __init__(self, memo: Optional[str] = None) -> None:
        self._memo = memo
        self._known: Dict[str, str] = {}
        if memo and os.path.exists(memo):
            with open(memo, encoding="ascii") as file:
                self._known = json.load(file)

    def assume(self, status: os.stat_result, value: str) -> None:
        """Take a file's checksum as known, without reading it."""
        self._known[identity(status)] = value

    def of(self, files: Mapping[str, os.stat_result]) -> Dict[str, str]:
        """Return each file's checksum by its path. Only those that are not yet known are read."""
        keys = {path: identity(status) for path, status in files.items()}
        unknown = [path for path, key in keys.items() if key not in self._known]
        unknown.sort(key=lambda path: files[path].st_size, reverse=True)

        def read(paths: List[str]) -> Dict[str, str]:
            return {keys[path]: checksum(path) for path in paths}

        # Each reader takes a share of all sizes. A task for each file would cost too much.
        shares = [unknown[first::_READERS] for first in range(_READERS)]
        with ThreadPoolExecutor(_READERS) as pool:
            for values in pool.map(read, filter(None, shares)):
                self._known.update(values)
        return {path: self._known[key] for path, key in keys.items()}

    def save(self) -> None:
        """Write the memo, if there is one."""
        if self._memo:
            with open(self._memo, "w", encoding="ascii") as file:
                file.write(json.dumps(self._known))
