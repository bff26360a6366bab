"""Runs a probe in a process of its own, since TensorFlow aborts or hangs on many faults.

A probe prints reports, each as one line of JSON. One that has a `step` was printed on the way,
in case the probe does not get to its last.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from typing import IO, Any, Dict, List, NamedTuple, Optional

from ..messages import SKIP_CHECKS

Report = Dict[str, Any]

PROBES = os.path.dirname(os.path.abspath(__file__))
# A card that has to compile TensorFlow's kernels from PTX takes many minutes to start.
SECONDS = 3600
# Machines with cards that need an adapted wheel are old, and may compile its kernels for hours.
FIRST_RUN_FACTOR = 12


class Run(NamedTuple):
    report: Report  # the last that the probe printed
    log: str
    ending: Optional[str]  # how the probe was cut short, if it was
    timed_out: bool = False


def python() -> str:
    """Returns this environment's interpreter. In an embedded Python, sys.executable is none."""
    if os.path.basename(sys.executable or "").startswith("python"):
        return sys.executable
    return os.path.join(sys.prefix, "bin", "python")


def run_probe(
    probe: str, arguments: List[str], seconds: float, variables: Optional[Dict[str, str]] = None
) -> Run:
    """Runs a probe that imports TensorFlow, in a Python that finds the packages that this one does.

    The start-up code makes no checks of its own there: the probe is the check.
    """
    command = [python()]
    if sys.flags.no_user_site:
        command.append("-s")
    if sys.flags.ignore_environment:
        command.append("-E")
    command += [PROBES, probe, *arguments]
    return run(command, seconds, {**(variables or {}), SKIP_CHECKS: "1"})


def print_report(report: Report) -> None:
    """For the probe's side. The line break ends whatever a library has left on the line."""
    print("\n" + json.dumps(report), flush=True)


def run(command: List[str], seconds: float, variables: Optional[Dict[str, str]] = None) -> Run:
    environment = {**os.environ, **(variables or {})}
    # Files take the output, because a grandchild could hold a pipe open for ever.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=environment
            )
        except OSError as error:
            return Run({}, "", f"The probe did not start: {error}")
        try:
            seconds = _wait(process, seconds, stderr.fileno())
            status = process.returncode
        finally:
            # It is not waited for: a process that is stuck in the driver ignores even this.
            process.kill()
        reports = re.findall(r'(?m)^\{".*\}$', _text(stdout))
        log = _text(stderr)
    report = json.loads(reports[-1]) if reports else {}
    return Run(report, log, _ending(report, status, log, seconds), timed_out=status is None)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def _wait(process: "subprocess.Popen[bytes]", seconds: float, log: int) -> float:
    """Waits for the process, and returns the time limit that applied.

    The notice of a first run raises the limit, and is passed on while the driver compiles.
    """
    start = time.monotonic()
    notice = None
    while process.returncode is None and time.monotonic() - start < seconds:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.25)
        if not notice:
            notice = re.search(rb"(?m)^tfgpu: First run.*\n", os.pread(log, 2**16, 0))
            if notice:
                os.write(2, notice[0])
                seconds *= FIRST_RUN_FACTOR
    return seconds


def _ending(report: Report, status: Optional[int], log: str, seconds: float) -> Optional[str]:
    during = f", at {report['step']}" if "step" in report else ""
    if status is None:
        return f"The probe did not finish in {seconds:.0f} s{during}."
    if status in (0, 1) and report and not during:
        return None
    how = f" on {signal.Signals(-status).name}" if status < 0 else ""
    return f"The probe stopped{how}{during}: {_last_words(status, log) or 'it gave no reason'}"


def _last_words(status: int, log: str) -> str:
    if status == -signal.SIGILL:
        return "Illegal instruction"
    # TensorFlow follows a fatal line with a stack trace.
    fatal_lines = re.findall(r"(?m)^(?:F\d{4} |.*: F |LLVM ERROR|Could not load).*", log)
    return "\n".join(fatal_lines[-1:] or log.splitlines()[-3:]).strip()
