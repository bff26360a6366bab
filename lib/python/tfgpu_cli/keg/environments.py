"""Finds the Python that the user works in, whoever made it.

A link is never resolved here, since that would lead out of the environment.
"""

import glob
import os
import shutil
from typing import List, Optional

from tfgpu_cli import reader
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_stack import stack

# The marker file of an environment that `tfgpu venv` made, and the newest format of it.
VENV_MARKER = "tfgpu-venv.json"
VENV_FORMAT = 2
_PYTHON_NAMES = ("python", "python3")


class KegGone(TfgpuError):
    """The keg that an environment shares has been uninstalled."""

    def __init__(self, prefix: str, formula: str) -> None:
        super().__init__(
            f"{prefix} shares the keg of {formula}, which was uninstalled. "
            f"Run: brew install {formula}"
        )
        self.formula = formula


class NewerVenv(TfgpuError):
    """An environment's marker file has a format that this release does not know."""

    def __init__(self, prefix: str) -> None:
        super().__init__(f"A newer release of the tap made {prefix}. Run: brew update")


def chosen(named: Optional[str]) -> Optional[str]:
    """Returns the interpreter that --python names, else the active environment's, else None."""
    if named is None:
        return _active()
    python = _first_runnable(_meanings_of(named))
    if not python or not named.strip():
        raise InputError(
            f'--python "{named}" is no Python that can be run. '
            "Name an interpreter or an environment's folder, as in `--python .venv`."
        )
    return python


def _active() -> Optional[str]:
    # Homebrew withholds VIRTUAL_ENV and CONDA_PREFIX, but activation also puts bin/ first on PATH.
    folders = reader.search_path().split(os.pathsep)
    python = _first_runnable([f"{folder}/{name}" for folder in folders for name in _PYTHON_NAMES])
    if python and _is_environment(_prefix_of(python)):
        return python
    return None


def _meanings_of(named: str) -> List[str]:
    """Returns the paths that a name may stand for: as a command, a file or a folder."""
    paths = []
    if "/" not in named:
        paths += [f"{folder}/{named}" for folder in reader.search_path().split(os.pathsep)]
    path = os.path.abspath(os.path.expanduser(named))
    paths.append(path)
    for folder in (os.path.join(path, "bin"), path):
        paths += [os.path.join(folder, name) for name in _PYTHON_NAMES]
    return paths


def _first_runnable(paths: List[str]) -> Optional[str]:
    for path in map(os.path.abspath, paths):
        # Without its keg a venv's Python is a dangling link, which must not just be passed over.
        if os.path.basename(path).startswith("python") and os.path.lexists(path):
            _check_marker(path)
        if shutil.which(path):
            return path
    return None


def _check_marker(python: str) -> None:
    """Raises if the Python is that of a `tfgpu venv` which this program cannot examine."""
    prefix = _prefix_of(python)
    try:
        marker = stack.read(os.path.join(prefix, VENV_MARKER))
        if marker.get("format", VENV_FORMAT) > VENV_FORMAT:
            raise NewerVenv(prefix)
        # The first release's marker file does not name the keg.
        if not os.path.exists(marker.get("keg", python)):
            raise KegGone(prefix, marker["formula"])
    except (ValueError, KeyError, TypeError):
        # It is no such environment, or its marker file is damaged, which the probes will report.
        return


def _prefix_of(python: str) -> str:
    return os.path.dirname(os.path.dirname(python))


def _is_environment(prefix: str) -> bool:
    def has(pattern: str) -> bool:
        return bool(glob.glob(os.path.join(glob.escape(prefix), pattern)))

    if has("condabin"):
        # conda activates its base environment in every shell, whether or not the user means it.
        return has("lib/python*/site-packages/tensorflow")
    return has("pyvenv.cfg") or has("conda-meta")
