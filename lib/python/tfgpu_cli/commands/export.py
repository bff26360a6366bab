"""`tfgpu export`"""

import os
import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import Dict, List

from tfgpu_cli import console, data
from tfgpu_cli.choice import options as request_options
from tfgpu_cli.choice.decision import Decision
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.table import Table
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.main import generator_module
from tfgpu_cli.projects import export, package
from tfgpu_cli.projects.package import SENTENCES

# With the package both required and optional, Poetry installs neither until the extra is asked for.
_EXTRA = """\
  uv add --optional cuda {0}, and then uv sync --extra cuda
  pip install {0}
  poetry add --group cuda {0}, and in CI poetry sync --without cuda"""


def options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", help="a new folder in your project, or an earlier export"
    )
    request_options.declare(parser, formula=True)
    for action in parser._actions:
        if action.dest in (
            "without_cuda",
            "formula",
            "source",
        ):  # They lead only to a refusal that says why.
            action.help = SUPPRESS
        elif action.dest == "name":
            action.help = (
                "tensorflow-gpu (the default), or a series of it such as tensorflow-gpu@2.14"
            )
    parser.add_argument(
        "--cuda-extra", action="store_true", help="install CUDA only with the extra `cuda`"
    )
    parser.add_argument(
        "--matrix", type=Path, metavar="DIR", help="for maintainers: a matrix that is not rendered"
    )


def run(arguments: Namespace) -> int:
    """Write your card's TensorFlow and CUDA as the Python package tfgpu-stack, for uv, pip or Poetry."""
    if not arguments.folder.strip():
        raise InputError(SENTENCES["no_folder"])
    if "libtensorflow" in request_options.Options.read(arguments).name.lower():
        raise InputError(SENTENCES["no_python"])
    table, find = Table.default(), package.find
    # In the folder of another tap, the installed generator takes that tap's matrix.
    in_other_tap = (
        "tfgpu" in sys.modules and Path("matrix/tap.yaml").is_file() and Path.cwd() != data.ROOT
    )
    if arguments.matrix or in_other_tap:
        generator = generator_module("tfgpu.cli.commands.export", "--matrix")
        table, find = generator.from_matrix(arguments.matrix or Path("matrix"))
    plan = Decision(arguments, table=table).choose().plan
    stack = find(plan.stack.id)
    if stack.refusal:
        raise TfgpuError(_refusal(plan, stack.refusal))
    allowed = export.allowed_by(plan, stack)
    description = export.describe(plan, stack, allowed, arguments.cuda_extra)
    folder = Path(os.path.expanduser(arguments.folder))
    export.write(export.texts(description, allowed, plan.stack.revision), folder.absolute())
    for warning in plan.warnings:
        console.warn(warning)
    named = os.path.join(os.curdir, folder)
    print(
        SENTENCES["done"].format(
            title=plan.title, pythons=", ".join(allowed.pythons), folder=shlex.quote(named)
        )
    )
    if arguments.cuda_extra:
        extra = shlex.quote(f"{named}[cuda]")
        print(
            f"That leaves CUDA out. Where there is a card, ask for the extra:\n{_EXTRA.format(extra)}"
        )
    if "*" in allowed.specifier:
        print(
            f"\nYour project may pin any {plan.stack.series} release; if it does not, your tool takes the newest. "
            f"The tap tests {plan.stack.tensorflow}, and --tensorflow {plan.stack.tensorflow} allows no other."
        )
    print("", *_served(**description["serves"]), sep="\n")
    return 0


def _served(cards: Dict[str, str], machines: List[str]) -> List[str]:
    by_driver: Dict[str, List[str]] = {}
    for card, driver in cards.items():
        by_driver.setdefault(driver, []).append(card)
    kinds = ", ".join(
        name if kind in machines else f"not {name}" for kind, name in export.MACHINES.items()
    )
    return [
        *console.section(
            f"It serves these compute capabilities on x86_64 Linux ({kinds})",
            [
                f"{', '.join(each)} with driver {driver} or newer"
                for driver, each in by_driver.items()
            ],
        ),
        "For colleagues with other machines, export again with all the cards (--with-cc), "
        "the oldest --driver, and --virtual.",
    ]


def _refusal(plan: Plan, cause: str) -> str:
    if plan.command == plan.brew_command:
        formula = f"tensorflow-gpu@{plan.stack.series}" if "@" in plan.command else "tensorflow-gpu"
        return SENTENCES["refused"].format(
            title=plan.title, cause=cause, install=plan.command, formula=formula
        )
    return f"{plan.title} cannot be a Python package: {cause}. This makes an environment with it:\n  {plan.command}"
