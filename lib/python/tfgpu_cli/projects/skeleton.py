"""The files that Python's own `venv` gives an environment.

It would overwrite the user's changes, so it is made to write them in a scratch folder.
"""

import os
import re
import tempfile
from pathlib import Path
from typing import Dict

from tfgpu_cli import process
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.projects import written
from tfgpu_cli.projects.marker import Marker
from tfgpu_cli.projects.written import Content, Link

SETTINGS = "pyvenv.cfg"
# Writes into its first argument the files of an environment that lies at its second.
_WRITE = """
import sys, venv
builder = venv.EnvBuilder()
context = builder.ensure_directories(sys.argv[1])
builder.create_configuration(context)
if sys.version_info >= (3, 13):
    builder.create_git_ignore_file(context)
context.env_dir = sys.argv[2]
builder.setup_scripts(context)
"""
_ABOUT_PYTHON = re.compile(rb"(home|version|executable|command) *=")


def files(venv: Path, marker: Marker, old_settings: bytes) -> Dict[str, Content]:
    """Returns the files by their paths in the environment. The user's old settings are kept."""
    python = marker.interpreter or f"{marker.keg}/libexec/bin/python"
    with tempfile.TemporaryDirectory(prefix="tfgpu-") as scratch:
        # The folder's name becomes the shell's prompt.
        folder = Path(scratch, venv.name)
        run = process.capture([python, "-I", "-S", "-B", "-c", _WRITE, folder, venv], timeout=600)
        if run.returncode != 0:
            cause = run.stderr.strip().rpartition("\n")[2]
            raise TfgpuError(
                f"{python} could not make an environment: {cause}\n"
                "Fix that and run this again. If the keg is damaged: "
                f"brew reinstall {marker.formula}"
            )
        made = {name: written.read(folder / name) for name in sorted(written.names_in(folder))}
        settings = (folder / SETTINGS).read_bytes()
    # Python resolves Homebrew's opt link to the Cellar's path, which the next revision removes.
    settings = settings.replace(os.fsencode(os.path.realpath(marker.keg)), os.fsencode(marker.keg))
    return {
        **made,
        "bin/python": Link(python),
        "bin/python3": Link("python"),
        f"bin/python{marker.python}": Link("python"),
        SETTINGS: _merged(settings, old_settings),
    }


def _merged(new: bytes, old: bytes) -> bytes:
    """Returns the new lines that say which Python it is, and all the user's others."""
    # `command` would name the scratch folder.
    ours = [
        line
        for line in new.splitlines()
        if _ABOUT_PYTHON.match(line) and not line.startswith(b"command")
    ]
    users = [line for line in (old or new).splitlines() if not _ABOUT_PYTHON.match(line)]
    return b"\n".join([*ours, *users, b""])
