"""The installed formulae and their plan files. docs/architecture.md has the format; keg.rb writes it."""

import glob
import json
import os
import re
from typing import Any, Dict, List, NamedTuple, Optional

from tfgpu_cli import data, reader
from tfgpu_cli.errors import TfgpuError

PLAN_FILE = "tfgpu-plan.json"
FORMAT = 1
TEXTS = ("formula", "stack", "title", "tensorflow", "route", "os", "python", "evidence")


class Keg(NamedTuple):
    formula: str
    path: str

    @property
    def opt(self) -> str:
        """The link that follows the keg through upgrades."""
        return os.path.join(reader.homebrew_prefix() or "", "opt", self.formula)

    @property
    def whole(self) -> bool:
        """Homebrew writes its receipt after the install. One with no time is a half-made keg's."""
        try:
            with open(os.path.join(self.path, "INSTALL_RECEIPT.json"), "rb") as receipt:
                return not re.search(rb'"time":\s*null', receipt.read())
        except OSError as error:
            return not isinstance(error, FileNotFoundError)

    @property
    def usable(self) -> bool:
        """A killed `brew reinstall` leaves the working keg as VERSION.reinstall, perhaps beside a half-made one."""
        return self.whole and not self.path.endswith(".reinstall")

    @property
    def plan_path(self) -> str:
        return os.path.join(self.path, PLAN_FILE)

    @property
    def plan(self) -> Dict[str, Any]:
        again = f"choose again: brew reinstall {self.formula} --with-cc=auto (or a capability, such as 8.6)"
        try:
            with open(self.plan_path, encoding="utf-8") as file:
                plan: Dict[str, Any] = json.load(file)
            if plan["format"] > FORMAT:
                newer = f"{self.plan_path} was written by a newer release of the tap."
                raise TfgpuError(f"{newer} Run `brew update`, or {again}")
            if all(isinstance(plan[key], str) for key in TEXTS) and _is_sound(plan["request"]):
                return plan
        except (OSError, ValueError, LookupError, TypeError):
            pass
        raise TfgpuError(
            f"{self.plan_path} is damaged, so the keg's capability is not known. Please {again}"
        )


def installed() -> List[Keg]:
    """The keg in use of each of the tap's formulae."""
    racks = sorted(map(os.path.basename, _in_cellar("*")))
    kegs = [
        current(name)
        for name in racks
        if name.partition("@")[0] in ("tensorflow-gpu", "libtensorflow")
    ]
    return [keg for keg in kegs if keg]


def current(formula: str) -> Optional[Keg]:
    kegs = [
        Keg(formula, os.path.dirname(file))
        for file in _in_cellar(f"{glob.escape(formula)}/*/{PLAN_FILE}")
    ]
    kegs.sort(key=lambda keg: (keg.whole, os.path.getmtime(keg.plan_path), keg.usable))
    return kegs[-1] if kegs else None


def find(formula: Optional[str], family: str = "") -> Keg:
    """The working keg that a command is to use: the one named, else tensorflow-gpu, else the only one."""
    kegs = {keg.formula: keg for keg in installed() if keg.formula.startswith(family)}
    default = next(iter(kegs)) if len(kegs) == 1 else "tensorflow-gpu"
    name = os.path.basename(formula.strip().lower()) if formula else default
    if name in kegs:
        if not kegs[name].usable:
            raise TfgpuError(f"An install of {name} was interrupted. Run: brew reinstall {name}")
        return kegs[name]
    if kegs:
        raise TfgpuError(f"{name} is not installed. Name one that is: {', '.join(kegs)}.")
    if not name.startswith(family):
        raise TfgpuError(f"This works with {family} or one of its versions, and not with {name}.")
    if not reader.current().has_homebrew:
        raise TfgpuError(
            f"{name} is not installed, and needs Homebrew. Without it, run: {reader.command('setup')}"
        )
    raise TfgpuError(
        f"{name} is not installed. Run: brew install {data.load('verdicts')['tap']}/{name}"
    )


def _in_cellar(pattern: str) -> List[str]:
    prefix = reader.homebrew_prefix()
    folder = os.environ.get("HOMEBREW_CELLAR") or (prefix and os.path.join(prefix, "Cellar"))
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern))) if folder else []


def _is_sound(request: Dict[str, Any]) -> bool:
    cards = request["capabilities"]
    pins = [
        request[key]
        for key in ("release", "driver", "cuda", "cudnn")
        if request.get(key) is not None
    ]
    return (
        request.get("virtual") in (None, "wsl2", "vgpu")
        and set(request.get("stated") or []) <= {"driver", "virtual"}
        and all(re.fullmatch(r"\d+(\.\d+)*", version) for version in cards + pins)
    )
