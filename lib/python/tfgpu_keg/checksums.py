"""The SHA-256 of many files, of which an install reads none twice."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Dict

CHUNK = 256 * 1024
# More than two cores have work for, since a small file that is not in memory is mostly a wait for the disk.
READERS = 6


def checksum(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        for chunk in iter(lambda: file.read(CHUNK), b""):
            digest.update(chunk)
    return digest.hexdigest()


def identity(status: os.stat_result) -> str:
    """It outlives a rename, and no write."""
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


class Checksums:
    """`memo` is a file that carries what is known from one step of an install to the next."""

    def __init__(self, memo: str) -> None:
        self._memo = memo
        self._known: Dict[str, str] = {}
        if os.path.exists(memo):
            with open(memo, encoding="ascii") as file:
                self._known = json.load(file)

    def assume(self, status: os.stat_result, value: str) -> None:
        self._known[identity(status)] = value

    def of(self, files: Dict[str, os.stat_result]) -> Dict[str, str]:
        """Each reader takes a share of all sizes. A task for each small file would cost more than it saves."""
        keys = {path: identity(status) for path, status in files.items()}
        unknown = sorted(
            (path for path in files if keys[path] not in self._known),
            key=lambda p: -files[p].st_size,
        )

        def read(first: int) -> Dict[str, str]:
            return {keys[path]: checksum(path) for path in unknown[first::READERS]}

        with ThreadPoolExecutor(READERS) as pool:
            for share in pool.map(read, range(READERS)):
                self._known.update(share)
        return {path: self._known[key] for path, key in keys.items()}

    def save(self) -> None:
        with open(self._memo, "w", encoding="ascii") as file:
            file.write(json.dumps(self._known))
