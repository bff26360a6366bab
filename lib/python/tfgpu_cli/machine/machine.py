"""The machine that a plan is for. Nothing is looked at until it is asked for."""

import platform
import sys
from typing import List, Optional

from tfgpu_cli import data, process, text
from tfgpu_cli.machine.detection import Detection
from tfgpu_cli.machine.inventory import GpuInventory, find
from tfgpu_cli.versions import numbers


class Machine:
    def __init__(
        self,
        os: Optional[str] = None,
        arch: Optional[str] = None,
        avx: Optional[bool] = None,
        detection: Optional[Detection] = None,
    ) -> None:
        self.os = os or ("macos" if sys.platform == "darwin" else "linux")
        self._arch, self._avx, self._detection = arch, avx, detection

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
        self._detection = self._detection or Detection.of_machine()
        return self._detection

    @property
    def avx(self) -> bool:
        if self._avx is None:
            self._avx = (
                "avx" in (find("^flags.*", text.read_if_any("/proc/cpuinfo")) or "avx").split()
            )
        return self._avx

    def reasons(self, cuda: bool = True) -> List[str]:
        """Why no stack can run here, whatever the request. Without `cuda`, no card is needed."""
        if self.os == "macos" and not self._arch:
            return self._mac_reasons(cuda)
        arch = self._arch or platform.machine()
        return [] if arch == "x86_64" else [data.say("not_x86", arch=arch)]

    def _mac_reasons(self, cuda: bool) -> List[str]:
        # Also true under Rosetta, where uname says x86_64.
        if (
            process.capture(["/usr/sbin/sysctl", "-n", "hw.optional.arm64"], 30).stdout.strip()
            == "1"
        ):
            return [data.say("apple_silicon")]
        reasons, served = [], data.load("macos")["releases"]
        release = find(
            r"^\d+\.\d+", process.capture(["/usr/bin/sw_vers", "-productVersion"], 30).stdout
        )
        if release and release not in served:
            key = "old_macos" if numbers(release) < numbers(served[0]) else "new_macos"
            reasons.append(data.say(key, release=release, oldest=served[0], newest=served[-1]))
        return (
            [*reasons, data.say("mac_without_card")]
            if cuda and not self.detection.gpus
            else reasons
        )
