"""Runs the programs of an install, none of which may hang for ever or outlive it."""

import ctypes
import functools
import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO, Callable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set

from . import stall
from .errors import InstallError

_PR_SET_PDEATHSIG = 1
_LOW_PRIORITY = 10
# What an install itself may have running at any moment.
_OWN_RUNNABLE_THREADS = 3
_LIBC = ctypes.CDLL(None)


class Result(NamedTuple):
    """`status` is negative for a signal. `output` has both of the program's streams."""

    status: int
    output: str


def has_idle_processors() -> bool:
    """Return whether little else is running. Otherwise work at a low priority would starve."""
    with open("/proc/loadavg", encoding="ascii") as file:
        runnable = int(file.read().split()[3].partition("/")[0])
    return runnable <= (os.cpu_count() or 1) + _OWN_RUNNABLE_THREADS


def ignore(_line: str) -> None:
    """Stand in for a callback that the caller has no use for."""


class Programs:
    """The running programs of one install. Several threads may each run one."""

    def __init__(self) -> None:
        self._running: Set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        self._lock = threading.Lock()

    def run(
        self,
        argv: Sequence[object],
        variables: Mapping[str, str],
        *,
        stdin: str = "",
        cwd: str = "/",
        on_line: Callable[[str], None] = ignore,
        source: Optional[str] = None,
        stall_seconds: float = stall.SECONDS,
        timeout: float = float("inf"),
        low_priority: bool = False,
    ) -> Result:
        """Run a program to its end, or kill it after `timeout` seconds.

        `variables` is its whole environment. The default folder holds nobody's settings or
        modules. `source` names what it downloads from: then a stall raises InstallError.
        """
        process = self._start([str(word) for word in argv], variables, stdin, cwd, low_priority)
        watch = stall.StallWatch(process.pid, stall_seconds)
        deadline = time.monotonic() + timeout
        lines = []
        try:
            for new_lines in _lines_as_they_come(process):
                lines += new_lines
                for line in new_lines:
                    on_line(line)
                if time.monotonic() > deadline:
                    lines.append(f"It was stopped after {timeout:.0f} seconds.")
                    break
                if source and not new_lines and watch.has_stalled():
                    raise InstallError(
                        f"A download stalled: nothing came from {source} for {stall_seconds:.0f} "
                        "seconds. Check the network, and run the same command again."
                    )
            else:
                process.wait()
        finally:
            self._end(process)
        return Result(process.returncode, "\n".join(lines))

    def stop(self) -> None:
        """Kill every running program, and refuse to start another."""
        with self._lock:
            self._stopped = True
            for process in self._running:
                process.kill()

    def _start(
        self,
        argv: List[str],
        variables: Mapping[str, str],
        stdin: str,
        cwd: str,
        low_priority: bool,
    ) -> "subprocess.Popen[bytes]":
        with tempfile.TemporaryFile() as given, self._lock:
            if self._stopped:
                raise InstallError("The install was stopped.")
            given.write(stdin.encode())
            given.seek(0)
            try:
                process = subprocess.Popen(
                    argv,
                    env=variables,
                    cwd=cwd,
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    preexec_fn=functools.partial(_prepare_child, low_priority),
                )
            except OSError as error:
                raise InstallError(f"{argv[0]} could not be started: {error}") from error
            self._running.add(process)
        return process

    def _end(self, process: "subprocess.Popen[bytes]") -> None:
        with self._lock:
            self._running.remove(process)
        process.kill()
        process.wait()
        _output_of(process).close()


def _prepare_child(low_priority: bool) -> None:
    """Run in the child before its program starts. It takes no lock, so threads do no harm."""
    if sys.platform == "linux":
        # A download that outlived a killed install would hold the cache's lock against the next.
        _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if low_priority:
        os.nice(_LOW_PRIORITY)


def _lines_as_they_come(process: "subprocess.Popen[bytes]") -> Iterator[List[str]]:
    """Yield the new lines of its output, and an empty list after each second of silence."""
    pipe = _output_of(process).fileno()
    unfinished = b""
    while True:
        ready, _, _ = select.select([pipe], [], [], 1)
        if not ready:
            if process.poll() is not None:
                break  # Only something that it started still holds the pipe.
            yield []
            continue
        chunk = os.read(pipe, 65536)
        if not chunk:
            break
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield [line.decode(errors="replace") for line in lines]
    if unfinished:
        yield [unfinished.decode(errors="replace")]


def _output_of(process: "subprocess.Popen[bytes]") -> IO[bytes]:
    assert process.stdout
    return process.stdout
