"""`tfgpu venv`"""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Optional

from tfgpu_cli import reader
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.keg import kegs
from tfgpu_cli.keg.environments import KegGone
from tfgpu_cli.projects import marker, venv

_FAMILY = "tensorflow-gpu"


def options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", help="a new folder, or an environment that this command made"
    )
    parser.add_argument(
        "--formula", metavar="NAME", help="the keg to use, such as tensorflow-gpu@2.14"
    )
    parser.add_argument("--python", metavar="X.Y", help="another Python, by version or path")


def run(arguments: Namespace) -> int:
    """Make a virtual environment that shares the TensorFlow and CUDA that Homebrew installed.

    Run it again on the same folder after a change of stack: your own packages and changes stay.
    """
    if not arguments.folder.strip():
        example = reader.command("venv", ".venv")
        raise InputError(f"The folder's name is empty. Name one, as in `{example}`.")
    folder = Path(os.path.abspath(os.path.expanduser(arguments.folder)))
    keg = kegs.find(arguments.formula or _present_formula(folder), family=_FAMILY)
    venv.make(folder, keg, arguments.python)
    print(f"{folder} has {keg.plan['title']}. To use it:")
    print(f"  source {shlex.quote(str(folder / 'bin/activate'))}")
    print("  pip install pandas jupyter")
    return 0


def _present_formula(folder: Path) -> Optional[str]:
    """Returns the formula whose keg an environment shares, and raises if that has gone."""
    before = marker.read(folder)
    if not before or not before.formula:
        return None
    if kegs.current(before.formula):
        return before.formula
    lines = [str(KegGone(str(folder), before.formula))]
    for keg in kegs.installed():
        if keg.formula.startswith(_FAMILY):
            move = reader.command("venv", folder, "--formula", keg.formula)
            lines.append(f"Or move it to another keg: {move}")
    raise TfgpuError("\n".join(lines))
