"""Holds a team's export against the machine of the colleague who has cloned it."""

import json
import os
from typing import Any, Dict, List, Optional
from urllib.parse import unquote, urlsplit

from . import packages
from .stack import Stack

MACHINES = {"none": "a machine that is not virtual", "wsl2": "WSL2", "vgpu": "a vGPU"}


def not_served(
    stack: Stack, cards: List[Dict[str, Any]], driver: Optional[str], machine: str
) -> Optional[str]:
    """Why the export is not for this machine, and the command for one that serves it as well as the others."""
    if not (stack.serves and stack.request):
        return None
    reasons = [] if machine in stack.serves["machines"] else [f"it is not for {MACHINES[machine]}"]
    for card in cards:
        oldest = stack.serves["cards"].get(card["capability"], "")
        if card["capability"] not in stack.serves["cards"]:
            reasons.append(
                f"it is not for the {card['name']} (compute capability {card['capability']})"
            )
        elif driver and oldest and packages.numbers(driver) < packages.numbers(oldest):
            reasons.append(f"it needs driver {oldest} or later, and this is {driver}")
    if not reasons:
        return None
    capabilities = {*stack.request["capabilities"], *(card["capability"] for card in cards)}
    drivers = sorted(filter(None, [driver, stack.request["driver"]]), key=packages.numbers)
    options = {
        "with-cc": ",".join(sorted(capabilities, key=packages.numbers)),
        "driver": drivers[0] if drivers else None,
        "virtual": machine if machine != "none" else stack.request["virtual"],
        "tensorflow": stack.request["tensorflow"],
    }
    words = [f"--{name}={value}" for name, value in options.items() if value] + [
        "--cuda-extra"
    ] * stack.cuda_extra
    return (
        f"The project's export does not serve this machine: {'; '.join(dict.fromkeys(reasons))}. For a stack that "
        f"serves this machine and those that it was exported for, run:\n  {stack.command('export', folder(), *words)}"
    )


def folder() -> str:
    """Where the export was installed from, as the installer recorded it."""
    package = packages.installed().get("tfgpu-stack")
    origin = json.loads((package and package.text("direct_url.json")) or "{}")
    path = unquote(urlsplit(origin["url"]).path) if "dir_info" in origin else ""
    if not os.path.isdir(path):
        return "./tfgpu-stack"
    return path.replace(os.getcwd(), ".", 1) if path.startswith(os.getcwd() + os.sep) else path
