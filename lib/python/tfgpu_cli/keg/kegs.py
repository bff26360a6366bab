"""The installed formulae and their plan files, which lib/tfgpu/keg/keg.rb writes."""

import glob
import json
import os
import re
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from tfgpu_cli import data, reader
from tfgpu_cli.errors import TfgpuError

PLAN_FILE = "tfgpu-plan.json"
FORMAT = 1
_FAMILIES = ("tensorflow-gpu", "libtensorflow")
_TEXT_KEYS = ("formula", "stack", "title", "tensorflow", "route", "os", "python", "evidence")


class Keg(NamedTuple):
    formula: str
    path: str

    @property
    def opt(self) -> str:
        """The link that follows the keg through upgrades."""
        prefix = reader.homebrew_prefix() or os.path.normpath(f"{self.path}/../../..")
        return os.path.join(prefix, "opt", self.formula)

    @property
    def whole(self) -> bool:
        """Whether its install has ended, which is when Homebrew dates the receipt."""
        try:
            with open(os.path.join(self.path, "INSTALL_RECEIPT.json"), "rb") as receipt:
                return not re.search(rb'"time":\s*null', receipt.read())
        except FileNotFoundError:
            return False
        except OSError:
            # Another user's receipt may be closed to this one.
            return True

    @property
    def usable(self) -> bool:
        """Whether it is whole and in its place.

        A killed `brew reinstall` leaves the working keg as VERSION.reinstall.
        """
        return self.whole and not self.path.endswith(".reinstall")

    @property
    def plan_path(self) -> str:
        return os.path.join(self.path, PLAN_FILE)

    @property
    def plan(self) -> Dict[str, Any]:
        """The content of its plan file. Raises TfgpuError if that is damaged or too new."""
        choose_again = (
            f"choose again: brew reinstall {self.formula} --with-cc=auto "
            "(or a capability, such as 8.6)"
        )
        try:
            with open(self.plan_path, encoding="utf-8") as file:
                plan: Dict[str, Any] = json.load(file)
            if plan["format"] > FORMAT:
                raise TfgpuError(
                    f"{self.plan_path} was written by a newer release of the tap. "
                    f"Run `brew update`, or {choose_again}"
                )
            if _is_sound(plan):
                return plan
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            pass
        raise TfgpuError(
            f"{self.plan_path} is damaged, so the keg's capability is not known. "
            f"Please {choose_again}"
        )


def installed() -> List[Keg]:
    """Returns the keg in use of each of the tap's formulae."""
    racks = sorted(os.path.basename(path) for path in _in_cellar("*"))
    kegs = [current(name) for name in racks if name.partition("@")[0] in _FAMILIES]
    return [keg for keg in kegs if keg]


def current(formula: str) -> Optional[Keg]:
    """Returns the keg that is in use of a formula, or that would be after a repair."""
    plan_files = _in_cellar(f"{glob.escape(formula)}/*/{PLAN_FILE}")
    kegs = [Keg(formula, os.path.dirname(path)) for path in plan_files]
    if not kegs:
        return None
    return sorted(kegs, key=_whole_then_newest)[-1]


def find(formula: Optional[str], family: str = "") -> Keg:
    """Returns the working keg of the named formula, else the only one, else tensorflow-gpu's.

    With `family`, only that formula and its versions count.
    """
    kegs = {keg.formula: keg for keg in installed() if keg.formula.startswith(family)}
    if formula:
        name = os.path.basename(formula.strip().lower())
    elif len(kegs) == 1:
        (name,) = kegs
    else:
        name = "tensorflow-gpu"
    if name not in kegs:
        raise TfgpuError(_not_installed(name, family, list(kegs)))
    if not kegs[name].usable:
        raise TfgpuError(f"An install of {name} was interrupted. Run: brew reinstall {name}")
    return kegs[name]


def _not_installed(name: str, family: str, others: List[str]) -> str:
    if others:
        return f"{name} is not installed. Name one that is: {', '.join(others)}."
    if not name.startswith(family):
        return f"This works with {family} or one of its versions, and not with {name}."
    if not reader.current().has_homebrew:
        setup = reader.command("setup")
        return f"{name} is not installed, and needs Homebrew. Without it, run: {setup}"
    return f"{name} is not installed. Run: brew install {data.load('verdicts')['tap']}/{name}"


def _whole_then_newest(keg: Keg) -> Tuple[bool, float, bool]:
    return keg.whole, os.path.getmtime(keg.plan_path), keg.usable


def _in_cellar(pattern: str) -> List[str]:
    """Returns the paths in Homebrew's Cellar that match a glob."""
    cellar = os.environ.get("HOMEBREW_CELLAR")
    if not cellar:
        prefix = reader.homebrew_prefix()
        if not prefix:
            return []
        cellar = os.path.join(prefix, "Cellar")
    return sorted(glob.glob(os.path.join(glob.escape(cellar), pattern)))


def _is_sound(plan: Dict[str, Any]) -> bool:
    """Whether a plan's values can go into a command. Raises if it has not even the right shape."""
    request = plan["request"]
    pins = [request.get(key) for key in ("release", "driver", "cuda", "cudnn")]
    versions = request["capabilities"] + [pin for pin in pins if pin is not None]
    return (
        all(isinstance(plan[key], str) for key in _TEXT_KEYS)
        and all(re.fullmatch(r"\d+(\.\d+)*", version) for version in versions)
        and request.get("virtual") in (None, "wsl2", "vgpu")
        and isinstance(request.get("forward_compatible") or False, bool)
        and set(request.get("stated") or []) <= {"driver", "virtual"}
    )
