"""Examines the driver, and then one Python environment or else each installed keg."""

import glob
import os
from typing import Any, Dict, List, Optional, Union

from tfgpu_cli import reader
from tfgpu_cli.choice.table import Stack, Table
from tfgpu_cli.doctor import contents, import_check, loader, next_steps
from tfgpu_cli.doctor.environment import Environment
from tfgpu_cli.doctor.report import Finding, Report
from tfgpu_cli.doctor.variables import Setting, in_effect
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg import kegs
from tfgpu_cli.keg.environments import KegGone
from tfgpu_cli.keg.kegs import Keg
from tfgpu_cli.keg.probes import Outcome
from tfgpu_cli.machine.cards import chip_with_capability
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.versions import numbers

_DRIVER_LIBRARY = "libcuda.so.1"
_MACOS_DRIVER_LIBRARY = "usr/local/cuda/lib/libcuda.dylib"


class Checkup:
    """One examination. `settings` are the user's variables, and `root` is the file system's."""

    def __init__(self, machine: Machine, settings: List[Setting], root: str = "/") -> None:
        self._machine = machine
        self._detection = machine.detection
        self._settings = settings
        self._root = root
        faults = self._detection.faults
        self._findings = [Finding(cause, evidence) for cause, evidence in faults.items()]
        self._notes = [note for note in self._detection.notes if note not in faults.values()]

    def report(self, environment: Union[Outcome, KegGone, None] = None) -> Report:
        """Runs the checks. `environment` is what the probes found, or why they could not run."""
        self._check_driver()
        if isinstance(environment, KegGone):
            self._check_uninstalled_keg(environment)
        elif environment:
            self._check_environment(environment)
        else:
            self._check_all_kegs()

        readers = []
        if self._exists(".dockerenv") or self._exists("run/.containerenv"):
            readers.append("container")
        if isinstance(environment, Outcome) and not environment.keg:
            readers.append("no_homebrew")
        examined = Environment()
        if isinstance(environment, Outcome):
            examined = Environment.at(environment.prefix)
        return Report(
            findings=self._findings or [self._healthy()],
            notes=list(dict.fromkeys(self._notes)),
            readers=readers,
            request=next_steps.request(self._machine),
            environment=examined,
        )

    def _found(
        self,
        cause: str,
        evidence: Optional[str] = None,
        formula: Optional[str] = None,
        fix: Optional[str] = None,
    ) -> None:
        self._findings.append(Finding(cause, evidence, formula, fix))

    def _healthy(self) -> Finding:
        parts = [gpu.name for gpu in self._detection.gpus]
        if self._detection.driver:
            parts.append(f"driver {self._detection.driver}")
        return Finding("healthy", ", ".join(parts))

    def _exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._root, path))

    def _check_driver(self) -> None:
        detection = self._detection
        if not detection.gpus and not detection.faults:
            self._found("no-gpu")
        if self._machine.os == "macos":
            if detection.gpus and not self._exists(_MACOS_DRIVER_LIBRARY):
                self._found("macos-driver-missing", f"/{_MACOS_DRIVER_LIBRARY} does not exist.")
            return
        self._check_for_stub()
        # Under WSL2 the driver and its devices are Windows's.
        if detection.gpus and not detection.wsl:
            self._check_kernel_module()
        if any(finding.id == "driver-not-loaded" for finding in self._findings):
            self._note_which_driver()

    def _check_for_stub(self) -> None:
        libraries = loader.overriding([_DRIVER_LIBRARY], self._settings, self._root)
        libraries = libraries or loader.cached(_DRIVER_LIBRARY, self._root)
        if not libraries:
            return
        path, origin = libraries[0]
        if "/stubs/" in os.path.realpath(path):
            self._found("library-shadowed", f"{path} is a stub, not the driver (through {origin}).")

    def _check_kernel_module(self) -> None:
        if not self._detection.driver and not self._detection.faults:
            self._found("driver-not-loaded", "No NVIDIA driver answers.")
        if not self._exists("dev/nvidiactl"):
            return
        if not os.access(os.path.join(self._root, "dev/nvidiactl"), os.W_OK):
            self._found("gpu-permission", "/dev/nvidiactl is not writable.")
        # nvidia-smi works without nvidia_uvm, and CUDA does not. nvidia-modprobe would load it.
        if not self._exists("dev/nvidia-uvm") and not self._exists("usr/bin/nvidia-modprobe"):
            self._found(
                "driver-not-loaded",
                "/dev/nvidia-uvm does not exist, and there is no nvidia-modprobe to create it.",
            )

    def _note_which_driver(self) -> None:
        for capability in self._detection.capabilities:
            chip = chip_with_capability(capability)
            if chip and chip.last_driver:
                self._notes.append(
                    f"The last driver for {chip.architecture} cards is {chip.last_driver}."
                )
            if chip and chip.open_module_only:
                self._notes.append(f"{chip.architecture} cards need the open kernel module.")

    def _check_all_kegs(self) -> None:
        installed = kegs.installed()
        for keg in installed:
            self._check_keg(keg)
            self._check_import(f"{keg.path}/bin/tf-python")
        if installed:
            return
        if reader.current().has_homebrew:
            absence = "No TensorFlow of this tap is installed"
        else:
            absence = "No Python environment is active"
        self._notes.append(
            f"{absence}. `{reader.command('plan')}` shows which TensorFlow this machine would get."
        )

    def _check_uninstalled_keg(self, gone: KegGone) -> None:
        """An interrupted install also makes a keg disappear, and is then the better explanation."""
        findings_before = len(self._findings)
        self._check_formula(gone.formula)
        if len(self._findings) == findings_before:
            self._found("keg-uninstalled", str(gone))

    def _check_formula(self, formula: Optional[str]) -> None:
        for keg in kegs.installed():
            if formula in (None, keg.formula):
                self._check_keg(keg)

    def _check_keg(self, keg: Keg) -> None:
        leftovers = _left_by_interruption(keg)
        if leftovers:
            self._found(
                "install-interrupted", f"It has left {' and '.join(leftovers)}.", keg.formula
            )
        try:
            plan = keg.plan
        except TfgpuError as error:
            self._found("damaged-install", str(error), keg.formula)
            return
        if keg.usable:
            self._check_contents(keg)
        if plan.get("cuda"):
            self._check_kegs_cards(keg.formula, plan["capabilities"])
            self._check_kegs_driver(keg.formula, plan)
            self._check_preloads(keg, plan.get("libraries") or [])
            upgrade = next_steps.upgrade(plan)
            if upgrade:
                self._notes.append(upgrade)

    def _check_contents(self, keg: Keg) -> None:
        try:
            self._findings += contents.changes(keg)
        except TfgpuError as error:
            # The plan file is whole, so a reinstall keeps the cards and the options by itself.
            fix = "Run `brew reinstall tensorflow-gpu`."
            self._found("damaged-install", str(error), keg.formula, fix)

    def _check_kegs_cards(self, formula: str, planned: List[str]) -> None:
        identified = [gpu for gpu in self._detection.used_gpus if gpu.capabilities]
        mismatches = [
            f"{formula} was installed for capability {', '.join(planned)}; "
            f"{gpu.name} is {' or '.join(gpu.capabilities)}."
            for gpu in identified
            if set(gpu.capabilities).isdisjoint(planned)
        ]
        self._weigh_unserved(mismatches, len(identified), Finding("card-changed", formula=formula))

    def _check_kegs_driver(self, formula: str, plan: Dict[str, Any]) -> None:
        driver = self._detection.driver
        if not driver:
            return
        oldest = plan.get("oldest_driver")
        at_install = plan.get("driver")
        if oldest and numbers(driver) < numbers(oldest):
            evidence = f"{formula} needs driver {oldest} or later; {driver} is loaded."
            self._found("driver-too-old", evidence, formula)
        elif at_install and at_install != driver:
            self._notes.append(
                f"The driver was {at_install} when {formula} was installed. "
                f"{driver} is new enough too."
            )

    def _check_preloads(self, keg: Keg, sonames: List[str]) -> None:
        """A keg loads its own libraries ahead of LD_LIBRARY_PATH's. Only a preload beats that."""
        preloads = [setting for setting in self._settings if setting.name == "LD_PRELOAD"]
        inside_keg = os.path.realpath(keg.path) + "/"
        for path, origin in loader.overriding(sonames, preloads, self._root):
            if not os.path.realpath(path).startswith(inside_keg):
                evidence = f"{path} comes before the keg's copy (through {origin})."
                self._found("library-shadowed", evidence, keg.formula)

    def _check_environment(self, outcome: Outcome) -> None:
        self._notes.append(f"Examined {outcome.lines[0]}.")
        if outcome.faults:
            self._findings += _explain_faults(outcome)
        stack = Table.default().stack(outcome.facts.get("stack") or "")
        if stack and outcome.facts.get("forward_compatible"):
            stack = stack.forward_to(outcome.facts["capabilities"])
        if outcome.keg:
            self._check_formula(outcome.facts["formula"])
        elif stack:
            self._check_stacks_cards(stack)
        if stack and outcome.prefix:
            self._check_import(f"{outcome.prefix}/bin/python")

    def _check_import(self, python: str) -> None:
        """The import is stricter than the other checks: it refuses even one card of several."""
        if self._findings:
            return
        refusal = import_check.refusal(python, in_effect(self._settings))
        if refusal:
            self._found("machine-not-served", refusal)

    def _check_stacks_cards(self, stack: Stack) -> None:
        """An exported stack is the same for every card, so the table says which ones it serves."""
        driver = self._detection.driver
        known = [
            gpu
            for gpu in self._detection.used_gpus
            if gpu.capabilities and gpu.capabilities[0] in stack.verdicts
        ]
        reasons = []
        for gpu in known:
            verdict = stack.verdicts[gpu.capabilities[0]]
            cannot = f"TensorFlow {stack.tensorflow} cannot use the {gpu.name}"
            if verdict.why:
                reasons.append(f"{cannot}: {verdict.why}.")
            elif driver and verdict.driver and numbers(driver) < numbers(verdict.driver):
                reasons.append(f"{cannot}: it needs driver {verdict.driver}.")
        self._weigh_unserved(reasons, len(known), Finding("environment-changed", fix="{stack}"))

    def _weigh_unserved(self, reasons: List[str], card_count: int, finding: Finding) -> None:
        """Records why cards are not served: as a fault if that is all of them, else as notes.

        The user may mean to hide the others from TensorFlow.
        """
        if len(reasons) < card_count:
            self._notes += reasons
        else:
            self._findings += [finding._replace(evidence=reason) for reason in reasons]


