"""The machine that a plan is for."""

import platform
import sys
from typing import List, Optional

from tfgpu_cli import data, process, text
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.machine.inventory import GpuInventory, find
from tfgpu_cli.versions import numbers

_MAC_TOOL_SECONDS = 30


class Machine:
    """This machine, but for the facts that are given. Nothing is looked at before it is needed."""

    def __init__(
        self,
        os: Optional[str] = None,
        arch: Optional[str] = None,
        avx: Optional[bool] = None,
        detection: Optional[Detection] = None,
    ) -> None:
        self.os = os or _running_os()
        self._arch = arch
        self._avx = avx
        self._detection = detection

    @classmethod
    def unknown(cls, os: str = "linux") -> "Machine":
        """Returns a machine that is taken to be x86_64 with AVX, with no known card or driver."""
        return cls(os, "x86_64", avx=True, detection=Detection(GpuInventory()))

    @classmethod
    def described_in(cls, file: Optional[str], os: str = "linux") -> "Machine":
        """Returns an unknown machine with the cards and the driver that saved output names."""
        if not file:
            return cls.unknown(os)
        return cls(os, "x86_64", avx=True, detection=Detection.of_text(text.read(file)))

    @property
    def detection(self) -> Detection:
        if self._detection is None:
            self._detection = Detection.of_machine()
        return self._detection

    @property
    def avx(self) -> bool:
        """Whether the CPU has AVX. One whose flags cannot be read is taken to have it."""
        if self._avx is None:
            flags = find("^flags.*", text.read_if_any("/proc/cpuinfo"))
            self._avx = flags is None or "avx" in flags.split()
        return self._avx

    def reasons(self, cuda: bool = True) -> List[str]:
        """Says why no stack can run here, whatever the request. Without `cuda` it needs no card."""
        if self.os == "macos" and not self._arch:
            return self._mac_reasons(cuda)
        arch = self._arch or platform.machine()
        if arch != "x86_64":
            return [data.say("not_x86", arch=arch)]
        return []

    def _mac_reasons(self, cuda: bool) -> List[str]:
        # This is also true under Rosetta, where uname says x86_64.
        if _output_of("/usr/sbin/sysctl", "-n", "hw.optional.arm64") == "1":
            return [data.say("apple_silicon")]

        reasons = []
        served = data.load("macos")["releases"]
        release = find(r"^\d+\.\d+", _output_of("/usr/bin/sw_vers", "-productVersion"))
        if release and release not in served:
            words = {"release": release, "oldest": served[0], "newest": served[-1]}
            if numbers(release) < numbers(served[0]):
                reasons.append(data.say("old_macos", **words))
            else:
                reasons.append(data.say("new_macos", **words))
        if cuda and not self.detection.gpus:
            reasons.append(data.say("mac_without_card"))
        return reasons


def _running_os() -> str:
    return "macos" if sys.platform == "darwin" else "linux"


def _output_of(*argv: str) -> str:
    return process.capture(argv, _MAC_TOOL_SECONDS).stdout.strip()
