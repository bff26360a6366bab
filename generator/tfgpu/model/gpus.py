"""NVIDIA's chips, with their PCI ids and product names."""

import re
from dataclasses import dataclass, field
from typing import Self

from tfgpu.files.document import Count, Entries, Items, Record, Scalar, Text
from tfgpu.files.yaml_tree import Location
from tfgpu.model.capability import Capability


class ChipName(Text):
    pattern = r"[A-Z]{2}[0-9]{2}[0-9A-Z]"
    form = "a chip's name without its suffix, such as GK104"


class CardName(Text):
    pattern = r"(?!(?i:NVIDIA|GeForce)\b)[A-Za-z0-9][A-Za-z0-9 -]*"
    form = "a card's name without 'NVIDIA' or 'GeForce', such as GTX 1080 Ti"


@dataclass(frozen=True, order=True)
class IdRange(Scalar):
    """PCI device ids, both ends included."""

    first: int
    last: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9a-fA-F]{4})(?:-([0-9a-fA-F]{4}))?", text)
        if not match:
            raise ValueError(f"{text!r} is not a PCI id; write it as in 102d or 1180-11bf")
        first = int(match[1], 16)
        last = int(match[2] or match[1], 16)
        if first > last:
            raise ValueError(f"{text!r} runs backwards; put the lower id first")
        return cls(first, last)

    def __str__(self) -> str:
        return f"{self.first:04x}-{self.last:04x}"


@dataclass(frozen=True)
class Chip(Record):
    where: Location
    capability: Capability
    ids: Items[IdRange] = ()
    cards: Items[CardName] = ()


@dataclass(frozen=True)
class Architecture(Record):
    """The chips of one architecture.

    Only older files have `last_driver` and `dropped_by`. The matrix's `drivers` override them.
    """

    where: Location
    chips: Entries[ChipName, Chip]
    last_driver: Count | None = None
    dropped_by: Count | None = None
    open_module_only: bool = False


@dataclass(frozen=True)
class Arm(Record):
    """Cards that are sold only in Arm systems, and what their owners can use."""

    where: Location
    cards: Items[CardName]
    instead: str


class Word(Text):
    pattern = r"[A-Za-z]+[0-9]*"
    form = "one word, with any digits at its end, such as SXM4"


@dataclass(frozen=True)
class Multiprocessors(Record):
    """Beside a larger card, TensorFlow ignores one with fewer than `enough` multiprocessors.

    `chips` and `cards` give the fewest and the most that each is sold with.
    """

    where: Location
    enough: Count
    chips: Entries[ChipName, Items[Count]] = field(default_factory=dict)
    cards: Entries[CardName, Items[Count]] = field(default_factory=dict)


class InstanceTypes(str, Scalar):
    """A regular expression for the names of cloud instances."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            matches_empty_text = re.fullmatch(text, "")
        except re.error as error:
            raise ValueError(f"{text!r} is not a regular expression ({error})") from error
        if matches_empty_text:
            raise ValueError(f"{text!r} matches everywhere; make it ask for some text")
        return cls(text)


@dataclass(frozen=True)
class Instance(Record):
    """The cloud instances that have one card. `share` is the profile of a virtual GPU."""

    where: Location
    card: CardName
    types: Items[InstanceTypes]
    alone: Items[str] = ()
    share: str | None = None


@dataclass(frozen=True)
class Gpus(Record):
    sources: Entries[str, Items[str]]
    architectures: Entries[str, Architecture]
    arm: Arm | None = None
    instances: Items[Instance] = ()
    filler: Items[Word] = ()
    multiprocessors: Multiprocessors | None = None
