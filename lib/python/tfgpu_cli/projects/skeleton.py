"""The files that Python's own `venv` gives an environment. It would overwrite the user's, so it writes elsewhere."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any, Dict

from tfgpu_cli import process
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.projects import written
from tfgpu_cli.projects.written import Content, Link

SETTINGS = "pyvenv.cfg"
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
_CONSTRAINT = b"""
# This keeps `uv pip` to a TensorFlow that fits the keg's CUDA.
_TFGPU_UV_CONSTRAINT="${UV_CONSTRAINT-}"
export UV_CONSTRAINT="%s${UV_CONSTRAINT:+ $UV_CONSTRAINT}"
"""
_UNDO_CONSTRAINT = b"""\
    if [ -n "${_TFGPU_UV_CONSTRAINT+set}" ]; then
        UV_CONSTRAINT="$_TFGPU_UV_CONSTRAINT"
        [ -n "$UV_CONSTRAINT" ] || unset UV_CONSTRAINT
        unset _TFGPU_UV_CONSTRAINT
    fi

"""
_ABOUT_PYTHON = re.compile(rb"(home|version|executable|command) *=")


def files(venv: Path, mark: Dict[str, Any], old_settings: bytes) -> Dict[str, Content]:
    python = mark["interpreter"] or f"{mark['keg']}/libexec/bin/python"
    with tempfile.TemporaryDirectory(prefix="tfgpu-") as scratch:
        folder = Path(scratch, venv.name)
        run = process.capture([python, "-I", "-S", "-B", "-c", _WRITE, folder, venv], timeout=600)
        if run.returncode != 0:
            cause = run.stderr.strip().rpartition("\n")[2]
            raise TfgpuError(
                f"{python} could not make an environment: {cause}\n"
                f"Fix that and run this again. If the keg is damaged: brew reinstall {mark['formula']}"
            )
        made = {
            str(path.relative_to(folder)): written.read(path)
            for path in sorted(written.files_in(folder))
        }
        settings = (folder / SETTINGS).read_bytes()
    # Python resolves Homebrew's opt link and writes the Cellar's path, which the next revision removes.
    settings = settings.replace(
        os.fsencode(os.path.realpath(mark["keg"])), os.fsencode(mark["keg"])
    )
    links = {"bin/python": python, "bin/python3": "python", f"bin/python{mark['python']}": "python"}
    made.update({name: Link(target) for name, target in links.items()})
    return {**made, SETTINGS: _merged(settings, old_settings)}


def constrain_uv(activate: Content, url: str) -> bytes:
    """uv reads no setting of an environment's, only a variable, which `deactivate` has to put back."""
    assert isinstance(activate, bytes)
    start = b"deactivate () {\n"
    return activate.replace(start, start + _UNDO_CONSTRAINT, 1) + _CONSTRAINT % url.encode()


def _merged(new: bytes, old: bytes) -> bytes:
    """The lines that say which Python it is are ours, and all others the user's."""
    lines = [
        line
        for line in new.splitlines()
        if _ABOUT_PYTHON.match(line) and not line.startswith(b"command")
    ]
    lines += [line for line in (old or new).splitlines() if not _ABOUT_PYTHON.match(line)]
    return b"\n".join([*lines, b""])
