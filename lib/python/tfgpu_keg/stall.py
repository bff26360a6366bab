"""Notices a download that has stalled. A client's own time-out applies several times over."""

import glob
import os
import re
import time
from typing import Tuple

from tfgpu_stack.packages import text

SECONDS = 40
# Less work than this is a client that only keeps its connections alive.
_LEAST_BYTES = 4096
_LEAST_TICKS = 20  # of processor time, in the kernel's hundredths of a second


class StallWatch:
    """Watches one process through /proc."""

    def __init__(self, pid: int, seconds: float = SECONDS) -> None:
        self._pid = pid
        self._seconds = seconds
        self._bytes = 0
        self._ticks = 0
        self._last_progress = time.monotonic()

    def has_stalled(self) -> bool:
        """Return whether the process has waited for the network for too long.

        To be called about once a second.
        """
        try:
            moved, ticks = self._work_done()
            # Linking files on a slow disk moves no bytes, so processor time counts as well.
            worked = moved >= self._bytes + _LEAST_BYTES or ticks >= self._ticks + _LEAST_TICKS
            if worked or not self._waits_for_network():
                self._bytes = moved
                self._ticks = ticks
                self._last_progress = time.monotonic()
        except OSError:
            # The process has ended, or has closed a file while its files were being listed.
            return False
        return time.monotonic() - self._last_progress >= self._seconds

    def _work_done(self) -> Tuple[int, int]:
        """Return the bytes that the process has read and written, and its processor time."""
        with open(f"/proc/{self._pid}/io", "rb") as file:
            counts = re.findall(rb"[rw]char: (\d+)", file.read())
        with open(f"/proc/{self._pid}/stat", "rb") as file:
            fields_after_name = file.read().rpartition(b")")[2].split()
        user_ticks, system_ticks = fields_after_name[11:13]
        return sum(map(int, counts)), int(user_ticks) + int(system_ticks)

    def _waits_for_network(self) -> bool:
        """Return False if the process is not online, or has something else to wait for."""
        process = f"/proc/{self._pid}"
        if re.search(rf"-> \w+ +\w+ +\w+ +{self._pid} ", text("/proc/locks")):
            return False  # Another install is fetching the same package into the cache.
        if any(text(children) for children in glob.glob(f"{process}/task/*/children")):
            return False  # It is building a package from source.
        open_files = glob.glob(f"{process}/fd/*")
        return any(os.readlink(link).startswith("socket:") for link in open_files)
