"""Runs a probe in a process of its own, and reads its report."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from typing import Dict, List, NamedTuple, Optional

from judgement import Report

# Machines with cards that need an adapted wheel are old, and may compile its kernels for hours.
FIRST_RUN_FACTOR = 12


class Run(NamedTuple):
    """`report` is the last that a probe printed. `ending` says how it was cut short, if it was."""

    report: Report
    log: str
    ending: Optional[str]


def run(command: List[str], seconds: float, variables: Optional[Dict[str, str]] = None) -> Run:
    """In a child, since TensorFlow aborts on many faults. Files take its output: a grandchild could hold a pipe."""
    environment = {**os.environ, **(variables or {})}
    environment.pop("PYTHONSAFEPATH", None)
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=environment
            )
        except OSError as error:
            return Run({}, "", f"The probe did not start: {error}")
        try:
            seconds = wait(child, seconds, err.fileno())
            status = child.returncode
        finally:
            # It is not waited for: a process that is stuck in the driver ignores even this.
            child.kill()
        out.seek(0)
        err.seek(0)
        reports, log = (
            re.findall(rb'^\{".*\}$', out.read(), re.MULTILINE),
            err.read().decode(errors="replace"),
        )
    report = json.loads(reports[-1].decode(errors="replace")) if reports else {}
    return Run(report, log, ending(report, status, log, seconds))


def wait(child: "subprocess.Popen[bytes]", seconds: float, log: int) -> float:
    """Passes the notice of a first run on while the driver compiles. Returns the limit, which that notice raises."""
    start, notice = time.monotonic(), None
    while child.returncode is None and time.monotonic() - start < seconds:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(0.25)
        if not notice:
            notice = re.search(rb"(?m)^tfgpu: First run.*\n", os.pread(log, 2**16, 0))
            if notice:
                os.write(2, notice[0])
                seconds *= FIRST_RUN_FACTOR
    return seconds


def ending(report: Report, status: Optional[int], log: str, seconds: float) -> Optional[str]:
    during = f", at {report['step']}" if "step" in report else ""
    if status is None:
        return f"The probe did not finish in {seconds:.0f} s{during}."
    if status in (0, 1) and report and not during:
        return None
    how = f" on {signal.Signals(-status).name}" if status < 0 else ""
    # TensorFlow follows a fatal line with a stack trace.
    fatal = re.findall(r"^(?:F\d{4} |.*: F |LLVM ERROR|Could not load).*", log, re.MULTILINE)
    said = (
        "Illegal instruction"
        if status == -signal.SIGILL
        else "\n".join(fatal[-1:] or log.splitlines()[-3:])
    )
    return f"The probe stopped{how}{during}: {said.strip() or 'it gave no reason'}"
