"""What to do after the probes have failed, as sentences."""

import re
from typing import Any, Dict, List, Optional

from tfgpu_cli import reader, text
from tfgpu_cli.choice import search
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Table
from tfgpu_cli.doctor import log
from tfgpu_cli.doctor.report import Finding, Report, as_typed, how_to_get
from tfgpu_cli.keg.probes import Outcome
from tfgpu_cli.machine.machine import Machine

HIDDEN_VARIABLES = (
    "Homebrew hides variables that were set at the prompt. If your programs need one, pass it with HOMEBREW_TFGPU_ "
    'before its name, as in HOMEBREW_TFGPU_LD_LIBRARY_PATH="$LD_LIBRARY_PATH" or '
    'HOMEBREW_TFGPU_CUDA_VISIBLE_DEVICES="$CUDA_VISIBLE_DEVICES".'
)


def after_failure(
    outcome: Outcome, *, in_keg: bool, machine: Machine, variables: Dict[str, str]
) -> List[str]:
    facts, detection, on_gpu = outcome.facts, machine.detection, not outcome.skip
    if outcome.changed:
        return []
    if not facts.get("stack") and (outcome.library_fault or not facts["libraries"]):
        keg = "\nTo verify a keg instead, name it: " + reader.command("verify", "tensorflow-gpu")
        return [
            f"tfgpu did not make this environment. {_any_stack()}{keg * reader.current().has_homebrew}"
        ]
    hidden = on_gpu and re.match(r"\s*(-|NoDevFiles|$)", variables.get("CUDA_VISIBLE_DEVICES", "0"))
    no_card = on_gpu and not (facts["devices"] or detection.gpus or detection.faults)
    findings = (
        [Finding("gpu-hidden" if hidden else "no-gpu")] if hidden or no_card else in_log(outcome)
    )
    report = Report(
        findings,
        [],
        [] if facts.get("formula") else ["no_homebrew"],
        request(machine),
        facts.get("stack"),
    )
    steps: List[Optional[str]] = [
        f"{cause.title}. {cause.fix}".strip() for cause in report.causes[:1]
    ]
    steps += [reinstall(facts)] if outcome.library_fault else []
    steps += detection.notes if on_gpu else []
    steps += (
        [HIDDEN_VARIABLES] if on_gpu and not hidden and reader.current() == reader.HOMEBREW else []
    )
    if no_card:
        steps.append(
            "To check only the libraries and the values on the CPU, set HOMEBREW_TFGPU_NO_GPU=1."
        )
    elif on_gpu and not (hidden or detection.faults):
        steps.append(_next_stack(outcome, in_keg, machine))
    return [*filter(None, steps), f"`{reader.command('doctor')}` examines this machine."]


def in_log(outcome: Outcome) -> List[Finding]:
    vague = ["healthy", "unknown"] + ["library-not-found"] * outcome.library_fault
    findings = log.diagnose(text.plain("\n".join([outcome.log, *outcome.faults]))).findings
    return [
        each._replace(formula=outcome.facts.get("formula"))
        for each in findings
        if each.id not in vague
    ]


def reinstall(facts: Dict[str, Any]) -> str:
    """How to get a whole copy of a stack. `facts` has a plan file's keys; an exported stack has no formula."""
    if not facts.get("formula"):
        return f"Install the stack again. {_any_stack()}"
    return upgrade(facts) or f"To install the keg again: brew reinstall {facts['formula']}"


def upgrade(facts: Dict[str, Any]) -> Optional[str]:
    stack = Table.default().stack(facts["stack"])
    newer = stack and stack.revision > (facts.get("revision") or 0)
    return (
        f"The tap has fixed this stack since it was installed. Run: brew upgrade {facts['formula']}"
        if newer
        else None
    )


def request(machine: Machine) -> Request:
    """For the machine as it is today, whichever one a stack was chosen for."""
    found = machine.detection
    return Request(
        tuple(found.capabilities),
        os=machine.os,
        driver=found.driver,
        virtual=found.virtual,
        avx=machine.avx,
    )


def _any_stack() -> str:
    return Report([Finding("environment-without-stack")]).causes[0].fix


def _next_stack(outcome: Outcome, in_keg: bool, machine: Machine) -> Optional[str]:
    facts, wanted = outcome.facts, request(machine)
    if not facts.get("stack"):
        return f"The stack that tfgpu plans for this machine may work. {_any_stack()}"
    planned, formula = facts.get("capabilities") or [], facts.get("formula")
    cards = (
        [card for card in planned if card in wanted.capabilities] or wanted.capabilities or planned
    )
    if not cards:
        return None
    wanted = wanted._replace(
        capabilities=tuple(cards), formula=(formula or wanted.formula).partition("@")[0]
    )
    plan = search.after(Table.default(), wanted, facts["stack"])
    if not plan:
        return "No other stack of the tap could work on this machine."
    venv = f" Then run `{reader.command('venv', outcome.prefix, '--formula', plan.request.name)}`."
    how = as_typed(how_to_get(plan, bool(formula)))
    return f"The next stack that could work is {plan.title}. {how}{venv if formula and not in_keg else ''}"