def _explain_faults(outcome: Outcome) -> List[Finding]:
    """Returns the findings for an environment in which the probes have failed."""
    in_log = []
    if not outcome.changed:
        in_log = next_steps.in_log(outcome)
    if not outcome.facts.get("stack"):
        return in_log + [Finding("environment-without-stack", fault) for fault in outcome.faults]
    if in_log:
        # An import that fails on NumPy is not cured by installing the stack again.
        return in_log
    findings = [Finding("environment-changed", fault) for fault in outcome.faults]
    if not outcome.changed:
        # A fault that the files show names its own fix. Any other needs one.
        findings.append(Finding("environment-changed", next_steps.reinstall(outcome)))
    return findings


def _left_by_interruption(keg: Keg) -> List[str]:
    """Returns the paths that an unfinished `brew` command has left of this keg's formula."""
    rack = glob.escape(os.path.dirname(keg.path))
    versions = [folder.rstrip("/") for folder in sorted(glob.glob(f"{rack}/[0-9]*/"))]
    unusable = [folder for folder in versions if not Keg(keg.formula, folder).usable]
    if unusable:
        return unusable
    # lib/tfgpu/homebrew/rack.rb keeps this journal for as long as a command is at work.
    journal = f"{reader.homebrew_prefix()}/var/tfgpu/{keg.formula}.json"
    if reader.homebrew_prefix() and os.path.exists(journal):
        return [journal]
    return []
