"""`tfgpu doctor`"""

import argparse
import os
from typing import Optional, Union

from tfgpu_cli import console, text
from tfgpu_cli.doctor import log, variables
from tfgpu_cli.doctor.checkup import Checkup
from tfgpu_cli.doctor.report import Cause
from tfgpu_cli.errors import UsageError
from tfgpu_cli.keg import environments, probes
from tfgpu_cli.machine.machine import Machine

_COLORS = {"healthy": "green", "unknown": "yellow"}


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
    """Name the cause of a failure and its fix, from a log or from this machine. Without a log,
    examine the active Python environment too, or else what Homebrew has installed, and exit 1 on a
    fault.
    """
    reads_log = arguments.log is not None
    if reads_log and arguments.python is not None:
        raise UsageError("Name a log or a Python, not both.")
    if reads_log:
        report = log.diagnose(text.read(arguments.log))
    else:
        checkup = Checkup(Machine(), variables.settings(os.environ))
        report = checkup.report(_probe_environment(arguments.python))

    causes = report.causes
    if arguments.json:
        console.print_json({"causes": [cause._asdict() for cause in causes], "notes": report.notes})
    else:
        print("\n\n".join(_described(cause) for cause in causes))
        for note in report.notes:
            print(console.paint("Note:", "yellow"), note)
    if reads_log or causes[0].id == "healthy":
        return 0
    return 1


def _described(cause: Cause) -> str:
    title = console.paint(cause.title, _COLORS.get(cause.id, "red"))
    lines = [
        f"{title} ({cause.id})",
        *(f"> {line}" for line in cause.evidence),
        cause.why,
        f"{console.paint('What to do:', 'bold')} {cause.fix}",
    ]
    return "\n  ".join(lines)


def _probe_environment(named: Optional[str]) -> Union[probes.Outcome, environments.KegGone, None]:
    """Returns what the probes find in the named or active environment, if there is one."""
    try:
        python = environments.chosen(named)
    except environments.KegGone as gone:
        return gone
    if not python:
        return None
    user_variables = variables.user_variables(os.environ)
    return probes.examine(python, user_variables, skip="the doctor leaves the cards alone")
