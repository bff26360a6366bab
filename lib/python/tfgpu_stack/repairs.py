"""The commands that repair each kind of environment, as its owner would type them."""

import json
import os
import shlex
import sys
from typing import List
from urllib.parse import unquote, urlsplit

from . import packages
from .packages import Package
from .stack import Stack


def reinstall_keg(stack: Stack) -> str:
    return f"brew reinstall {stack.formula}"


def renew_venv(stack: Stack) -> str:
    return f"brew tfgpu venv {shlex.quote(sys.prefix)} --formula {stack.formula}"


def reinstall_packages(stack: Stack, names: List[str]) -> str:
    if stack.made_by == "setup":
        return stack.command("setup", "--venv", sys.prefix)
    versions = {stack.package: stack.tensorflow, **stack.nvidia}
    pins = [f"{name}=={versions[name]}" for name in names]
    return pip("install", "--force-reinstall", "--no-deps", *pins)


def restore_tensorflow(stack: Stack, intruders: List[Package]) -> str:
    """Returns the sentence that gets the stack's own TensorFlow back in place of `intruders`."""
    if stack.is_keg:
        return f"Run: {reinstall_keg(stack)}"
    steps = []
    if intruders and not stack.made_by:
        steps.append(pip("uninstall", *(package.name for package in intruders)))
    if stack.keg:
        steps.append(renew_venv(stack))
    else:
        steps.append(reinstall_packages(stack, [stack.package]))
    pin = f"{stack.package}=={stack.tensorflow}"
    return f"Let the project ask for {pin} alone, and run: {' && '.join(steps)}"


def pip(verb: str, *arguments: str) -> str:
    python = shlex.quote(sys.executable)
    # An environment that uv made or synced has no pip.
    if "pip" not in packages.installed():
        return " ".join(["uv pip", verb, "--python", python, *arguments])
    if verb == "uninstall":
        verb += " -y"
    return " ".join([python, "-m pip", verb, *arguments])


def export_folder() -> str:
    """Returns the folder that the export was installed from, as pip or uv recorded it."""
    package = packages.installed().get("tfgpu-stack")
    origin = json.loads((package and package.text("direct_url.json")) or "{}")
    folder = ""
    if "dir_info" in origin:
        folder = unquote(urlsplit(origin["url"]).path)
    if not os.path.isdir(folder):
        return "./tfgpu-stack"
    if folder.startswith(os.getcwd() + os.sep):
        return os.path.join(os.curdir, os.path.relpath(folder))
    return folder
