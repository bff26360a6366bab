"""The user's variables that decide which driver and cards a program gets.

Homebrew replaces its own process to drop them, so under `brew tfgpu` they are pieced together from what is left. One
that was set at the prompt leaves no trace.
"""

import os
import re
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional

from tfgpu_cli.text import read_if_any

LISTS = ("LD_LIBRARY_PATH", "LD_PRELOAD")
NAMES = [*LISTS, "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "TF_MIN_GPU_MULTIPROCESSOR_COUNT"]
NAMES += ["CUDA_CACHE_PATH", "CUDA_CACHE_MAXSIZE", "CUDA_CACHE_DISABLE"]
NAMES += ["TF_FORCE_GPU_ALLOW_GROWTH", "TFGPU_SKIP_CHECKS"]
PROFILES = {
    "bash": [".profile", ".bash_profile", ".bashrc"],
    "zsh": [".zshenv", ".zprofile", ".zshrc"],
}
ASSIGNMENT = r"""(\s*)(?:export\s+)?(\w+)=((?:"[^"]*"|'[^']*'|[^\s;"'])*)\s*(?:[;#]|$)"""


class Setting(NamedTuple):
    name: str
    value: str
    origin: str
    certain: bool = (
        True  # A condition or a function may keep an indented line of a profile from running.
    )


def settings(
    env: Mapping[str, str], root: str = "/", parent: Optional[int] = None
) -> List[Setting]:
    """Every place that sets one of the variables, the strongest first. HOMEBREW_TFGPU_<NAME> is final."""
    stated = {name: f"HOMEBREW_TFGPU_{name}" for name in NAMES if f"HOMEBREW_TFGPU_{name}" in env}
    hidden = "HOMEBREW_LIBRARY" in env
    inherited = {**(_of_caller(root, str(parent or os.getppid())) if hidden else {}), **env}
    found = [Setting(name, inherited[name], name) for name in NAMES if name in inherited]
    found += reversed(list(_of_profiles(env))) if hidden and env.get("HOME") else []
    final = [Setting(name, env[origin], origin) for name, origin in stated.items()]
    return final + [each for each in found if each.name in NAMES and each.name not in stated]


def user_variables(
    env: Mapping[str, str], root: str = "/", parent: Optional[int] = None
) -> Dict[str, str]:
    """The variables to run a program with."""
    values: Dict[str, List[str]] = {}
    for each in filter(lambda each: each.certain, settings(env, root, parent)):
        values.setdefault(each.name, []).extend(
            filter(None, each.value.split(":")) if each.name in LISTS else [each.value]
        )
    return {
        name: ":".join(dict.fromkeys(parts)) if name in LISTS else parts[0]
        for name, parts in values.items()
    }


def _of_caller(root: str, process: str) -> Dict[str, str]:
    """Those that the nearest process outside Homebrew was started with: a batch job, a container, a script."""
    found = dict(
        entry.partition("=")[::2]
        for entry in read_if_any(root, "proc", process, "environ").split("\0")
    )
    above = re.search(r"^PPid:\s*(\d+)", read_if_any(root, "proc", process, "status"), re.MULTILINE)
    return _of_caller(root, above[1]) if above and "HOMEBREW_LIBRARY" in found else found


def _of_profiles(env: Mapping[str, str]) -> Iterator[Setting]:
    """Plain assignments only. The profiles are read and never run."""
    known = {"HOME": env["HOME"]}
    for profile in PROFILES.get(
        os.path.basename(env.get("SHELL", "")), PROFILES["bash"] + PROFILES["zsh"]
    ):
        for number, line in enumerate(read_if_any(env["HOME"], profile).split("\n"), 1):
            match = re.match(ASSIGNMENT, line)
            if not match or re.search(r"\$\(|`|\0", match[3]):
                continue
            indent, name, value = match[1], match[2], _expand(match[3], {**known, match[2]: ""})
            if name in LISTS:
                value = ":".join(part for part in value.split(":") if "$" not in part)
            if "$" not in value:
                known.update({} if name in LISTS else {name: value})
                yield Setting(name, value, f"{name} in ~/{profile}, line {number}", not indent)


def _expand(value: str, known: Dict[str, str]) -> str:
    """A variable that is not known here stays as it is written."""
    value = re.sub(r"""["']|\$\{\w+:\+:?\$\{?\w+\}?:?\}""", "", value)
    value = re.sub(r"(?<![^:])~", "${HOME}", value)
    return re.sub(
        r"\$\{(\w+)\}|\$(\w+)", lambda match: known.get(match[1] or match[2], match[0]), value
    )
