"""The NVIDIA cards and the driver of a machine."""

from typing import Any, Dict, List, NamedTuple, Optional

from tfgpu_cli import data, reader
from tfgpu_cli.machine import cards, transcript
from tfgpu_cli.machine.inventory import GpuInventory
from tfgpu_cli.machine.scan import Scan
from tfgpu_cli.versions import in_order


class Gpu(NamedTuple):
    """`capabilities` holds one capability, several when only an ambiguous name is known, or none."""

    name: str
    capabilities: List[str]
    memory_mb: Optional[int]
    pci_id: Optional[str]


class Detection:
    """`virtual` is "wsl2", "vgpu" for a guest's share of a card, or None. A whole card that is passed through counts
    as neither. `arm` says why no stack serves the cards, if one of them comes only in Arm systems."""

    def __init__(self, found: GpuInventory) -> None:
        self.driver, self.faults = found.driver, found.faults
        self.gpus = [
            Gpu(r.label, r.candidates(found.driver), r.memory_mb, r.pci_id) for r in found.records
        ]
        self.capabilities = in_order(
            capability for gpu in self.gpus for capability in gpu.capabilities
        )
        self.ambiguous = any(len(gpu.capabilities) > 1 for gpu in self.gpus)
        shared = any(cards.VIRTUAL_PROFILE.search(gpu.name) for gpu in self.gpus)
        self.virtual = found.virtual or ("vgpu" if shared else None)
        self.wsl = self.virtual == "wsl2"
        self.arm = next(filter(None, (cards.arm(gpu.name) for gpu in self.gpus)), None)
        doubts = [_doubt(gpu) for gpu in self.gpus if len(gpu.capabilities) != 1]
        self.notes = list(
            dict.fromkeys(filter(None, [*found.faults.values(), *found.notes, self.arm, *doubts]))
        )

    @classmethod
    def of_machine(
        cls,
        path: Optional[str] = None,
        root: str = "/",
        timeout: float = 10,
        libcuda: Optional[str] = None,
    ) -> "Detection":
        libcuda = libcuda or ("libcuda.so.1" if root == "/" else None)
        return cls(
            Scan(reader.search_path() if path is None else path, root, timeout, libcuda).found
        )

    @classmethod
    def of_text(cls, plain_text: str) -> "Detection":
        return cls(transcript.read(plain_text))

    @property
    def is_settled(self) -> bool:
        """Whether there are cards, and the capability of each is known for sure."""
        return bool(self.gpus) and all(len(gpu.capabilities) == 1 for gpu in self.gpus)

    @property
    def names(self) -> str:
        return ", ".join(dict.fromkeys(gpu.name for gpu in self.gpus))

    def to_json(self) -> Dict[str, Any]:
        keys = ("capabilities", "driver", "ambiguous", "wsl", "virtual", "notes")
        return {
            "gpus": [gpu._asdict() for gpu in self.gpus],
            **{key: getattr(self, key) for key in keys},
        }


def _doubt(gpu: Gpu) -> str:
    unknown = "name_cut_off" if gpu.name.endswith(cards.CUT_OFF) else "name_unknown"
    key = "several_capabilities" if gpu.capabilities else unknown
    return data.say(key, name=gpu.name, capabilities=" or ".join(gpu.capabilities))
