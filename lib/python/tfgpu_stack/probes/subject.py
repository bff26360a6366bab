"""What the running Python is meant to hold: a keg's stack, an exported one, or none that the tap knows of.

This reads the installed `tfgpu_stack`, which may be older than the probes or absent.
"""

import json
import os
import re
import sys
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

NO_GPU = "HOMEBREW_TFGPU_NO_GPU"
PLAN = "tfgpu-plan.json"
KEYS = ("formula", "stack", "revision", "tensorflow", "route", "cuda", "cudnn", "capabilities")


class Subject(NamedTuple):
    """`plan` has a plan file's keys, as far as they are known. `faults` are those that its files show."""

    plan: Dict[str, Any]
    keg: Optional[str]
    faults: List[str]
    prefix: str = sys.prefix
    warnings: Sequence[str] = ()
    stack: Any = None  # tfgpu_stack.stack.Stack, of whichever release is installed

    @property
    def is_keg(self) -> bool:
        return bool(self.keg) and os.path.realpath(self.prefix) == os.path.realpath(
            f"{self.keg}/libexec"
        )

    @property
    def has_stack(self) -> bool:
        return "stack" in self.plan

    @property
    def adapted(self) -> bool:
        return bool(self.plan.get("adapted"))

    def heading(self, installed: Optional[str]) -> List[str]:
        """`installed` is the release that was imported, which may be another patch than the stack's own."""
        title = self.plan.get("title", "no stack of this tap")
        locked = self.plan.get("rehearsed") or self.plan.get("tensorflow", "")
        name = self.plan["formula"] if self.is_keg else self.prefix
        if not (installed and locked):
            return [f"{name}: {title}"]
        title = re.sub(r"(?<=TensorFlow )\d\S*", installed, title)
        evidence = [f"The tap's evidence for this stack comes from TensorFlow {locked}."]
        return [f"{name}: {title}", *evidence * (installed != locked)]

    def facts(self) -> Dict[str, Any]:
        return {**{key: self.plan.get(key) for key in KEYS}, "adapted": self.adapted}


def no_gpu() -> bool:
    return os.environ.get(NO_GPU, "").strip().lower() not in ("", "0", "false", "no")


def find() -> Subject:
    try:
        return described() or old_venv() or bare_keg() or Subject({}, None, [])
    except (OSError, ValueError, KeyError) as error:
        return Subject(
            {}, None, [f"This environment's stack cannot be read: {error}. Install it again."]
        )


def described() -> Optional[Subject]:
    try:
        from tfgpu_stack import faults, stack
    except ImportError:
        return None
    found = stack.find()
    if not found:
        return None
    plan: Dict[str, Any] = {**found._asdict(), "stack": found.id}
    of_keg = plan_of(found.keg) if found.keg and os.path.isdir(found.keg) else {}
    if of_keg.get("stack") == found.id:
        plan = of_keg
    problems, warnings = (
        faults.faults(found),
        faults.warnings(found) if hasattr(faults, "warnings") else [],
    )
    left_out = [each for each in problems if each.id == "cuda-left-out"]
    if left_out:
        plan["libraries"] = []
    if left_out and no_gpu():  # That is what the extra is for.
        problems, warnings = (
            [each for each in problems if each not in left_out],
            warnings + left_out,
        )
    said, warned = ([f"{each.cause} {each.fix}" for each in some] for some in (problems, warnings))
    return Subject(plan, found.keg, said, warnings=warned, stack=found)


def old_venv() -> Optional[Subject]:
    """An environment on top of a keg from before `tfgpu_stack`. Python's start has imported these two modules."""
    startup, venv = sys.modules.get("tfgpu_startup"), sys.modules.get("tfgpu_venv")
    if not (startup and venv):
        return None
    keg = os.path.dirname(startup.LIBEXEC)
    return Subject(
        plan_of(keg),
        keg,
        [each[0].upper() + each[1:] for each in venv.complaints(keg, startup.SITE)],
    )


def bare_keg() -> Optional[Subject]:
    keg = os.path.dirname(os.path.realpath(sys.prefix))
    return Subject(plan_of(keg), keg, []) if os.path.exists(os.path.join(keg, PLAN)) else None


def plan_of(keg: str) -> Dict[str, Any]:
    with open(os.path.join(keg, PLAN), encoding="utf-8") as file:
        return dict(json.load(file))
