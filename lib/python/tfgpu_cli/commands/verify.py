"""`tfgpu verify`"""

import argparse
import os
from typing import Dict, Optional

from tfgpu_cli import __version__, console
from tfgpu_cli.doctor import next_steps, verified
from tfgpu_cli.doctor.variables import user_variables
from tfgpu_cli.errors import UsageError
from tfgpu_cli.keg import environments, kegs, probes
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.machine.machine import Machine


def options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "formula", nargs="?", metavar="FORMULA", help="Verify the keg of this formula."
    )
    parser.add_argument(
        "--python", metavar="PATH", help="Verify this interpreter or environment's folder."
    )
    parser.add_argument(
        "--json", action="store_true", help="Print a report that is fit to paste in public."
    )


def run(arguments: argparse.Namespace) -> int:
    """Prove that TensorFlow computes on every card, and time it against the CPU: in the active
    Python environment, else in the keg. With HOMEBREW_TFGPU_NO_GPU=1, check only the libraries
    and the values on the CPU.
    """
    if arguments.formula and arguments.python is not None:
        raise UsageError("Name a formula or a Python, not both.")
    python = None
    if not arguments.formula:
        python = environments.chosen(arguments.python)
    target = python or kegs.find(arguments.formula)
    machine = Machine()
    variables = user_variables(os.environ)
    outcome = probes.examine(target, variables, speed=True)
    if isinstance(target, kegs.Keg):
        _tell_brew_test(target, outcome, machine.detection)

    failure = None
    if outcome.faults:
        steps = next_steps.after_failure(
            outcome, in_keg=not python, machine=machine, variables=variables
        )
        failure = "\n".join(outcome.faults + steps)
    if arguments.json:
        _print_json(outcome, failure, machine.detection)
    else:
        _print_text(outcome, variables)
    if failure:
        console.error(failure)
        return 1
    return 0


def _tell_brew_test(keg: kegs.Keg, outcome: probes.Outcome, detection: Detection) -> None:
    """Stores the result for `brew test`, from which Homebrew's sandbox hides the card."""
    try:
        if outcome.faults:
            verified.forget_pass(keg)
        elif not outcome.skip:
            verified.store_pass(keg, detection)
    except OSError as error:
        console.warn(
            f"The result was not stored for `brew test`: {error.strerror}. "
            "For that, run this as the user who owns Homebrew."
        )


def _print_text(outcome: probes.Outcome, variables: Dict[str, str]) -> None:
    title, *checks = outcome.lines
    print(title)
    for name, value in variables.items():
        print(f"With your {name}={value}")
    for line in checks:
        print(line)
    if not outcome.faults:
        print(outcome.verdict)


def _print_json(outcome: probes.Outcome, failure: Optional[str], detection: Detection) -> None:
    report = outcome.public(
        passed=not failure,
        failure=failure,
        tfgpu=__version__,
        driver=detection.driver,
        evidence=_evidence(outcome, detection),
    )
    console.print_json(report)


def _evidence(outcome: probes.Outcome, detection: Detection) -> Optional[Dict[str, str]]:
    """Returns what a maintainer puts under the stack's `evidence`, after a pass on a card."""
    facts = outcome.facts
    if outcome.faults or outcome.skip or not facts["stack"]:
        return None
    # Old releases, and the C interface, do not tell a card's name.
    names = [device["card"] for device in facts["devices"] if device["card"]]
    names = names or [gpu.name for gpu in detection.gpus]
    note = "The placement probe passed"
    # A stack's id starts with the patch that it locks.
    if not facts["stack"].startswith(f"{facts['tensorflow']}-"):
        note += f" with TensorFlow {facts['tensorflow']}"
    if detection.driver:
        note += f" on driver {detection.driver}"
    return {"level": "gpu-verified", "card": ", ".join(dict.fromkeys(names)), "note": f"{note}."}
