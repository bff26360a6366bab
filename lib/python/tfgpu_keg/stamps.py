"""The largest files that an earlier install found sound, so that the next need not read gigabytes again.

A stamp is an empty file, whose name is the checksum with the inode, size and time of the file that had it.
"""

import os

from .checksums import identity

# Most of a keg's bytes are in a few dozen libraries above this size.
LARGE = 16 * 1024 * 1024


class Stamps:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        os.makedirs(folder, exist_ok=True)

    def vouch_for(self, status: os.stat_result, checksum: str) -> bool:
        """Any write changes the file's time, and only root can write without changing its mode first."""
        return (
            status.st_size > LARGE
            and not status.st_mode & 0o222
            and os.path.exists(self._path(status, checksum))
        )

    def add(self, status: os.stat_result, checksum: str) -> None:
        if status.st_size > LARGE:
            open(self._path(status, checksum), "wb").close()

    def _path(self, status: os.stat_result, checksum: str) -> str:
        return os.path.join(self._folder, f"{checksum}:{identity(status)}")
