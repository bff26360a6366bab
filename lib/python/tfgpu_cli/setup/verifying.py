"""Runs `verify` in an environment: on the card if this machine has it, and else on the CPU."""

import os
from dataclasses import dataclass
from pathlib import Path

from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.doctor import verified
from tfgpu_cli.doctor.variables import user_variables
from tfgpu_cli.keg import probes
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.setup import contents, digests, importing
from tfgpu_keg import startup_code
from tfgpu_stack import switches


@dataclass(frozen=True)
class Verification:
    """`where` is "gpu" or "cpu" after a pass. With no faults either, nothing could be tried."""

    where: str | None = None
    faults: tuple[str, ...] = ()


class Verifier:
    def __init__(self, plan: Plan, machine: Machine) -> None:
        self._plan = plan
        self._detection = machine.detection
        has_card = not set(plan.request.capabilities).isdisjoint(self._detection.capabilities)
        self._uses_card = has_card and not switches.is_on("HOMEBREW_TFGPU_NO_GPU")

    def conditions(self, folder: Path) -> str:
        """Returns a digest of what a pass holds for: cards, driver, packages and the checks."""
        return digests.of(
            self._uses_card,
            self._plan.request.capabilities,
            verified.identity(self._detection),
            contents.versions(folder),
            startup_code.files(has_runtime=bool(self._plan.stack.runtime)),
        )

    def run(self, folder: Path) -> Verification:
        where = "gpu"
        why_not_on_card = None
        if not self._uses_card:
            where = "cpu"
            why_not_on_card = "this machine does not have the card"
        python = str(folder / "bin/python")
        outcome = probes.examine(python, user_variables(os.environ), why_not_on_card)
        if not outcome.faults:
            return Verification(where)
        if not self._uses_card and importing.NO_DRIVER in importing.failure(folder, "tensorflow"):
            return Verification()
        return Verification(faults=tuple(outcome.faults))
