"""The user's variables that decide which driver and cards a program gets.

Homebrew replaces its own process to drop them, so under `brew tfgpu` they are pieced together from
what is left. One that was set at the prompt leaves no trace.
"""

import os
import re
from typing import Dict, Iterator, List, Mapping, Match, NamedTuple, Optional

from tfgpu_cli.text import read_if_any

# These hold a list of paths, to which several places may add.
LISTS = ("LD_LIBRARY_PATH", "LD_PRELOAD")
NAMES = [
    *LISTS,
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "TF_MIN_GPU_MULTIPROCESSOR_COUNT",
    "CUDA_CACHE_PATH",
    "CUDA_CACHE_MAXSIZE",
    "CUDA_CACHE_DISABLE",
    "TF_FORCE_GPU_ALLOW_GROWTH",
    "TFGPU_SKIP_CHECKS",
]
_PROFILES = {
    "bash": [".profile", ".bash_profile", ".bashrc"],
    "zsh": [".zshenv", ".zprofile", ".zshrc"],
}
_ASSIGNMENT = re.compile(
    r"(?P<indent>\s*)(?:export\s+)?(?P<name>\w+)="
    r"""(?P<value>(?:"[^"]*"|'[^']*'|[^\s;"'])*)\s*(?:[;#]|$)"""
)
_COMMAND_SUBSTITUTION = re.compile(r"\$\(|`|\0")
# Quotes, and the idiom ${NAME:+:$NAME}, which adds what the variable held before.
_IGNORED_SYNTAX = re.compile(r"""["']|\$\{\w+:\+:?\$\{?\w+\}?:?\}""")


class Setting(NamedTuple):
    """A value that one place gives a variable. `origin` names that place in words.

    An indented line of a profile is not `certain`: a condition or a function may keep it from
    running.
    """

    name: str
    value: str
    origin: str
    certain: bool = True


def settings(
    env: Mapping[str, str], root: str = "/", parent: Optional[int] = None
) -> List[Setting]:
    """Returns every place that sets one of the variables, the strongest first.

    HOMEBREW_TFGPU_<NAME> is final: no other place counts for that variable.
    """
    final = [
        Setting(name, env[f"HOMEBREW_TFGPU_{name}"], f"HOMEBREW_TFGPU_{name}")
        for name in NAMES
        if f"HOMEBREW_TFGPU_{name}" in env
    ]
    under_homebrew = "HOMEBREW_LIBRARY" in env
    inherited = dict(env)
    if under_homebrew:
        inherited = {**_of_caller(root, str(parent or os.getppid())), **env}
    others = [Setting(name, inherited[name], name) for name in NAMES if name in inherited]
    if under_homebrew and env.get("HOME"):
        # A later line overrules an earlier one.
        others += reversed(list(_of_profiles(env)))
    open_names = set(NAMES) - {setting.name for setting in final}
    return final + [setting for setting in others if setting.name in open_names]


def user_variables(
    env: Mapping[str, str], root: str = "/", parent: Optional[int] = None
) -> Dict[str, str]:
    """Returns the variables to run a program with, so that it sees what the user's would."""
    return in_effect(settings(env, root, parent))


def in_effect(strongest_first: List[Setting]) -> Dict[str, str]:
    """Returns the value that each variable has after all of its certain settings."""
    values: Dict[str, List[str]] = {}
    for setting in strongest_first:
        if setting.certain:
            values.setdefault(setting.name, []).append(setting.value)
    return {name: _combined(name, given) for name, given in values.items()}


def _combined(name: str, strongest_first: List[str]) -> str:
    if name not in LISTS:
        return strongest_first[0]
    paths = [path for path in ":".join(strongest_first).split(":") if path]
    return ":".join(dict.fromkeys(paths))


def _of_caller(root: str, process: str) -> Dict[str, str]:
    """Returns the variables that the nearest process outside Homebrew was started with.

    That process is a batch job, a container's first one, a script or a shell.
    """
    variables = {}
    for entry in read_if_any(root, "proc", process, "environ").split("\0"):
        name, _, value = entry.partition("=")
        variables[name] = value
    status = read_if_any(root, "proc", process, "status")
    parent = re.search(r"^PPid:\s*(\d+)", status, re.MULTILINE)
    if parent and "HOMEBREW_LIBRARY" in variables:
        return _of_caller(root, parent[1])
    return variables


def _of_profiles(env: Mapping[str, str]) -> Iterator[Setting]:
    """Yields the plain assignments in the shell's profiles, which are read and never run."""
    shell = os.path.basename(env.get("SHELL", ""))
    known = {"HOME": env["HOME"]}
    for profile in _PROFILES.get(shell, _PROFILES["bash"] + _PROFILES["zsh"]):
        for number, line in enumerate(read_if_any(env["HOME"], profile).split("\n"), 1):
            match = _ASSIGNMENT.match(line)
            if not match or _COMMAND_SUBSTITUTION.search(match["value"]):
                continue
            name = match["name"]
            # What the variable held before is a setting of its own.
            value = _expand(match["value"], {**known, name: ""})
            if name in LISTS:
                value = ":".join(path for path in value.split(":") if "$" not in path)
            elif "$" in value:
                continue
            else:
                known[name] = value
            origin = f"{name} in ~/{profile}, line {number}"
            yield Setting(name, value, origin, certain=not match["indent"])


def _expand(value: str, known: Dict[str, str]) -> str:
    """Expands a value as a shell would. A variable that is not known stays as it is written."""

    def look_up(reference: Match[str]) -> str:
        return known.get(reference[1] or reference[2], reference[0])

    value = _IGNORED_SYNTAX.sub("", value)
    value = re.sub(r"(?<![^:])~", "${HOME}", value)
    return re.sub(r"\$\{(\w+)\}|\$(\w+)", look_up, value)
