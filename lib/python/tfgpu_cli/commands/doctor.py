"""`tfgpu doctor`"""

import argparse
import os
from typing import Optional, Union

from tfgpu_cli import console, text
from tfgpu_cli.doctor import log, variables
from tfgpu_cli.doctor.checkup import Checkup
from tfgpu_cli.errors import UsageError
from tfgpu_cli.keg import environments, probes
from tfgpu_cli.machine.machine import Machine

COLORS = {"healthy": "green", "unknown": "yellow"}


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "log", nargs="?", metavar="LOG", help="What a program printed; - for standard input."
    )
    parser.add_argument(
        "--python",
        metavar="PATH",
        help="Examine this interpreter, or the environment in this folder.",
    )
    parser.add_argument("--json", action="store_true", help="Print the answer as JSON.")


def run(arguments: argparse.Namespace) -> int:
    """Name the cause of a failure and its fix, from a log or from this machine. Without a log, examine the active
    Python environment too, or else what Homebrew has installed, and exit 1 on a fault."""
    if arguments.log is None:
        report = Checkup(Machine(), variables.settings(os.environ)).report(
            _environment(arguments.python)
        )
    elif arguments.python is None:
        report = log.diagnose(text.read(arguments.log))
    else:
        raise UsageError("Name a log or a Python, not both.")
    causes = report.causes
    if arguments.json:
        console.print_json({"causes": [cause._asdict() for cause in causes], "notes": report.notes})
    else:
        for cause in causes:
            print(
                "\n" * (cause is not causes[0])
                + console.paint(cause.title, COLORS.get(cause.id, "red")),
                f"({cause.id})",
            )
            lines = [
                *(f"> {line}" for line in cause.evidence),
                cause.why,
                f"{console.paint('What to do:', 'bold')} {cause.fix}",
            ]
            print("\n".join(f"  {line}" for line in lines))
        for note in report.notes:
            print(console.paint("Note:", "yellow"), note)
    return int(arguments.log is None and causes[0].id != "healthy")


def _environment(named: Optional[str]) -> Union[probes.Outcome, environments.KegGone, None]:
    try:
        python = environments.chosen(named)
    except environments.KegGone as gone:
        return gone
    skip = "the doctor leaves the cards alone"
    return probes.examine(python, variables.user_variables(os.environ), skip) if python else None
