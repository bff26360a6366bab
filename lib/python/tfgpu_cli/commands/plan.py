"""`tfgpu plan`"""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from typing import Optional

from tfgpu_cli import console
from tfgpu_cli.choice import notices
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.table import Table
from tfgpu_cli.commands import request_options, setup
from tfgpu_cli.machine.machine import Machine


def options(parser: ArgumentParser) -> None:
    request_options.declare(parser, formula=True)
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")


def run(arguments: Namespace) -> int:
    """Show what an install would do, and why each newer release is passed over. Nothing is downloaded.

    FORMULA may also be a project's folder or one of its files, such as requirements.txt, as for `setup --dry-run`.
    """
    project = _take_project(arguments)
    if project:
        return _as_setup(arguments, project)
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
    """Removes a path from the arguments. --cc takes every word up to the next option, and so a path too."""
    cards = (arguments.cc or [[]])[-1]
    word: str = arguments.name or (cards[-1] if len(cards) > 1 else "")
    is_formula = re.match(r"(lib)?tensorflow(-gpu)?(@|$)", word.rpartition("/")[2])
    if is_formula or not (
        os.path.exists(word) or word.endswith((".txt", ".toml", ".yml", ".yaml"))
    ):
        return None
    if not arguments.name:
        cards.pop()
    arguments.name = None
    return word


def _as_setup(arguments: Namespace, project: str) -> int:
    words = [project] if os.path.isdir(project) else [".", f"--requirements={project}"]
    venv = os.path.join(words[0], ".venv")
    if os.path.exists(venv) and not os.path.exists(os.path.join(venv, "tfgpu-setup.json")):
        words.append(
            f"--venv={venv}-gpu"
        )  # setup refuses to replace an environment that it did not make
    # setup repeats its command line in its advice, and to start itself again with another Python.
    sys.argv[1:] = [
        "setup",
        *words,
        "--dry-run",
        *(word for word in sys.argv[2:] if word != project),
    ]
    parser = ArgumentParser()
    setup.options(parser)
    return setup.run(parser.parse_args([*words, "--dry-run"], arguments))
