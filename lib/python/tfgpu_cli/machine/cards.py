"""Looks up which chip a PCI id or a product name stands for."""

import functools
import re
from typing import List, Optional

from tfgpu_cli import data
from tfgpu_cli.machine.card_names import CardNames, Chip, Product
from tfgpu_cli.versions import in_order, numbers

# How nvidia-smi ends a name that does not fit into its table.
CUT_OFF = ("...", "\u2026")
# A virtual GPU is named after its card and its share, as in "GRID A100D-1-10C" and "A10-4Q".
VIRTUAL_PROFILE = re.compile(r"-\d{1,3}[ABCQ]\d?\b|\bK[12]\d0Q\b", re.IGNORECASE)
_MAX_NAME_LENGTH = 120


@functools.lru_cache(maxsize=None)
def chips() -> List[Chip]:
    return [Chip(name, **row) for name, row in data.load("gpus")["chips"].items()]


@functools.lru_cache(maxsize=None)
def names() -> CardNames:
    return CardNames(chips(), data.load("gpus")["filler"])


@functools.lru_cache(maxsize=1024)
def products(name: Optional[str]) -> List[Product]:
    """Returns the products that the first card in a text can be."""
    name = (name or "").strip()[:_MAX_NAME_LENGTH]
    if not name:
        return []
    if name.endswith(CUT_OFF):
        completions = names().starting_with(name)
        if completions:
            return completions
    cards, _ = names().read(name)
    if not cards:
        return []
    return cards[0].products


def named(name: Optional[str], driver: Optional[str] = None) -> List[str]:
    """Returns every capability that a card of this name can have, in order.

    A driver rules out the chips that it no longer drives.
    """
    possible = [product.chip for product in products(name)]
    driven = [chip for chip in possible if _is_driven(chip, driver)]
    return in_order(chip.capability for chip in driven or possible)


def arm(name: str) -> Optional[str]:
    """Says why the card is not served, if it comes only in Arm systems."""
    facts = data.load("gpus").get("arm")
    for product in products(name):
        if facts and product.name in facts["cards"]:
            return f"The {product.name} is not served: {facts['instead']}."
    return None


def chip_with_id(device_id: str) -> Optional[Chip]:
    """Returns the chip with a device id of vendor 10de, such as "0fe9"."""
    for chip in chips():
        for id_range in chip.ids:
            first, _, last = id_range.partition("-")
            if first <= device_id.lower() <= last:
                return chip
    return None


def chip_called(code: str) -> Optional[Chip]:
    """Returns the chip with a code name, which may have a suffix, such as "GK107M"."""
    for chip in chips():
        if re.fullmatch(f"{chip.name}B?(?:GL)?M?", code.upper()):
            return chip
    return None


def chip_with_capability(capability: Optional[str]) -> Optional[Chip]:
    return next((chip for chip in chips() if chip.capability == capability), None)


def _is_driven(chip: Chip, driver: Optional[str]) -> bool:
    return not driver or not chip.dropped_by or numbers(driver)[0] < chip.dropped_by
