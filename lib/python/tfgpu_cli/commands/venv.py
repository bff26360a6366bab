"""`tfgpu venv`"""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tfgpu_cli import reader
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.keg import kegs
from tfgpu_cli.keg.environments import KegGone
from tfgpu_cli.projects import venv

FAMILY = "tensorflow-gpu"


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
        raise InputError(
            f"The folder's name is empty. Name one, as in `{reader.command('venv', '.venv')}`."
        )
    folder = Path(os.path.abspath(os.path.expanduser(arguments.folder)))
    formula = arguments.formula or venv.read_mark(folder).get("formula")
    if formula and not arguments.formula and not kegs.current(formula):
        others = [keg.formula for keg in kegs.installed() if keg.formula.startswith(FAMILY)]
        moves = [
            f"Or move it to another keg: {reader.command('venv', folder, '--formula', each)}"
            for each in others
        ]
        raise TfgpuError("\n".join([str(KegGone(str(folder), formula)), *moves]))
    keg = kegs.find(formula, family=FAMILY)
    venv.make(folder, keg, arguments.python)
    print(f"{folder} has {keg.plan['title']}. To use it:")
    print(f"  source {shlex.quote(str(folder / 'bin/activate'))}\n  pip install pandas jupyter")
    return 0
