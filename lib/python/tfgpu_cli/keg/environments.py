"""The Python that the user works in, whoever made it. A link is never resolved: that would leave the environment."""

import contextlib
import glob
import os
import shutil
from typing import Optional

from tfgpu_cli import reader
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_stack import stack

NAMES = ("python", "python3")


class KegGone(TfgpuError):
    def __init__(self, prefix: str, formula: str) -> None:
        super().__init__(
            f"{prefix} shares the keg of {formula}, which was uninstalled. Run: brew install {formula}"
        )
        self.formula = formula


def chosen(named: Optional[str]) -> Optional[str]:
    """The interpreter that --python names, else that of the active environment, else None."""
    folders = reader.search_path().split(os.pathsep)
    if named is None:
        # Homebrew withholds VIRTUAL_ENV and CONDA_PREFIX, but every activation puts its Python first on PATH.
        python = _first(*(os.path.join(folder, name) for folder in folders for name in NAMES))
        return (
            python if python and _is_environment(os.path.dirname(os.path.dirname(python))) else None
        )
    path = os.path.abspath(os.path.expanduser(named))
    commands = [os.path.join(folder, named) for folder in folders if "/" not in named]
    python = _first(
        *commands, path, *(os.path.join(path, sub, name) for sub in ("bin", "") for name in NAMES)
    )
    if not (python and named.strip()):
        raise InputError(
            f'--python "{named}" is no Python that can be run. '
            "Name an interpreter or an environment's folder, as in `--python .venv`."
        )
    return python


def _first(*paths: str) -> Optional[str]:
    for path in map(os.path.abspath, paths):
        if os.path.basename(path).startswith("python") and os.path.lexists(path):
            _require_keg(path)
        if shutil.which(path):
            return path
    return None


def _require_keg(python: str) -> None:
    """Without its keg a venv's Python is a dangling link, which a search of PATH would pass over."""
    prefix = os.path.dirname(os.path.dirname(python))
    # The probes report a damaged mark. The first release's has no `keg`.
    with contextlib.suppress(ValueError, KeyError):
        mark = stack.read(os.path.join(prefix, "tfgpu-venv.json"))
        if not os.path.exists(mark.get("keg", python)):
            raise KegGone(prefix, mark["formula"])


def _is_environment(prefix: str) -> bool:
    """conda activates its base environment in every shell, so that one counts only with a TensorFlow in it."""

    def has(pattern: str) -> bool:
        return bool(glob.glob(os.path.join(glob.escape(prefix), pattern)))

    return (
        has("lib/python*/site-packages/tensorflow")
        if has("condabin")
        else has("pyvenv.cfg") or has("conda-meta")
    )
