"""`tfgpu export`"""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Callable, Dict, List, Optional, Tuple

from tfgpu_cli import console
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.table import Table
from tfgpu_cli.commands import request_options
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.main import generator_module
from tfgpu_cli.projects import export, package
from tfgpu_cli.projects.package import SENTENCES, Package

_MACHINE_NAMES = {"none": "bare metal", "wsl2": "WSL2", "vgpu": "a vGPU"}
# With the package both required and optional, Poetry installs neither until the extra is asked
# for. It therefore gets a group.
_HOW_TO_ADD_CUDA = """\
That leaves CUDA out. Where there is a card, ask for the extra:
  uv add --optional cuda {0}, and then uv sync --extra cuda
  pip install {0}
  poetry add --group cuda {0}, and in CI poetry sync --without cuda"""


def options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", help="a new folder in your project, or an earlier export"
    )
    request_options.declare(parser, formula=True, packages_only=True)
    parser.add_argument(
        "--cuda-extra", action="store_true", help="install CUDA only with the extra `cuda`"
    )
    parser.add_argument(
        "--matrix", type=Path, metavar="DIR", help="for maintainers: a matrix that is not rendered"
    )


def run(arguments: Namespace) -> int:
    """Write your card's TensorFlow and CUDA as the Python package tfgpu-stack, for uv, pip or
    Poetry.
    """
    if not arguments.folder.strip():
        raise InputError(SENTENCES["no_folder"])
    # The cards of a list are colleagues', so none is left out for being small beside another.
    wanted = request_options.read(arguments)._replace(for_several_machines=True)
    if "libtensorflow" in wanted.name.lower():
        raise InputError(SENTENCES["no_python"])

    table, find_package = _facts(arguments.matrix)
    plan = Planner(table, wanted, Machine()).plan()
    stack = find_package(plan.stack.id)
    if stack.refusal:
        raise TfgpuError(_refusal(plan, stack.refusal))

    allowed = export.allowed_by(plan, stack)
    description = export.describe(plan, stack, allowed, arguments.cuda_extra)
    folder = Path(os.path.expanduser(arguments.folder))
    export.write(export.texts(description, allowed, plan.stack.revision), folder.absolute())

    for warning in plan.warnings:
        console.warn(warning)
    # Without the "./", an installer would take the name for one on the index.
    path = os.path.join(os.curdir, folder)
    pythons = ", ".join(allowed.pythons)
    print(SENTENCES["done"].format(title=plan.title, pythons=pythons, folder=shlex.quote(path)))
    if arguments.cuda_extra:
        print(_HOW_TO_ADD_CUDA.format(shlex.quote(f"{path}[cuda]")))
    if allowed.is_series:
        print(f"\n{_about_patches(plan)}")
    serves = description["serves"]
    print(f"\n{_about_machines(serves['cards'], serves['machines'])}")
    return 0


def _facts(matrix: Optional[Path]) -> Tuple[Table, Callable[[str], Package]]:
    """Returns the table of verdicts, and the function that finds a stack's package."""
    if not matrix:
        return Table.default(), package.find
    generator = generator_module("tfgpu.cli.commands.export", "--matrix")
    table, find_package = generator.from_matrix(matrix)
    return table, find_package


def _about_patches(plan: Plan) -> str:
    tested = plan.stack.tensorflow
    return (
        f"Your project may pin any {plan.stack.series} release; if it does not, your tool takes "
        f"the newest. tfgpu tests {tested}, and --tensorflow {tested} allows no other."
    )


def _about_machines(oldest_drivers: Dict[str, str], machines: List[str]) -> str:
    cards_by_driver: Dict[str, List[str]] = {}
    for card, driver in oldest_drivers.items():
        cards_by_driver.setdefault(driver, []).append(card)
    rows = [
        f"{', '.join(cards)} with driver {driver} or newer"
        for driver, cards in cards_by_driver.items()
    ]
    kinds = [name if kind in machines else f"not {name}" for kind, name in _MACHINE_NAMES.items()]
    heading = f"It serves these compute capabilities on x86_64 Linux ({', '.join(kinds)})"
    advice = (
        "For colleagues with other machines, export again with all the cards (--with-cc), "
        "the oldest --driver, and --virtual."
    )
    return "\n".join([*console.section(heading, rows), advice])


def _refusal(plan: Plan, cause: str) -> str:
    """Returns why the plan cannot be exported, with the commands that install it instead."""
    if plan.command == plan.brew_command:
        formula = "tensorflow-gpu"
        if "@" in plan.command:
            formula += f"@{plan.stack.series}"
        return SENTENCES["refused"].format(
            title=plan.title, cause=cause, install=plan.command, formula=formula
        )
    # With the release named, `setup` works also in a folder that lists no packages.
    request = plan.request._replace(release=plan.request.release or plan.stack.series)
    return (
        f"{plan.title} cannot be a Python package: {cause}. This makes an environment with it:\n"
        f"  {plan._replace(request=request).command}"
    )
