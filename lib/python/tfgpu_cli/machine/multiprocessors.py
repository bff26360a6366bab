"""Tells which cards TensorFlow will ignore.

It ignores a card that has too few multiprocessors, if another visible card has more. A name or a
chip gives only a range for that number, so a card counts as ignored only where that is certain.
"""

import math
from typing import List, NamedTuple, Optional, Sequence

from tfgpu_cli import data
from tfgpu_cli.machine import cards
from tfgpu_cli.machine.card_names import Chip
from tfgpu_cli.machine.inventory import GpuRecord


class _Range(NamedTuple):
    fewest: float
    most: float


_UNKNOWN = _Range(1, math.inf)


def ignored(records: Sequence[GpuRecord]) -> List[bool]:
    """Returns for each of one machine's cards whether TensorFlow is sure to ignore it."""
    facts = data.load("gpus")["multiprocessors"]
    if not facts or len(records) < 2:
        return [False] * len(records)
    ranges = [_range_of(record) for record in records]
    threshold = min(facts["enough"], max(counts.fewest for counts in ranges))
    return [counts.most < threshold for counts in ranges]


def note(name: str, capabilities: Sequence[str]) -> str:
    """Says why a plan leaves a card out. `capabilities` are those of all the cards."""
    enough = data.load("gpus")["multiprocessors"]["enough"]
    return data.say("small_card", name=name, enough=enough, capabilities=",".join(capabilities))


def _range_of(record: GpuRecord) -> _Range:
    """Returns the range over all the products, or else all the chips, that the card can be."""
    candidates = record.candidates()
    known_chip = record.known_chip
    if known_chip:
        chips = [known_chip]
    else:
        chips = [chip for chip in cards.chips() if chip.capability in candidates]

    # A series is listed under only one of its chips.
    ranges = [
        _listed_range(product.chip, product.name)
        for product in cards.products(record.name)
        if product.chip in chips and not product.name.endswith("series")
    ]
    if not ranges:
        ranges = [_listed_range(chip) for chip in chips]
    if not ranges:
        return _UNKNOWN
    return _Range(min(counts.fewest for counts in ranges), max(counts.most for counts in ranges))


def _listed_range(chip: Chip, product: Optional[str] = None) -> _Range:
    facts = data.load("gpus")["multiprocessors"]
    listed = facts["cards"].get(product) or facts["chips"].get(chip.name)
    if listed:
        return _Range(*listed)
    return _Range(facts["enough"], math.inf)
