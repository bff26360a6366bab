"""The keg's side of `brew tfgpu venv`: which packages are pinned, and whether an environment still fits them."""

import json
import os
import re
import sys
from typing import Dict, List

# Each environment may have its own.
UNPINNED = ("pip", "setuptools", "wheel")


def distributions(folder: str) -> Dict[str, str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = (re.fullmatch(r"([^-]+)-([^-]+)\.dist-info", name) for name in names)
    return {re.sub(r"[-_.]+", "-", match.group(1)).lower(): match.group(2) for match in found if match}


def pins(site: str) -> Dict[str, str]:
    return {name: version for name, version in sorted(distributions(site).items()) if name not in UNPINNED}


def print_pins() -> None:
    print(json.dumps(pins(os.path.dirname(os.path.abspath(__file__)))))


def complaints(keg: str, site: str) -> List[str]:
    with open(os.path.join(sys.prefix, "tfgpu-venv.json"), encoding="utf-8") as file:
        mark = json.load(file)
    with open(os.path.join(keg, "tfgpu-plan.json"), encoding="utf-8") as file:
        plan = json.load(file)
    pinned = pins(site)
    if mark["stack"] != plan["stack"] or mark["pins"] != pinned:
        import shlex

        change = f"is now {plan['stack']}" if mark["stack"] != plan["stack"] else "has other packages now"
        command = f"brew tfgpu venv {shlex.quote(sys.prefix)} --formula {plan['formula']}"
        return [f"this environment was made for {mark['stack']}, and the keg {change}. Run: {command}"]
    own = distributions(os.path.join(sys.prefix, "lib", "python{}.{}".format(*sys.version_info), "site-packages"))
    return [
        f"{name} {version} in this environment hides the keg's {pinned[name]}. To undo that: pip uninstall {name}"
        for name, version in sorted(own.items())
        if pinned.get(name, version) != version
    ]


def warn(keg: str, site: str) -> None:
    """pip is held by a constraint. Other installers are not, so what they did is pointed out here."""
    try:
        found = complaints(keg, site)
    except (OSError, ValueError, KeyError, TypeError) as error:
        found = [
            f"this environment cannot be checked against the keg ({error!r}). Make a new one: brew tfgpu venv DIR"
        ]
    for complaint in found:
        sys.stderr.write(f"tfgpu: {complaint}\n")
