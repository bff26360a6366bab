"""Runs this program's own probes in a keg or an environment, which may hold older ones or none."""

import math
import os
import sys
import tempfile
from typing import Any, Dict, List, NamedTuple, Optional, Union

from tfgpu_cli import data, reader
from tfgpu_cli.keg.kegs import Keg
from tfgpu_stack.machine import SECONDS_FOR_CUDA
from tfgpu_stack.probes import cards, child, verify
from tfgpu_stack.probes.subject import Subject


class Outcome(NamedTuple):
    facts: Dict[str, Any]  # for the public report
    lines: List[str]
    faults: List[str]
    log: str = ""
    changed: bool = False  # whether a fault is in the environment's files, and has its own fix
    keg: Optional[str] = None  # where CUDA comes from
    prefix: str = ""

    @property
    def skip(self) -> Optional[str]:
        """Why placement on a GPU was not tested."""
        return self.facts.get("placement_not_tested_because")

    @property
    def library_fault(self) -> bool:
        return any(library["fault"] for library in self.facts["libraries"])

    @property
    def verdict(self) -> str:
        return verify.verdict(self.skip)

    def public(self, **more: Any) -> Any:
        """Returns the facts and `more`, with no path, user or host name."""
        return verify.anonymous({**self.facts, **more}, self.keg, self.prefix)


def examine(
    target: Union[Keg, str],
    variables: Dict[str, str],
    skip: Optional[str] = None,
    speed: bool = False,
) -> Outcome:
    """Probes a keg or an interpreter, with the user's variables.

    `skip` is a reason to leave placement untested. `speed` adds the timing of a training step.
    """
    if isinstance(target, Keg):
        subject = Subject(target.plan, target.path, prefix=os.path.join(target.path, "libexec"))
        python = os.path.join(target.path, "bin/tf-python")
    else:
        subject = Subject({}, prefix=target)
        python = target
    skip = verify.why_not_on_gpu(subject) or skip
    if isinstance(target, Keg) and target.formula.startswith("libtensorflow"):
        run = _run_c_probe(subject, variables, skip)
    else:
        run = _run_python_probes(python, variables, skip, speed)

    # The Python probes judge their own run, unless they did not get that far.
    result = run.report
    if "details" not in result:
        result = verify.judge(subject, skip, run, {**os.environ, **variables})
    details = result.pop("details")
    return Outcome(result, **details)


def _run_python_probes(
    python: str, variables: Dict[str, str], skip: Optional[str], speed: bool
) -> child.Run:
    command = [python, child.PROBES, "verify", "--details"]
    if skip:
        command.append(f"--skip-placement={skip}")
    if not speed:
        command.append("--no-speed")
    # It needs no time limit here, since it stops each of its probes by itself.
    return child.run(command, math.inf, {**variables, "TFGPU_PROGRAM": reader.current().program})


def _run_c_probe(subject: Subject, variables: Dict[str, str], skip: Optional[str]) -> child.Run:
    script = str(data.ROOT / "lib/c/probes/run.sh")
    with tempfile.TemporaryDirectory(prefix="tfgpu-probe-") as folder:
        command = ["/bin/sh", script, folder, str(subject.keg)]
        run = child.run(command + verify.probe_arguments(subject, skip), child.SECONDS, variables)
    if run.report and not skip:
        asked = child.run([sys.executable, "-IS", cards.__file__], SECONDS_FOR_CUDA, variables)
        run.report["cards"] = asked.report.get("cards") or None
    return run
