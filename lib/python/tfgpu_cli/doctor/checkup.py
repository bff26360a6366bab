"""Examines the driver, and then one Python environment or else each installed keg."""

import glob
import os
from typing import Iterator, List, Optional, Union

from tfgpu_cli import reader
from tfgpu_cli.choice.table import Table
from tfgpu_cli.doctor import contents, loader, next_steps
from tfgpu_cli.doctor.report import Finding, Report
from tfgpu_cli.doctor.variables import Setting
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg import kegs
from tfgpu_cli.keg.environments import KegGone
from tfgpu_cli.keg.probes import Outcome
from tfgpu_cli.machine.cards import chip_with_capability
from tfgpu_cli.machine.machine import Machine
from tfgpu_cli.versions import numbers

DRIVER_LIBRARY = "libcuda.so.1"


class Checkup:
    """`settings` are the user's variables."""

    def __init__(self, machine: Machine, settings: List[Setting], root: str = "/") -> None:
        self.machine, self.detection, self.settings, self.root = (
            machine,
            machine.detection,
            settings,
            root,
        )
        self.notes = [
            note for note in self.detection.notes if note not in self.detection.faults.values()
        ]

    def report(self, environment: Union[Outcome, KegGone, None] = None) -> Report:
        """`environment` is what the probes found in it, or why they could not run."""
        findings = [Finding(*fault) for fault in self.detection.faults.items()]
        findings += [] if findings or self.detection.gpus else [Finding("no-gpu")]
        findings += self._macos_driver() if self.machine.os == "macos" else self._linux_driver()
        if self.machine.os == "linux" and any(each.id == "driver-not-loaded" for each in findings):
            self._advise_on_driver()
        if isinstance(environment, KegGone):
            findings += [*self._kegs(formula=environment.formula)] or [
                Finding("keg-uninstalled", str(environment))
            ]
        else:
            findings += self._environment(environment) if environment else self._kegs()
        driver = [f"driver {self.detection.driver}"] if self.detection.driver else []
        healthy = Finding("healthy", ", ".join([gpu.name for gpu in self.detection.gpus] + driver))
        readers = ["container"] * any(map(self._exists, (".dockerenv", "run/.containerenv")))
        readers += (
            ["no_homebrew"] if isinstance(environment, Outcome) and not environment.keg else []
        )
        return Report(
            findings or [healthy],
            list(dict.fromkeys(self.notes)),
            readers,
            next_steps.request(self.machine),
        )

    def _exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self.root, path))

    def _macos_driver(self) -> Iterator[Finding]:
        if self.detection.gpus and not self._exists("usr/local/cuda/lib/libcuda.dylib"):
            yield Finding(
                "macos-driver-missing", "/usr/local/cuda/lib/libcuda.dylib does not exist."
            )

    def _linux_driver(self) -> Iterator[Finding]:
        copies = loader.overriding([DRIVER_LIBRARY], self.settings, self.root) or loader.cached(
            DRIVER_LIBRARY, self.root
        )
        for path, origin in list(copies.items())[:1]:
            if "/stubs/" in os.path.realpath(path):
                yield Finding(
                    "library-shadowed", f"{path} is a stub, not the driver (through {origin})."
                )
        if self.detection.wsl or not self.detection.gpus:
            return
        if not (self.detection.driver or self.detection.faults):
            yield Finding("driver-not-loaded", "No NVIDIA driver answers.")
        if not self._exists("dev/nvidiactl"):
            return
        if not os.access(os.path.join(self.root, "dev/nvidiactl"), os.W_OK):
            yield Finding("gpu-permission", "/dev/nvidiactl is not writable.")
        # nvidia-smi works without nvidia_uvm, but CUDA does not. nvidia-modprobe loads it on demand.
        if not (self._exists("dev/nvidia-uvm") or self._exists("usr/bin/nvidia-modprobe")):
            yield Finding(
                "driver-not-loaded",
                "/dev/nvidia-uvm does not exist, and there is no nvidia-modprobe to create it.",
            )

    def _advise_on_driver(self) -> None:
        for chip in filter(None, map(chip_with_capability, self.detection.capabilities)):
            if chip.last_driver:
                self.notes.append(
                    f"The last driver for {chip.architecture} cards is {chip.last_driver}."
                )
            if chip.open_module_only:
                self.notes.append(f"{chip.architecture} cards need the open kernel module.")

    def _kegs(self, formula: Optional[str] = None) -> Iterator[Finding]:
        installed = [keg for keg in kegs.installed() if formula in (None, keg.formula)]
        if not (installed or formula):
            what = (
                "No TensorFlow of this tap is installed"
                if reader.current().has_homebrew
                else "No Python environment is active"
            )
            self.notes.append(
                f"{what}. `{reader.command('plan')}` shows which TensorFlow this machine would get."
            )
        for keg in installed:
            try:
                yield from self._keg(keg)
            except TfgpuError as error:
                yield Finding("damaged-install", str(error), keg.formula)

    def _keg(self, keg: kegs.Keg) -> Iterator[Finding]:
        yield from _interruption(keg)
        plan = keg.plan
        try:
            yield from contents.changes(keg) if keg.usable else []
        except TfgpuError as error:
            # The plan file is whole, so a reinstall keeps the cards and the options by itself.
            fix = "Run `brew reinstall tensorflow-gpu`."
            yield Finding("damaged-install", str(error), keg.formula, fix)
        if not plan.get("cuda"):
            return
        known = [gpu for gpu in self.detection.gpus if gpu.capabilities]
        planned = f"{keg.formula} was installed for capability {', '.join(plan['capabilities'])}"
        others = [gpu for gpu in known if not set(gpu.capabilities) & set(plan["capabilities"])]
        sentences = [f"{planned}; {gpu.name} is {' or '.join(gpu.capabilities)}." for gpu in others]
        yield from self._if_all(sentences, len(known), "card-changed", keg.formula)
        driver, oldest, former = (
            self.detection.driver,
            plan.get("oldest_driver"),
            plan.get("driver"),
        )
        if driver and oldest and numbers(driver) < numbers(oldest):
            yield Finding(
                "driver-too-old",
                f"{keg.formula} needs driver {oldest} or later; {driver} is loaded.",
                keg.formula,
            )
        elif driver and former not in (None, driver):
            self.notes.append(
                f"The driver was {former} when {keg.formula} was installed. {driver} is new enough too."
            )
        self.notes += filter(None, [next_steps.upgrade(plan)])
        # The keg loads its own copies ahead of those on LD_LIBRARY_PATH. Only a preload beats that.
        preloads = [setting for setting in self.settings if setting.name == "LD_PRELOAD"]
        for path, origin in loader.overriding(
            plan.get("libraries") or [], preloads, self.root
        ).items():
            if not os.path.realpath(path).startswith(os.path.realpath(keg.path) + "/"):
                yield Finding(
                    "library-shadowed",
                    f"{path} comes before the keg's copy (through {origin}).",
                    keg.formula,
                )

    def _environment(self, outcome: Outcome) -> Iterator[Finding]:
        self.notes.append(f"Examined {outcome.lines[0]}.")
        made_by_us = outcome.facts.get("stack")
        # An import that fails on NumPy is not cured by installing the stack again.
        explained = next_steps.in_log(outcome) if outcome.faults and not outcome.changed else []
        yield from explained
        for fault in [] if explained and made_by_us else outcome.faults:
            yield Finding(
                "environment-changed" if made_by_us else "environment-without-stack", fault
            )
        if made_by_us and outcome.faults and not (outcome.changed or explained):
            yield Finding("environment-changed", next_steps.reinstall(outcome.facts))
        stack = Table.default().stack(made_by_us or "")
        if outcome.keg:
            yield from self._kegs(outcome.facts["formula"])
        elif stack:
            # An exported stack is the same for every card, so the table says which ones it serves.
            known = [
                gpu
                for gpu in self.detection.gpus
                if gpu.capabilities and gpu.capabilities[0] in stack.verdicts
            ]
            reasons = []
            for gpu in known:
                cell, driver = stack.verdicts[gpu.capabilities[0]], self.detection.driver
                if cell.why or (driver and cell.driver and numbers(driver) < numbers(cell.driver)):
                    why = cell.why or f"it needs driver {cell.driver}"
                    reasons.append(
                        f"TensorFlow {stack.tensorflow} cannot use the {gpu.name}: {why}."
                    )
            found = self._if_all(reasons, len(known), "environment-changed")
            yield from (each._replace(fix="{stack}") for each in found)

    def _if_all(
        self, sentences: List[str], cards: int, cause: str, formula: Optional[str] = None
    ) -> List[Finding]:
        """To serve only some of a machine's cards is a choice, and no fault."""
        self.notes += sentences if len(sentences) < cards else []
        return [Finding(cause, each, formula) for each in sentences if len(sentences) == cards]


def _interruption(keg: kegs.Keg) -> Iterator[Finding]:
    """lib/tfgpu/homebrew/rack.rb keeps the journal for as long as a command is at work."""
    rack = os.path.dirname(keg.path)
    folders = [
        kegs.Keg(keg.formula, path.rstrip("/"))
        for path in sorted(glob.glob(f"{glob.escape(rack)}/[0-9]*/"))
    ]
    journal = os.path.join(reader.homebrew_prefix() or "", f"var/tfgpu/{keg.formula}.json")
    left = [each.path for each in folders if not each.usable] or [journal] * os.path.exists(journal)
    if left:
        yield Finding("install-interrupted", f"It has left {' and '.join(left)}.", keg.formula)
