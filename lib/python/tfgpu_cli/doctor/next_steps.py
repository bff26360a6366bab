"""What to do after the probes have failed, as sentences."""

import re
from typing import Any, Dict, List, Optional

from tfgpu_cli import reader, text
from tfgpu_cli.choice import search
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Table
from tfgpu_cli.doctor import log
from tfgpu_cli.doctor.environment import Environment
from tfgpu_cli.doctor.report import Finding, Report, as_typed, how_to_get
from tfgpu_cli.keg.probes import Outcome
from tfgpu_cli.machine.machine import Machine

_HOMEBREW_HIDES_VARIABLES = (
    "Homebrew hides variables that were set at the prompt. If your programs need one, pass it with "
    'HOMEBREW_TFGPU_ before its name, as in HOMEBREW_TFGPU_LD_LIBRARY_PATH="$LD_LIBRARY_PATH" or '
    'HOMEBREW_TFGPU_CUDA_VISIBLE_DEVICES="$CUDA_VISIBLE_DEVICES".'
)
_CHECK_WITHOUT_CARD = (
    "To check only the libraries and the values on the CPU, set HOMEBREW_TFGPU_NO_GPU=1."
)
# The values of CUDA_VISIBLE_DEVICES that leave no card. NoDevFiles is what Slurm sets.
_NO_VISIBLE_DEVICE = re.compile(r"\s*(-|NoDevFiles|$)")


def after_failure(
    outcome: Outcome, *, in_keg: bool, machine: Machine, variables: Dict[str, str]
) -> List[str]:
    """Returns the advice that follows the faults of a failed `verify`."""
    facts = outcome.facts
    if outcome.changed:
        # A fault that the environment's files show names its own fix.
        return []
    if not facts.get("stack") and (outcome.library_fault or not facts["libraries"]):
        return [_not_our_environment()]

    detection = machine.detection
    on_gpu = not outcome.skip
    is_hidden = on_gpu and _NO_VISIBLE_DEVICE.match(variables.get("CUDA_VISIBLE_DEVICES", "0"))
    has_no_card = on_gpu and not (facts["devices"] or detection.gpus or detection.faults)
    if is_hidden:
        findings = [Finding("gpu-hidden")]
    elif has_no_card:
        findings = [Finding("no-gpu")]
    else:
        findings = in_log(outcome)

    steps = [_root_cause(findings, outcome, machine)]
    if outcome.library_fault:
        steps.append(reinstall(outcome))
    if on_gpu:
        steps += detection.notes
    if on_gpu and not is_hidden and reader.current() == reader.HOMEBREW:
        steps.append(_HOMEBREW_HIDES_VARIABLES)
    if has_no_card:
        steps.append(_CHECK_WITHOUT_CARD)
    elif on_gpu and not is_hidden and not detection.faults:
        steps.append(_next_stack(outcome, in_keg, machine))
    steps.append(f"`{reader.command('doctor')}` examines this machine.")
    return [step for step in steps if step]


def in_log(outcome: Outcome) -> List[Finding]:
    """Returns the findings in the probes' log that add something to the probes' own words."""
    adds_nothing = {"healthy", "unknown"}
    if outcome.library_fault:
        adds_nothing.add("library-not-found")
    report = log.diagnose(text.plain("\n".join([outcome.log, *outcome.faults])))
    return [
        finding._replace(formula=outcome.facts.get("formula"))
        for finding in report.findings
        if finding.id not in adds_nothing
    ]


def reinstall(outcome: Outcome) -> str:
    """Returns how to get a whole copy of the stack that was probed."""
    environment = Environment.at(outcome.prefix)
    if environment.is_setups:
        return as_typed(
            "To install the stack again, run `tfgpu setup` in your project.", environment
        )
    facts = outcome.facts
    # An exported stack has no formula.
    if not facts.get("formula"):
        return f"Install the stack again. {_any_stack()}"
    return upgrade(facts) or f"To install the keg again: brew reinstall {facts['formula']}"


def upgrade(facts: Dict[str, Any]) -> Optional[str]:
    """Returns the advice to upgrade, if the tap has a later revision of a keg's stack."""
    stack = Table.default().stack(facts["stack"])
    if not stack or stack.revision <= (facts.get("revision") or 0):
        return None
    command = f"brew upgrade {facts['formula']}"
    return f"The tap has fixed this stack since it was installed. Run: {command}"


def request(machine: Machine) -> Request:
    """Returns the request for the machine as it is today, whichever one a stack was chosen for."""
    detection = machine.detection
    return Request(
        tuple(detection.used_capabilities),
        os=machine.os,
        driver=detection.driver,
        virtual=detection.virtual,
        avx=machine.avx,
    )


def _any_stack() -> str:
    return Report([Finding("environment-without-stack")]).causes[0].fix


def _not_our_environment() -> str:
    advice = f"tfgpu did not make this environment. {_any_stack()}"
    if reader.current().has_homebrew:
        command = reader.command("verify", "tensorflow-gpu")
        advice += f"\nTo verify a keg instead, name it: {command}"
    return advice


def _root_cause(findings: List[Finding], outcome: Outcome, machine: Machine) -> str:
    """Returns the first cause with its fix, or "" if there is none."""
    readers = []
    if not outcome.facts.get("formula"):
        readers.append("no_homebrew")
    report = Report(
        findings,
        readers=readers,
        request=request(machine),
        failed=outcome.facts.get("stack"),
        environment=Environment.at(outcome.prefix),
    )
    causes = report.causes
    if not causes:
        return ""
    return f"{causes[0].title}. {causes[0].fix}".strip()


def _next_stack(outcome: Outcome, in_keg: bool, machine: Machine) -> str:
    """Returns which stack to try after the one that has failed, or "" if no card is known."""
    facts = outcome.facts
    if not facts.get("stack"):
        return f"The stack that tfgpu plans for this machine may work. {_any_stack()}"
    here = request(machine)
    planned = facts.get("capabilities") or []
    planned_and_here = [card for card in planned if card in here.capabilities]
    cards = planned_and_here or here.capabilities or planned
    if not cards:
        return ""

    formula = facts.get("formula")
    family = (formula or here.formula).partition("@")[0]
    wanted = here._replace(capabilities=tuple(cards), formula=family)
    plan = search.after(Table.default(), wanted, facts["stack"])
    if not plan:
        return "No other stack could work on this machine."
    environment = Environment.at(outcome.prefix)
    how = as_typed(how_to_get(plan, bool(formula), environment), environment)
    advice = f"The next stack that could work is {plan.title}. {how}"
    if formula and not in_keg:
        renew = reader.command("venv", outcome.prefix, "--formula", plan.request.name)
        advice += f" Then run `{renew}`."
    return advice
