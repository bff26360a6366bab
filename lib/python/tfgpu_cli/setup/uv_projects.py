"""Projects that uv manages, whose `uv run` and `uv sync` work on the same .venv as setup.

The guard stops those from removing packages. Nothing stops uv from deleting an environment whose
Python is not the project's, so setup does not make one there.
"""

import re
import tomllib
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tfgpu_cli import text
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup.folders import DEFAULT_VENV, Folders, real_path


def notes(folders: Folders) -> list[str]:
    """Returns how to use the environment with uv, if uv manages it."""
    if not _is_managed(folders):
        return []
    return [
        "uv manages this project. `uv sync` and `uv run` stop where they would replace what setup "
        "installed, so start programs with `uv run --no-sync`."
    ]


def require_kept(folders: Folders, python: str) -> None:
    """Raises if uv would delete an environment with this Python, which is given as X.Y.Z."""
    if not _is_managed(folders):
        return
    asked = {
        "pyproject.toml": _pyproject(folders.project).get("project", {}).get("requires-python")
    }
    version_file = text.read_if_any(str(folders.project / ".python-version"))
    if version := re.search(r"(?m)^[^#\d]*(\d+(\.\d+)*)", version_file):
        asked[".python-version"] = f"=={version[1]}.*"
    for file, specifier in asked.items():
        if not _allows(str(specifier or ""), python):
            raise TfgpuError(
                f"uv manages this project, and {file} asks for Python {specifier}. This "
                f"environment needs Python {python}, so `uv run` or `uv sync` would delete it. "
                f"Put it beside uv's with --venv {DEFAULT_VENV}-gpu."
            )


def _is_managed(folders: Folders) -> bool:
    if folders.venv != real_path(folders.project / DEFAULT_VENV):
        return False
    pyproject = _pyproject(folders.project)
    settings = pyproject.get("tool", {}).get("uv")
    if isinstance(settings, dict) and settings.get("managed") is False:
        return False
    uses_uv = settings is not None or (folders.project / "uv.lock").exists()
    return uses_uv and "project" in pyproject


def _pyproject(project: Path) -> dict[str, Any]:
    """Returns the file's tables. One that uv cannot read either has none."""
    try:
        document = tomllib.loads(text.read_if_any(str(project / "pyproject.toml")))
    except (ValueError, RecursionError):
        return {}
    return {name: table for name, table in document.items() if isinstance(table, dict)}


def _allows(specifier: str, python: str) -> bool:
    try:
        return SpecifierSet(specifier).contains(python, prereleases=True)
    except InvalidSpecifier:
        return True
