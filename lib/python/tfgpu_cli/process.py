"""Runs a program for its output.

No shell is involved, and the program may hang, flood its output or not exist.
"""

import contextlib
import os
import select
import signal
import subprocess
import time
from typing import List, Mapping, NamedTuple, Optional, Sequence

from tfgpu_cli import text

MAX_BYTES = 16 * 1024 * 1024
_POLL_SECONDS = 0.05


class Result(NamedTuple):
    """`returncode` is negative for a signal, and None if the program did not start or end."""

    stdout: str
    stderr: str
    returncode: Optional[int]
    timed_out: bool


def capture(
    argv: Sequence[object],
    timeout: float,
    env: Optional[Mapping[str, Optional[str]]] = None,
    cwd: Optional[str] = None,
) -> Result:
    """Runs a program for at most `timeout` seconds, and keeps the first MAX_BYTES of each stream.

    `env` is laid over our environment, and None there removes a variable.
    """
    merged = {**os.environ, **(env or {})}
    try:
        child = subprocess.Popen(
            [str(word) for word in argv],
            env={name: value for name, value in merged.items() if value is not None},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        return Result("", str(error), returncode=None, timed_out=False)
    assert child.stdout and child.stderr
    deadline = time.monotonic() + timeout
    try:
        stdout, stderr = _drain(child, [child.stdout.fileno(), child.stderr.fileno()], deadline)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(max(deadline - time.monotonic(), 0))
        return Result(stdout, stderr, child.returncode, timed_out=child.returncode is None)
    finally:
        child.stdout.close()
        child.stderr.close()
        if child.poll() is None:
            # A process that is stuck in the driver ignores even SIGKILL, so the wait is short.
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(child.pid, signal.SIGKILL)
                child.wait(1)


def _drain(child: "subprocess.Popen[bytes]", pipes: List[int], deadline: float) -> List[str]:
    """Returns the text from each pipe, read until it closes or the deadline passes.

    It stops at the program's exit too, since a daemon that it started may hold the pipes open.
    """
    output = {pipe: bytearray() for pipe in pipes}
    while pipes and time.monotonic() < deadline:
        running = child.poll() is None
        patience = _POLL_SECONDS if running else 0
        ready, _, _ = select.select(pipes, [], [], patience)
        if not ready and not running:
            break
        for pipe in ready:
            chunk = os.read(pipe, 65536)
            output[pipe] += chunk[: MAX_BYTES - len(output[pipe])]
            if not chunk:
                pipes.remove(pipe)
    return [text.decode(bytes(stream)) for stream in output.values()]
