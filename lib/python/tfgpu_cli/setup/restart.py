"""Starts setup again with a Python and dependencies from uv. This file runs on Python 3.6.

The current folder is likely a stranger's project, so nothing in it has a say in either.
"""

import os
import shutil
import subprocess
import sys
from typing import Dict, List, Optional, Sequence

from tfgpu_cli import data, reader
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import child_variables
from tfgpu_keg.programs import Programs

# As pyproject.toml has them. uv has an upper bound because setup reads some of its messages.
DEPENDENCIES = (
    "packaging>=26.1",
    "poetry-core>=2",
    "py-rattler>=0.30,<0.31",
    "rich>=13",
    "ruamel.yaml>=0.18",
    "tomli-w>=1",
    "uv>=0.12,<0.15",
)
_PYTHON = (3, 11)
_RESTARTED = "TFGPU_SETUP_RESTARTED"
_SHOWN_LINES = 15


def ensure_dependencies(words: Sequence[str]) -> Optional[int]:
    """Returns None if this Python can run setup. Otherwise it runs `words` with one that can.

    That one replaces this process, unless another program has called us. Then its status is
    returned.
    """
    cause = _what_is_missing()
    if not cause:
        return None
    command = [_supply_python(cause), "-BI", str(data.ROOT / "lib/python/tfgpu_cli"), *words]
    variables = {**os.environ, _RESTARTED: "1", "TFGPU_PROGRAM": reader.current().program}
    sys.stdout.flush()
    if list(words) == sys.argv[1:]:
        os.execve(command[0], command, variables)
    return subprocess.call(command, env=variables)


def _what_is_missing() -> Optional[str]:
    if sys.version_info < _PYTHON:
        return "this is Python {}.{}".format(*sys.version_info)
    try:
        from packaging.requirements import Requirement
    except ImportError:
        return "this Python lacks packaging"
    from importlib import metadata

    for requirement in map(Requirement, DEPENDENCIES):
        try:
            version = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            return f"this Python lacks {requirement}"
        if not requirement.specifier.contains(version, prereleases=True):
            return f"this Python has {requirement.name} {version} in place of {requirement}"
    return None


def _supply_python(cause: str) -> str:
    """Has uv make an environment in its cache, and returns the path of its Python."""
    python = "{}.{}".format(*_PYTHON)
    need = f"setup needs Python {python} or later with tfgpu's dependencies, and {cause}."
    uv = shutil.which("uv", path=os.pathsep.join(_program_folders()))
    if not uv or os.environ.get(_RESTARTED):
        install = "pipx install uv, or pip install uv"
        if reader.current().has_homebrew:
            install = "brew install uv"
        raise TfgpuError(
            f"{need} uv can supply both: install it ({install}), and run the same command again."
        )

    first, *others = DEPENDENCIES
    command = [uv, "tool", "run", "--color=never", "--isolated", f"--python=>={python}"]
    command += [f"--from={first}", *(f"--with={package}" for package in others)]
    command += ["python", "-I", "-c", "import sys; print(sys.executable)"]
    result = Programs().run(
        command, _uv_variables(), cwd=child_variables.NEUTRAL_FOLDER, on_line=_show_download
    )
    lines = result.output.splitlines()
    if result.status == 0 and os.path.exists(lines[-1]):
        return lines[-1]
    advice = "Check the network and your settings for uv, and run the same command again."
    raise TfgpuError(
        "\n".join([f"{need} uv could not supply them:", *lines[-_SHOWN_LINES:], advice])
    )


def _show_download(line: str) -> None:
    if line.startswith("Downloading"):
        print(line, file=sys.stderr)


def _program_folders() -> List[str]:
    """Returns the folders of PATH, less the relative ones, which are in the current folder."""
    folders = os.environ.get("PATH", "").split(os.pathsep) + reader.search_path().split(os.pathsep)
    return [folder for folder in folders if os.path.isabs(folder)]


def _uv_variables() -> Dict[str, str]:
    defaults = {
        "UV_SYSTEM_CERTS": "1",
        "UV_DEFAULT_INDEX": os.getenv("PIP_INDEX_URL") or os.getenv("HOMEBREW_PIP_INDEX_URL"),
        "SSL_CERT_FILE": os.getenv("HOMEBREW_TFGPU_CA_BUNDLE"),
    }
    merged = {**defaults, **child_variables.inherited()}
    variables = {name: value for name, value in merged.items() if value}
    # The environment has to outlast uv.
    variables.pop("UV_NO_CACHE", None)
    # uv starts each Python on PATH to ask its version, which would run an environment's .pth files.
    folders = [
        folder
        for folder in _program_folders()
        if not os.path.exists(os.path.join(folder, os.pardir, "pyvenv.cfg"))
    ]
    variables["PATH"] = os.pathsep.join(folders)
    return child_variables.with_absolute_paths(variables)
