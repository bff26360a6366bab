"""`tfgpu plan`"""

import os
import re
from argparse import ArgumentParser, Namespace
from typing import List, Optional

from tfgpu_cli import console
from tfgpu_cli.choice import notices
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.table import Table
from tfgpu_cli.commands import request_options, setup
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup import MARKER_FILE

_FORMULA = re.compile(r"(lib)?tensorflow(-gpu)?(@|$)")
_PROJECT_FILE_ENDINGS = (".txt", ".toml", ".yml", ".yaml")


def options(parser: ArgumentParser) -> None:
    request_options.declare(parser, formula=True)
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")


def run(arguments: Namespace) -> int:
    """Show what an install would do, and why each newer release is passed over. Nothing is
    downloaded.

    FORMULA may also be a project's folder or one of its files, such as requirements.txt, as for
    `setup --dry-run`.
    """
    project = _take_project(arguments)
    if project:
        return _dry_run_of_setup(arguments, project)
    planner = Planner(Table.default(), request_options.read(arguments), Machine(), use_keg=True)
    return show(planner, arguments.json)


def show(planner: Planner, as_json: bool) -> int:
    """Prints the planner's plan and returns the exit code, or raises its Refusal."""
    plan = planner.plan()
    if as_json:
        console.print_json(planner.to_json(plan))
    else:
        print("\n".join([*notices.how_to_install(plan), "", *notices.describe(planner, plan)]))
    return 0


def _take_project(arguments: Namespace) -> Optional[str]:
    """Removes a project's path from the arguments and returns it, if they have one."""
    name: Optional[str] = arguments.name
    if name and _is_project(name):
        arguments.name = None
        return name
    if name or not arguments.cc:
        return None

    # --cc takes every word up to the next option, and so a path too.
    words: List[str] = arguments.cc[-1]
    if len(words) > 1 and _is_project(words[-1]):
        return words.pop()
    return None


def _is_project(word: str) -> bool:
    if _FORMULA.match(word.rpartition("/")[2]):
        return False
    return os.path.exists(word) or word.endswith(_PROJECT_FILE_ENDINGS)


def _dry_run_of_setup(arguments: Namespace, project: str) -> int:
    if os.path.isdir(project):
        folder = project
        words = [folder, "--dry-run"]
    else:
        folder = os.curdir
        words = [folder, f"--requirements={project}", "--dry-run"]

    # setup refuses to replace an environment that it did not make.
    venv = os.path.join(folder, ".venv")
    if os.path.exists(venv) and not os.path.exists(os.path.join(venv, MARKER_FILE)):
        words.append(f"--venv={venv}-gpu")

    # setup repeats its command line in its advice, and to start itself with another Python.
    typed_options = [word for word in arguments.argv[1:] if word != project]
    arguments.argv = ["setup", *words, *typed_options]
    parser = ArgumentParser()
    setup.options(parser)
    return setup.run(parser.parse_args(words, arguments))
