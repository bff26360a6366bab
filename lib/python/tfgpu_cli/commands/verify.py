"""`tfgpu verify`"""

import argparse
import os
from typing import Dict, Optional

from tfgpu_cli import console
from tfgpu_cli.doctor import next_steps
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
    """Prove that TensorFlow computes on every card, and time it against the CPU: in the active Python environment,
    else in the keg. With HOMEBREW_TFGPU_NO_GPU=1, check only the libraries and the values on the CPU.
    """
    if arguments.formula and arguments.python is not None:
        raise UsageError("Name a formula or a Python, not both.")
    python = None if arguments.formula else environments.chosen(arguments.python)
    machine, variables = Machine(), user_variables(os.environ)
    outcome = probes.examine(python or kegs.find(arguments.formula), variables, speed=True)
    failure = None
    if outcome.faults:
        steps = next_steps.after_failure(
            outcome, in_keg=not python, machine=machine, variables=variables
        )
        failure = "\n".join(outcome.faults + steps)
    if arguments.json:
        driver, evidence = machine.detection.driver, _evidence(outcome, machine.detection)
        console.print_json(
            outcome.public(passed=not failure, failure=failure, driver=driver, evidence=evidence)
        )
    else:
        title, *lines = outcome.lines
        given = [f"With your {name}={value}" for name, value in variables.items()]
        print(title, *given, *lines, *[outcome.verdict] * (not failure), sep="\n")
    if failure:
        console.error(failure)
    return 1 if failure else 0


def _evidence(outcome: probes.Outcome, detection: Detection) -> Optional[Dict[str, str]]:
    """What a maintainer puts under the stack's `evidence`."""
    if outcome.faults or outcome.skip or not outcome.facts["stack"]:
        return None
    cards = [each["card"] for each in outcome.facts["devices"] if each["card"]] or [
        g.name for g in detection.gpus
    ]
    driver = f" on driver {detection.driver}" if detection.driver else ""
    # A stack's id starts with the patch that it locks.
    release = outcome.facts["tensorflow"]
    patch = (
        "" if outcome.facts["stack"].startswith(f"{release}-") else f" with TensorFlow {release}"
    )
    card = ", ".join(dict.fromkeys(cards))
    return {
        "level": "gpu-verified",
        "card": card,
        "note": f"The placement probe passed{patch}{driver}.",
    }
