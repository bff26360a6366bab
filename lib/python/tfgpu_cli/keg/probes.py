"""Runs this program's own probes in a keg or an environment, which may hold an older copy of them or none."""

import math
import os
import sys
import tempfile
from typing import Any, Dict, List, NamedTuple, Optional, Union

from tfgpu_cli import data, reader
from tfgpu_cli.keg.kegs import Keg

# The probes are scripts, so that they can run beside any release of their package.
sys.path.insert(0, str(data.ROOT / "lib/python/tfgpu_stack/probes"))
import cards
import child
import verify
from subject import Subject


class Outcome(NamedTuple):
    """`facts` are for the public report, and `lines` and `faults` are its words.

    `changed` means that the environment's files show a fault. `keg` is the keg that CUDA comes from, if any.
    """

    facts: Dict[str, Any]
    lines: List[str]
    faults: List[str]
    log: str = ""
    changed: bool = False
    keg: Optional[str] = None
    prefix: str = ""

    @property
    def skip(self) -> Optional[str]:
        return self.facts.get("placement_not_tested_because")

    @property
    def library_fault(self) -> bool:
        return any(library["fault"] for library in self.facts["libraries"])

    @property
    def verdict(self) -> str:
        return verify.verdict(self.skip)

    def public(self, **more: Any) -> Any:
        """The facts and `more`, with no path, user or host name."""
        return verify.anonymous({**self.facts, **more}, self.keg, self.prefix)


def examine(
    target: Union[Keg, str],
    variables: Dict[str, str],
    skip: Optional[str] = None,
    speed: bool = False,
) -> Outcome:
    """`target` is a keg or an interpreter, and `skip` a reason to leave placement untested."""
    if isinstance(target, Keg):
        what = Subject(target.plan, target.path, [], os.path.join(target.path, "libexec"))
        python = (
            None
            if target.formula.startswith("libtensorflow")
            else os.path.join(target.path, "bin/tf-python")
        )
    else:
        what, python = Subject({}, None, [], target), target
    skip = verify.why_not_on_gpu(what) or skip
    if python:
        options = [f"--skip-placement={skip}"] * bool(skip) + ["--no-speed"] * (not speed)
        # The script stops each of its probes by itself.
        run = child.run(
            [python, verify.__file__, "--details", *options],
            math.inf,
            {**variables, "TFGPU_PROGRAM": reader.current().program},
        )
    else:
        with tempfile.TemporaryDirectory(prefix="tfgpu-probe-") as folder:
            command = ["/bin/sh", str(data.ROOT / "lib/c/probes/run.sh"), folder, str(what.keg)]
            run = child.run(command + verify.probe_arguments(what, skip), verify.SECONDS, variables)
        if run.report and not skip:
            asked = child.run([sys.executable, "-IS", cards.__file__], 60, variables)
            run.report["cards"] = asked.report.get("cards") or None
    facts = run.report if "details" in run.report else verify.judge(what, skip, run)
    return Outcome(facts, **facts.pop("details"))
