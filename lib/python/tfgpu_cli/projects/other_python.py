"""Finds the Python that `venv --python` names."""

import os
import re
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

from tfgpu_cli import process, reader
from tfgpu_cli.errors import InputError, TfgpuError

# Behind pyenv's shim or a virtual environment stands the Python that will outlive them.
_PRINT_PATH_AND_VERSION = """
import sys
version = "%d.%d" % sys.version_info[:2]
print(sys.base_prefix + "/bin/python" + version)
print(version)
"""


class Python(NamedTuple):
    path: str
    version: str


def find(wanted: str, plan: Dict[str, Any], versions: List[str]) -> Optional[Python]:
    """Returns the Python of a version or a path, or None if the keg's own is that version.

    `plan` is the keg's, and `versions` are those that its TensorFlow has a wheel for.
    """
    kegs_version = plan["python"]
    named = None
    if "/" in wanted:
        named = _ask(os.path.abspath(os.path.expanduser(wanted)))
        if not named:
            raise InputError(
                f"{wanted} is no Python 3. Give --python a version, such as {kegs_version}."
            )
        version = named.version
    else:
        typed = re.fullmatch(r"(?:python ?)?(\d+\.\d+)(?:\.\d+)?", wanted.strip().lower())
        if not typed:
            raise InputError(f"--python takes a version, such as {kegs_version}, or a path.")
        version = typed.group(1)

    if version not in versions:
        raise TfgpuError(
            f"{plan['title']} is for Python {', '.join(versions)}, and not for {version}. "
            "Choose one of those with --python."
        )
    if version == kegs_version:
        return None
    return named or _search(version)


def _search(version: str) -> Python:
    folders = reader.search_path().split(os.pathsep)
    if reader.homebrew_prefix():
        folders.append(f"{reader.homebrew_prefix()}/opt/python@{version}/bin")
    for manager in (".local/share/uv/python/cpython-", ".pyenv/versions/"):
        folders += sorted(map(str, Path.home().glob(f"{manager}{version}.*/bin")))
    for folder in [*folders, "/usr/bin", "/usr/local/bin"]:
        found = _ask(os.path.join(folder, f"python{version}"))
        if found and found.version == version:
            return found
    raise TfgpuError(
        f"Python {version} was not found. Install it (`brew install python@{version}` or "
        f"`uv python install {version}`), or give --python its path."
    )


def _ask(path: str) -> Optional[Python]:
    """Returns the Python behind a program, or None if that is no Python 3."""
    # A version manager's shim would let a file in the current folder choose the Python.
    run = process.capture([path, "-I", "-c", _PRINT_PATH_AND_VERSION], timeout=60, cwd="/")
    answer = run.stdout.splitlines()
    if len(answer) != 2 or not os.access(answer[0], os.X_OK):
        return None
    return Python(*answer)
