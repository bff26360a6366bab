"""What is being verified: a keg, an environment with a stack, or one that tfgpu did not make."""

import importlib.util
import os
import re
import sys
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from .. import PLAN_FILE, faults, stack
from ..stack import Stack
from ..switches import is_on

NO_GPU = "HOMEBREW_TFGPU_NO_GPU"
PUBLIC_KEYS = (
    "formula",
    "stack",
    "revision",
    "tensorflow",
    "route",
    "cuda",
    "cudnn",
    "capabilities",
)


class Subject(NamedTuple):
    plan: Dict[str, Any]  # the keys of a plan file, as far as they are known
    keg: Optional[str] = None  # where CUDA comes from, also for a venv
    prefix: str = sys.prefix
    faults: Sequence[str] = ()  # those that its files show
    warnings: Sequence[str] = ()
    stack: Optional[Stack] = None

    @property
    def is_keg(self) -> bool:
        if not self.keg:
            return False
        return os.path.realpath(self.prefix) == os.path.realpath(f"{self.keg}/libexec")

    @property
    def has_stack(self) -> bool:
        return "stack" in self.plan

    @property
    def adapted(self) -> bool:
        return bool(self.plan.get("adapted"))

    @property
    def forward_compatible(self) -> bool:
        """Whether it was made for a card that it serves only by forward compatibility."""
        return bool(self.stack and self.stack.unsupported(self.stack.capabilities or []))

    @property
    def capabilities(self) -> Optional[List[str]]:
        """Those of the cards that TensorFlow has to use, or None for all."""
        if self.stack and self.stack.serves:
            return list(self.stack.serves["cards"])
        return self.plan.get("capabilities")

    def heading(self, imported: Optional[str]) -> List[str]:
        """`imported` is TensorFlow's version, which may be another patch than the stack's own."""
        title = self.plan.get("title", "no stack of this tap")
        locked = self.plan.get("rehearsed") or self.plan.get("tensorflow", "")
        name = self.plan["formula"] if self.is_keg else self.prefix
        if not (imported and locked):
            return [f"{name}: {title}"]
        title = re.sub(r"(?<=TensorFlow )\d\S*", imported, title)
        lines = [f"{name}: {title}"]
        if imported != locked:
            lines.append(f"The tap's evidence for this stack comes from TensorFlow {locked}.")
        if self.stack and self.stack.runtime:
            lines.append(
                f"The Python code is that of TensorFlow {imported}, "
                f"and the kernels are those of {self.stack.runtime}."
            )
        if self.stack and self.forward_compatible:
            risk = self.stack.risk_on(self.stack.capabilities or [])
            lines.append(f"It runs by forward compatibility. {risk}")
        return lines

    def facts(self) -> Dict[str, Any]:
        return {
            **{key: self.plan.get(key) for key in PUBLIC_KEYS},
            "adapted": self.adapted,
            "forward_compatible": self.forward_compatible,
        }


def find() -> Subject:
    """Returns what the running Python is meant to hold."""
    try:
        return _described() or _first_release_venv() or _bare_keg() or Subject({})
    except (OSError, ValueError, KeyError) as error:
        fault = f"This environment's stack cannot be read: {error}. Install it again."
        return Subject({}, faults=[fault])


def _described() -> Optional[Subject]:
    """Reads the stack.json of the installed tfgpu_stack, which may be older than this code."""
    installed = importlib.util.find_spec("tfgpu_stack")
    if not (installed and installed.origin):
        return None
    found = stack.find(os.path.dirname(os.path.dirname(installed.origin)))
    if not found:
        return None
    plan: Dict[str, Any] = {**found._asdict(), "stack": found.id}
    if found.keg and os.path.isdir(found.keg):
        keg_plan = _plan_of(found.keg)
        if keg_plan.get("stack") == found.id:
            plan = keg_plan

    errors = []
    warnings = [warning.message for warning in faults.warnings(found)]
    for fault in faults.faults(found):
        is_cuda_left_out = fault.id == "cuda-left-out"
        if is_cuda_left_out:
            plan["libraries"] = []
        # Machines with no card are what that extra is for.
        if is_cuda_left_out and is_on(NO_GPU):
            warnings.append(fault.message)
        else:
            errors.append(fault.message)
    return Subject(plan, found.keg, faults=errors, warnings=warnings, stack=found)


def _first_release_venv() -> Optional[Subject]:
    """Reads a venv on a keg from before stack.json, by the modules that its .pth file imports."""
    startup = sys.modules.get("tfgpu_startup")
    venv = sys.modules.get("tfgpu_venv")
    if not (startup and venv):
        return None
    keg = os.path.dirname(startup.LIBEXEC)
    complaints = [text[0].upper() + text[1:] for text in venv.complaints(keg, startup.SITE)]
    return Subject(_plan_of(keg), keg, faults=complaints)


def _bare_keg() -> Optional[Subject]:
    keg = os.path.dirname(os.path.realpath(sys.prefix))
    if not os.path.exists(os.path.join(keg, PLAN_FILE)):
        return None
    return Subject(_plan_of(keg), keg)


def _plan_of(keg: str) -> Dict[str, Any]:
    return stack.read(os.path.join(keg, PLAN_FILE))
