"""Gathers what several sources say, so that a GPU which they all mention counts once."""

import re
from typing import Dict, Iterable, List, NamedTuple, Optional, Tuple

from tfgpu_cli.machine import cards

ADDRESS = r"(?:[0-9a-fA-F]{4,8}:)?[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.\d\b"


def find(pattern: str, text: Optional[str]) -> Optional[str]:
    """The first group of the first match, or all of it if the pattern has no group."""
    match = re.search(pattern, text or "", re.A | re.M)
    return match[min(match.re.groups, 1)] if match else None


def address(text: Optional[str]) -> Optional[Tuple[int, ...]]:
    """The tools spell a place on the bus in several ways: "00000000:1B:00.0", "1b:00.0"."""
    found = find(ADDRESS, text)
    return tuple(int(part, 16) for part in f"0:{found[:-2]}".split(":")[-3:]) if found else None


class GpuRecord(NamedTuple):
    """What one source says of one GPU. `serial` is whatever else tells two equal cards apart within the source."""

    name: Optional[str] = None
    capability: Optional[str] = None
    device_id: Optional[str] = None
    chip: Optional[str] = None
    memory_mb: Optional[int] = None
    address: Optional[Tuple[int, ...]] = None
    serial: object = None

    def candidates(self, driver: Optional[str] = None) -> List[str]:
        """The driver's word counts most, then the silicon, then the name on the box."""
        if self.capability:
            return [self.capability]
        chip = (self.device_id and cards.chip_with_id(self.device_id)) or (
            self.chip and cards.chip_called(self.chip)
        )
        return [chip.capability] if chip else cards.named(self.name, driver)

    @property
    def pci_id(self) -> Optional[str]:
        return f"10de:{self.device_id.lower()}" if self.device_id else None

    @property
    def label(self) -> str:
        if self.name:
            return self.name
        chip = cards.chip_with_id(self.device_id or "")
        return f"NVIDIA {self.chip or (chip.name if chip else 'GPU')}" + f" [{self.pci_id}]" * bool(
            self.pci_id
        )

    def contradicts(self, other: "GpuRecord") -> bool:
        """By their names, or by their chips. A name does not speak against a chip: some were sold on several."""
        names = [set(cards.named(each.name)) for each in (self, other)]
        chips = [set(each._replace(name=None).candidates()) for each in (self, other)]
        return any(ours and theirs and not ours & theirs for ours, theirs in (names, chips))

    def merge(self, other: "GpuRecord") -> "GpuRecord":
        own = {key: value for key, value in self._asdict().items() if value is not None}
        if other.name and (self.name or "").endswith(cards.CUT_OFF) and not self.candidates():
            del own["name"]
        return other._replace(**own)


class GpuInventory:
    """`faults` maps the id of a doctor's cause to the sentence that shows it.

    `saved` text may come from several nodes, whose cards often have the same address.
    """

    def __init__(self, saved: bool = False) -> None:
        self._saved = saved
        self.records: List[GpuRecord] = []
        self.notes: List[str] = []
        self.faults: Dict[str, str] = {}
        self.driver: Optional[str] = None
        self.virtual: Optional[str] = None

    def add(self, source: Iterable[GpuRecord]) -> None:
        """Takes the GPUs of one source. Earlier sources win where they disagree."""
        self.records += self.complete(source)

    def complete(self, source: Iterable[GpuRecord]) -> List[GpuRecord]:
        """Fills in the GPUs that are already known, and returns the others."""
        free = {at: (record, set(record.candidates())) for at, record in enumerate(self.records)}
        others = []
        for new in source:
            possible = set(new.candidates())
            placed = [
                (at, old)
                for at, (old, _) in free.items()
                if new.address and old.address == new.address
            ]
            same = [at for at, old in placed if not (self._saved and old.contradicts(new))] or [
                at
                for at, (old, known) in free.items()
                if not (old.address and new.address)
                and (not known or not possible or known & possible)
            ]
            if same:
                self.records[same[0]] = free.pop(same[0])[0].merge(new)
            else:
                others.append(new)
        return others
