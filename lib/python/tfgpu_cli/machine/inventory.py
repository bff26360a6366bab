"""Gathers what several sources say, so that a GPU which they all mention counts once."""

import re
from typing import Dict, Iterable, List, NamedTuple, Optional, Set, Tuple

from tfgpu_cli.machine import cards
from tfgpu_cli.machine.card_names import Chip

# A device's address on the PCI bus, such as "00000000:1B:00.0" or "1b:00.0".
ADDRESS = r"(?:[0-9a-fA-F]{4,8}:)?[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.\d\b"


def find(pattern: str, text: Optional[str]) -> Optional[str]:
    """Returns the first group of the first match, or all of it if the pattern has no group."""
    match = re.search(pattern, text or "", re.ASCII | re.MULTILINE)
    if not match:
        return None
    if match.re.groups:
        return match[1]
    return match[0]


def address(text: Optional[str]) -> Optional[Tuple[int, ...]]:
    """Returns the domain, bus and slot of the first address in a text."""
    found = find(ADDRESS, text)
    if not found:
        return None
    without_function = found.partition(".")[0]
    parts = [int(part, 16) for part in without_function.split(":")]
    if len(parts) == 2:
        parts.insert(0, 0)
    return tuple(parts)


class GpuRecord(NamedTuple):
    """What one source says of one GPU."""

    name: Optional[str] = None
    capability: Optional[str] = None
    device_id: Optional[str] = None
    chip: Optional[str] = None
    memory_mb: Optional[int] = None
    address: Optional[Tuple[int, ...]] = None
    # Whatever else tells two equal cards apart within the source.
    serial: object = None

    def candidates(self, driver: Optional[str] = None) -> List[str]:
        """Returns the capabilities that it can have.

        The driver's word counts most, then the chip, then the name on the box.
        """
        if self.capability:
            return [self.capability]
        chip = self.known_chip
        if chip:
            return [chip.capability]
        return cards.named(self.name, driver)

    @property
    def known_chip(self) -> Optional[Chip]:
        """The chip that its PCI id or its code name shows."""
        chip = None
        if self.device_id:
            chip = cards.chip_with_id(self.device_id)
        if self.chip and not chip:
            chip = cards.chip_called(self.chip)
        return chip

    @property
    def pci_id(self) -> Optional[str]:
        if not self.device_id:
            return None
        return f"10de:{self.device_id.lower()}"

    @property
    def label(self) -> str:
        if self.name:
            return self.name
        if self.chip:
            label = f"NVIDIA {self.chip}"
        elif self.known_chip:
            label = f"NVIDIA {self.known_chip.name}"
        else:
            label = "NVIDIA GPU"
        if self.pci_id:
            label += f" [{self.pci_id}]"
        return label

    def contradicts(self, other: "GpuRecord") -> bool:
        """Whether their names, or their chips, show them to be different cards.

        A name is not held against a chip, since some names were sold on several.
        """
        if _differ(set(cards.named(self.name)), set(cards.named(other.name))):
            return True
        our_chip = self._replace(name=None).candidates()
        their_chip = other._replace(name=None).candidates()
        return _differ(set(our_chip), set(their_chip))

    def merge(self, other: "GpuRecord") -> "GpuRecord":
        """Returns this record with its gaps filled from the other."""
        own = {key: value for key, value in self._asdict().items() if value is not None}
        has_useless_name = self.name and self.name.endswith(cards.CUT_OFF) and not self.candidates()
        if has_useless_name and other.name:
            del own["name"]
        return other._replace(**own)


class GpuInventory:
    """The findings so far. `saved` says that they come from a text, and not from a scan."""

    def __init__(self, saved: bool = False) -> None:
        self._saved = saved
        self.records: List[GpuRecord] = []
        self.notes: List[str] = []
        # Maps the id of a doctor's cause to the sentence that shows it.
        self.faults: Dict[str, str] = {}
        self.driver: Optional[str] = None
        self.virtual: Optional[str] = None
        # Whether the cards are known not to sit beside each other.
        self.has_several_machines = False

    def add(self, source: Iterable[GpuRecord]) -> None:
        """Adds the GPUs of one source. Earlier sources win where they disagree."""
        self.records += self.complete(source)

    def complete(self, source: Iterable[GpuRecord]) -> List[GpuRecord]:
        """Fills in the GPUs that are already known from a source, and returns its others."""
        unmatched = {index: set(record.candidates()) for index, record in enumerate(self.records)}
        others = []
        for record in source:
            index = self._index_of_same(record, unmatched)
            if index is None:
                others.append(record)
            else:
                self.records[index] = self.records[index].merge(record)
                del unmatched[index]
        return others

    def _index_of_same(self, new: GpuRecord, unmatched: Dict[int, Set[str]]) -> Optional[int]:
        """Finds the known record of the same GPU. `unmatched` maps indexes to their candidates."""
        for index in unmatched:
            known = self.records[index]
            same_address = new.address and known.address == new.address
            # Saved text may come from several nodes, whose cards often have the same address.
            if same_address and not (self._saved and known.contradicts(new)):
                return index

        new_candidates = set(new.candidates())
        for index, candidates in unmatched.items():
            both_have_addresses = self.records[index].address and new.address
            if not both_have_addresses and not _differ(candidates, new_candidates):
                return index
        return None


def _differ(ours: Set[str], theirs: Set[str]) -> bool:
    """Whether two cards' possible capabilities are both known, and have none in common."""
    return bool(ours and theirs and ours.isdisjoint(theirs))
