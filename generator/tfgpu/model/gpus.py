"""NVIDIA's chips, with their PCI ids and product names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from tfgpu.files import document
from tfgpu.files.yaml_tree import Location
from tfgpu.model.capability import Capability


class ChipName(document.Text):
    pattern = r"[A-Z]{2}[0-9]{2}[0-9A-Z]"
    form = "a chip's name without its suffix, such as GK104"


class CardName(document.Text):
    pattern = r"(?!(?i:NVIDIA|GeForce)\b)[A-Za-z0-9][A-Za-z0-9 -]*"
    form = "a card's name without 'NVIDIA' or 'GeForce', such as GTX 1080 Ti"


@dataclass(frozen=True, order=True)
class IdRange:
    """PCI device ids, both ends included."""

    first: int
    last: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9a-fA-F]{4})(?:-([0-9a-fA-F]{4}))?", text)
        if not match:
            raise ValueError(f"{text!r} is not a PCI id; write it as in 102d or 1180-11bf")
        first, last = int(match[1], 16), int(match[2] or match[1], 16)
        if first > last:
            raise ValueError(f"{text!r} runs backwards; put the lower id first")
        return cls(first, last)

    def __str__(self) -> str:
        return f"{self.first:04x}-{self.last:04x}"


@dataclass(frozen=True)
class Chip:
    where: Location
    capability: Capability
    ids: tuple[IdRange, ...] = ()
    cards: tuple[CardName, ...] = ()


@dataclass(frozen=True)
class Architecture:
    """`last_driver` and `dropped_by` are read from older files; the matrix's `drivers` come before them."""

    where: Location
    chips: Mapping[ChipName, Chip]
    last_driver: int | None = None
    dropped_by: int | None = None
    open_module_only: bool = False


@dataclass(frozen=True)
class Arm:
    """Cards that are sold only in Arm systems, and what their owners can use."""

    where: Location
    cards: tuple[CardName, ...]
    instead: str


class Word(document.Text):
    pattern = r"[A-Za-z]+[0-9]*"
    form = "one word, with any digits at its end, such as SXM4"


@dataclass(frozen=True)
class Gpus:
    sources: Mapping[str, tuple[str, ...]]
    architectures: Mapping[str, Architecture]
    arm: Arm | None = None
    filler: tuple[Word, ...] = ()
