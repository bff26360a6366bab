"""The NVIDIA cards and the driver of a machine."""

from typing import Any, Dict, List, NamedTuple, Optional

from tfgpu_cli import data, reader
from tfgpu_cli.machine import cards, multiprocessors, transcript
from tfgpu_cli.machine.inventory import GpuInventory
from tfgpu_cli.machine.scan import Scan
from tfgpu_cli.versions import in_order


class Gpu(NamedTuple):
    name: str
    # One capability, several when only an ambiguous name is known, or none.
    capabilities: List[str]
    memory_mb: Optional[int]
    pci_id: Optional[str]
    # Whether TensorFlow ignores it, for being small beside a larger card.
    ignored: bool = False


class Detection:
    """What a scan of this machine, or saved output from another, has shown."""

    def __init__(self, inventory: GpuInventory) -> None:
        self._inventory = inventory
        self.driver = inventory.driver
        self.faults = inventory.faults
        self.gpus = [
            Gpu(record.label, record.candidates(self.driver), record.memory_mb, record.pci_id)
            for record in inventory.records
        ]
        if not inventory.has_several_machines:
            verdicts = zip(self.gpus, multiprocessors.ignored(inventory.records))
            self.gpus = [gpu._replace(ignored=ignored) for gpu, ignored in verdicts]

    @classmethod
    def of_machine(
        cls,
        path: Optional[str] = None,
        root: str = "/",
        timeout: float = 10,
        libcuda: Optional[str] = None,
    ) -> "Detection":
        """Scans this machine. `Scan` describes the arguments."""
        if path is None:
            path = reader.search_path()
        if libcuda is None and root == "/":
            libcuda = "libcuda.so.1"
        return cls(Scan(path, root, timeout, libcuda).found)

    @classmethod
    def of_text(cls, plain_text: str) -> "Detection":
        return cls(transcript.read(plain_text))

    @property
    def capabilities(self) -> List[str]:
        return _capabilities_of(self.gpus)

    @property
    def used_gpus(self) -> List[Gpu]:
        """The cards that TensorFlow may use, which are those that a plan has to serve."""
        return [gpu for gpu in self.gpus if not gpu.ignored]

    @property
    def used_capabilities(self) -> List[str]:
        return _capabilities_of(self.used_gpus)

    @property
    def small_card_notes(self) -> List[str]:
        """Says of each ignored card that a plan leaves it out, if that makes a difference."""
        used = set(self.used_capabilities)
        names = [gpu.name for gpu in self.gpus if not used.issuperset(gpu.capabilities)]
        return [multiprocessors.note(name, self.capabilities) for name in dict.fromkeys(names)]

    @property
    def names(self) -> str:
        return ", ".join(dict.fromkeys(gpu.name for gpu in self.gpus))

    @property
    def ambiguous(self) -> bool:
        return any(len(gpu.capabilities) > 1 for gpu in self.gpus)

    @property
    def is_settled(self) -> bool:
        """Whether there are cards, and the capability of each used one is known for sure."""
        return bool(self.gpus) and all(len(gpu.capabilities) == 1 for gpu in self.used_gpus)

    @property
    def virtual(self) -> Optional[str]:
        """The kind of machine: "wsl2", "vgpu" for a guest's share of a card, or None.

        A whole card that is passed through counts as neither.
        """
        if not self._inventory.virtual and cards.VIRTUAL_PROFILE.search(self.names):
            return "vgpu"
        return self._inventory.virtual

    @property
    def wsl(self) -> bool:
        return self.virtual == "wsl2"

    @property
    def arm(self) -> Optional[str]:
        """Why no stack serves the cards, if one of them comes only in Arm systems."""
        reasons = (cards.arm(gpu.name) for gpu in self.gpus)
        return next((reason for reason in reasons if reason), None)

    @property
    def notes(self) -> List[str]:
        notes = [*self.faults.values(), *self._inventory.notes]
        if self.arm:
            notes.append(self.arm)
        notes += [_doubt(gpu) for gpu in self.used_gpus if len(gpu.capabilities) != 1]
        notes += self.small_card_notes
        return list(dict.fromkeys(notes))

    def to_json(self) -> Dict[str, Any]:
        return {
            "gpus": [gpu._asdict() for gpu in self.gpus],
            "capabilities": self.capabilities,
            "driver": self.driver,
            "ambiguous": self.ambiguous,
            "wsl": self.wsl,
            "virtual": self.virtual,
            "notes": self.notes,
        }


def _capabilities_of(gpus: List[Gpu]) -> List[str]:
    return in_order(capability for gpu in gpus for capability in gpu.capabilities)


def _doubt(gpu: Gpu) -> str:
    """Says why a card's capability is not known for sure."""
    if gpu.capabilities:
        choices = " or ".join(gpu.capabilities)
        return data.say("several_capabilities", name=gpu.name, capabilities=choices)
    if gpu.name.endswith(cards.CUT_OFF):
        return data.say("name_cut_off", name=gpu.name)
    return data.say("name_unknown", name=gpu.name)
