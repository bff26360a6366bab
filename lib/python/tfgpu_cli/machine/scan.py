"""Asks this machine for its cards and its driver, without root.

The driver's list of GPUs is final where there is one. The bus also shows cards that a container
was not given, or that a virtual machine owns.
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
_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"


class Scan:
    """Fills `found` as it is made.

    Tools are looked for on `path`. `root` stands for / in all other paths. `timeout` covers all
    programs together. `libcuda` is the driver's library, if that is to be asked.
    """

    def __init__(self, path: str, root: str, timeout: float, libcuda: Optional[str]) -> None:
        # A relative entry of PATH would run a program from the project that is being planned for.
        folders = [folder for folder in path.split(":") if os.path.isabs(folder)]
        folders += [os.path.join(root, folder) for folder in _USUAL_FOLDERS]
        self._path = ":".join(folders)
        self._root = root
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self.found = GpuInventory()

        if self._is_wsl():
            self.found.virtual = "wsl2"
        self._ask_nvidia_smi()
        if libcuda and not self._all_identified():
            self._ask_libcuda(libcuda)
        self._read_module_version()
        self._read_bus()
        self._read_jetson_board()
        self._ask("system_profiler", "SPDisplaysDataType")
        self._ask("lspci", "-nn")
        self._check_module()

    def _is_wsl(self) -> bool:
        kernel = self._read("proc/sys/kernel/osrelease") + self._read("proc/version")
        return "microsoft" in kernel.lower()

    def _all_identified(self) -> bool:
        records = self.found.records
        return bool(records) and all(len(record.candidates()) == 1 for record in records)

    def _ask_nvidia_smi(self) -> None:
        queries = [[f"--query-gpu={fields}", "--format=csv,noheader"] for fields in _QUERIES]
        for arguments in [*queries, ["-q"], []]:
            if not self.found.faults:
                self._ask("nvidia-smi", *arguments)

    def _ask_libcuda(self, library: str) -> None:
        # In a process of its own, because a broken driver can hang or crash its caller.
        program = str(data.ROOT / "lib/python/tfgpu_stack/probes/cards.py")
        self._run("The CUDA driver library", [sys.executable, "-IS", program, library])

    def _read_module_version(self) -> None:
        """The loaded module's version stays readable when the libraries no longer match it."""
        versions = self._read("proc/driver/nvidia/version")
        versions += self._read("sys/module/nvidia/version")
        self.found.driver = self.found.driver or find(transcript.VERSION, versions)

    def _ask(self, name: str, *arguments: str) -> None:
        """Runs a tool, if it is installed and no card is known yet."""
        if self.found.records:
            return
        program = shutil.which(name, path=self._path)
        if program:
            self._run(name, [program, *arguments])

    def _run(self, name: str, argv: List[str]) -> None:
        found = self.found
        if "driver-hung" in found.faults:
            return
        variables = {"LC_ALL": "C", "CUDA_VISIBLE_DEVICES": None}
        result = process.capture(argv, self._deadline - time.monotonic(), variables)
        if result.timed_out:
            found.faults["driver-hung"] = f"{name} gave no answer in {self._timeout} seconds."

        output = transcript.listed(text.plain(f"{result.stdout}\n{result.stderr}"))
        found.add(output.records)
        found.driver = found.driver or output.driver
        if output.virtual == "vgpu" and not found.virtual:
            found.virtual = "vgpu"
        found.faults.update(output.faults)

    def _read_bus(self) -> None:
        folders = [
            folder
            for folder in self._glob("sys/bus/pci/devices/*")
            if self._read(f"{folder}/vendor").strip() == _NVIDIA_VENDOR
            and self._read(f"{folder}/class").startswith(_DISPLAY_CLASS)
        ]
        devices = [self._pci_device(folder) for folder in folders]
        if self.found.records:
            for device in self.found.complete(devices):
                self.found.notes.append(
                    f"{device.label} is on the PCI bus, but the driver does not offer it, "
                    "so it is left out."
                )
            return

        self._read_driver_files()
        self.found.add(devices)
        if folders:
            self._check_kernel_drivers(folders)

    def _pci_device(self, folder: str) -> GpuRecord:
        device_id = find("^0x([0-9a-f]{4})", self._read(f"{folder}/device"))
        return GpuRecord(device_id=device_id, address=address(os.path.basename(folder)))

    def _read_driver_files(self) -> None:
        # A hung driver never answers a read.
        if "driver-hung" in self.found.faults:
            return
        records = []
        for file in self._glob("proc/driver/nvidia/gpus/*/information"):
            records += transcript.listed(self._read(file)).records
        self.found.add(records)

    def _check_kernel_drivers(self, folders: List[str]) -> None:
        """A device's link `driver` leads to the kernel driver that holds it, such as nouveau."""
        links = [os.path.join(folder, "driver") for folder in folders]
        holders = [os.path.basename(os.readlink(link)) for link in links if os.path.islink(link)]
        if "nvidia" in holders:
            return
        faults = self.found.faults
        if holders:
            faults["driver-not-loaded"] = f"The card is held by {holders[0]}, which has no CUDA."
        elif not self.found.driver:
            faults.setdefault("driver-not-loaded", "No NVIDIA driver is loaded.")

    def _read_jetson_board(self) -> None:
        """A Jetson's GPU is not on the PCI bus."""
        board = self._read("proc/device-tree/model").strip()
        if not self.found.records and find("(?i)Jetson|Tegra", board) and cards.named(board):
            self.found.add([GpuRecord(board)])

    def _check_module(self) -> None:
        """Notes a fault if a card needs NVIDIA's open kernel module, and the other is loaded."""
        if not find("NVRM version:(?!.*Open Kernel)", self._read("proc/driver/nvidia/version")):
            return
        for record in self.found.records:
            for capability in record.candidates():
                chip = cards.chip_with_capability(capability)
                if chip and chip.open_module_only:
                    fault = data.say("closed_module", architecture=chip.architecture)
                    self.found.faults["driver-not-loaded"] = fault

    def _glob(self, pattern: str) -> List[str]:
        root = glob.escape(os.path.abspath(self._root))
        return sorted(glob.glob(os.path.join(root, pattern)))

    def _read(self, file: str) -> str:
        return text.plain(text.read_if_any(self._root, file))
