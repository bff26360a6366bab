"""Finds the Python that `venv --python` names."""

import os
import re
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

from tfgpu_cli import process, reader
from tfgpu_cli.errors import InputError, TfgpuError

# Behind pyenv's shim or a virtual environment stands the Python that will outlive them.
_QUESTION = "import sys; v = '%d.%d' % sys.version_info[:2]; print(sys.base_prefix + '/bin/python' + v, v, sep='\\n')"


class Python(NamedTuple):
    path: str
    version: str


def find(wanted: str, plan: Dict[str, Any], versions: List[str]) -> Optional[Python]:
    """None stands for the keg's own. `versions` are those that the keg's TensorFlow has a wheel for."""
    found = None
    if "/" in wanted:
        found = _ask(os.path.expanduser(wanted))
        if not found:
            raise InputError(
                f"{wanted} is no Python 3. Give --python a version, such as {plan['python']}."
            )
    typed = re.fullmatch(
        r"(?:python ?)?(\d+\.\d+)(?:\.\d+)?", found.version if found else wanted.strip().lower()
    )
    if not typed:
        raise InputError(f"--python takes a version, such as {plan['python']}, or a path.")
    version = typed.group(1)
    if version not in versions:
        raise TfgpuError(
            f"{plan['title']} is for Python {', '.join(versions)}, and not for {version}. "
            "Choose one of those with --python."
        )
    return None if version == plan["python"] else found or _search(version)


def _search(version: str) -> Python:
    folders = [
        *reader.search_path().split(os.pathsep),
    ]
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
    answer = process.capture([path, "-I", "-c", _QUESTION], timeout=60).stdout.splitlines()
    return Python(*answer) if len(answer) == 2 and os.access(answer[0], os.X_OK) else None
