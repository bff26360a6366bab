"""Asks this machine, without root.

The driver's list of GPUs is final where there is one: the bus also shows cards that a container was not given or
that a virtual machine owns.
"""

import glob
import os
import shutil
import sys
import time
from typing import List, Optional

from tfgpu_cli import data, process, text
from tfgpu_cli.machine import cards, transcript
from tfgpu_cli.machine.inventory import GpuInventory, GpuRecord, address, find

_USUAL_FOLDERS = ("usr/lib/wsl/lib", "usr/bin", "usr/sbin", "usr/local/nvidia/bin")
# Drivers up to 470 refuse compute_cap, and any field can be refused somewhere.
_QUERIES = (
    "name,compute_cap,driver_version,pci.device_id,pci.bus_id,memory.total",
    "name,driver_version,pci.device_id,pci.bus_id,memory.total",
    "name,compute_cap,driver_version",
    "name,driver_version,pci.device_id",
)


class Scan:
    """`root` stands for / in every path but those of `path`. `timeout` covers all programs together."""

    def __init__(self, path: str, root: str, timeout: float, libcuda: Optional[str]) -> None:
        self._path = ":".join(
            filter(None, [*path.split(":"), *(os.path.join(root, f) for f in _USUAL_FOLDERS)])
        )
        self._root, self._timeout, self._deadline = root, timeout, time.monotonic() + timeout
        self.found = found = GpuInventory()
        if (
            "microsoft"
            in (self._read("proc/sys/kernel/osrelease") + self._read("proc/version")).lower()
        ):
            found.virtual = "wsl2"
        for arguments in (
            *([f"--query-gpu={query}", "--format=csv,noheader"] for query in _QUERIES),
            ["-q"],
            [],
        ):
            if not found.faults:
                self._ask("nvidia-smi", *arguments)
        if libcuda and {len(record.candidates()) for record in found.records} != {1}:
            # In a process of its own, because a broken driver can hang or crash its caller.
            program = str(data.ROOT / "lib/python/tfgpu_stack/probes/cards.py")
            self._run("The CUDA driver library", [sys.executable, "-IS", program, libcuda])
        # The loaded module's version stays readable when the libraries no longer match it.
        module = self._read("proc/driver/nvidia/version")
        found.driver = found.driver or find(
            transcript.VERSION, module + self._read("sys/module/nvidia/version")
        )
        self._read_bus()
        # A Jetson's GPU is not on the PCI bus.
        board = self._read("proc/device-tree/model").strip()
        if not found.records and find("(?i)Jetson|Tegra", board) and cards.named(board):
            found.add([GpuRecord(board)])
        self._ask("system_profiler", "SPDisplaysDataType")
        self._ask("lspci", "-nn")
        if find("NVRM version:(?!.*Open Kernel)", module):
            chips = [
                cards.chip_with_capability(each)
                for record in found.records
                for each in record.candidates()
            ]
            for chip in (chip for chip in chips if chip and chip.open_module_only):
                found.faults["driver-not-loaded"] = data.say(
                    "closed_module", architecture=chip.architecture
                )

    def _ask(self, name: str, *arguments: str) -> None:
        """A tool is asked only while no card is known."""
        program = None if self.found.records else shutil.which(name, path=self._path)
        if program:
            self._run(name, [program, *arguments])

    def _run(self, name: str, argv: List[str]) -> None:
        found = self.found
        if "driver-hung" in found.faults:
            return
        result = process.capture(
            argv, self._deadline - time.monotonic(), {"LC_ALL": "C", "CUDA_VISIBLE_DEVICES": None}
        )
        if result.timed_out:
            found.faults["driver-hung"] = f"{name} gave no answer in {self._timeout} seconds."
        answer = transcript.listed(text.plain(f"{result.stdout}\n{result.stderr}"))
        found.add(answer.records)
        found.driver = found.driver or answer.driver
        found.virtual = found.virtual or ("vgpu" if answer.virtual == "vgpu" else None)
        found.faults.update(answer.faults)

    def _read_bus(self) -> None:
        found, devices, owners = self.found, [], []
        for folder in self._glob("sys/bus/pci/devices/*"):
            if (
                self._read(f"{folder}/vendor").strip() == "0x10de"
                and self._read(f"{folder}/class")[:4] == "0x03"
            ):
                device_id = find("^0x([0-9a-f]{4})", self._read(f"{folder}/device"))
                devices.append(
                    GpuRecord(device_id=device_id, address=address(os.path.basename(folder)))
                )
                if os.path.islink(f"{folder}/driver"):
                    owners.append(os.path.basename(os.readlink(f"{folder}/driver")))
        if found.records:
            for label in (record.label for record in found.complete(devices)):
                found.notes.append(
                    f"{label} is on the PCI bus, but the driver does not offer it, so it is left out."
                )
            return
        # These files are the driver's own, and a hung driver never answers a read.
        files = (
            []
            if "driver-hung" in found.faults
            else self._glob("proc/driver/nvidia/gpus/*/information")
        )
        found.add(
            record for file in files for record in transcript.listed(self._read(file)).records
        )
        found.add(devices)
        if owners and "nvidia" not in owners:
            found.faults["driver-not-loaded"] = (
                f"The card is held by {owners[0]}, which has no CUDA."
            )
        elif devices and not owners and not found.driver:
            found.faults.setdefault("driver-not-loaded", "No NVIDIA driver is loaded.")

    def _glob(self, pattern: str) -> List[str]:
        return sorted(glob.glob(os.path.join(glob.escape(os.path.abspath(self._root)), pattern)))

    def _read(self, file: str) -> str:
        return text.plain(text.read_if_any(self._root, file))
