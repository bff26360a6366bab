"""Which chip a PCI id or a product name stands for."""

import functools
import re
from typing import List, Optional

from tfgpu_cli import data
from tfgpu_cli.machine.card_names import CardNames, Chip, Product
from tfgpu_cli.versions import in_order, numbers

CUT_OFF = ("...", "\u2026")
# A virtual GPU is named after its card and its share, as in "GRID A100D-1-10C" and "NVIDIA A10-4Q".
VIRTUAL_PROFILE = re.compile(r"-\d{1,3}[ABCQ]\d?\b|\bK[12]\d0Q\b", re.I)


@functools.lru_cache(maxsize=None)
def chips() -> List[Chip]:
    return [Chip(name, **row) for name, row in data.load("gpus")["chips"].items()]


@functools.lru_cache(maxsize=None)
def names() -> CardNames:
    return CardNames(chips(), data.load("gpus")["filler"])


@functools.lru_cache(maxsize=1024)
def products(name: Optional[str]) -> List[Product]:
    name = (name or "").strip()[:120]
    if not name:
        return []
    whole = [card.products for card in names().read(name)[0]]
    return (names().starting_with(name) if name.endswith(CUT_OFF) else []) or next(iter(whole), [])


def named(name: Optional[str], driver: Optional[str] = None) -> List[str]:
    """Every capability that a card of this name can have. A driver rules out the chips that it no longer drives."""
    found = [product.chip for product in products(name)]
    driven = [
        chip
        for chip in found
        if not chip.last_driver or numbers(driver or "0")[0] <= chip.last_driver
    ]
    return in_order(chip.capability for chip in driven or found)


def arm(name: str) -> Optional[str]:
    """Why the card is not served, if it comes only in Arm systems."""
    facts = data.load("gpus").get("arm") or {"cards": []}
    found = [product.name for product in products(name) if product.name in facts["cards"]]
    return f"The {found[0]} is not served: {facts['instead']}." if found else None


def chip_with_id(device_id: str) -> Optional[Chip]:
    """For a device id of vendor 10de, such as "0fe9"."""
    return next(
        (chip for chip in chips() for ids in chip.ids if ids[:4] <= device_id.lower() <= ids[-4:]),
        None,
    )


def chip_called(code: str) -> Optional[Chip]:
    """For a code name with any suffix, such as "GK107M"."""
    return next(
        (chip for chip in chips() if re.fullmatch(f"{chip.name}B?(?:GL)?M?", code.upper())), None
    )


def chip_with_capability(capability: Optional[str]) -> Optional[Chip]:
    return next((chip for chip in chips() if chip.capability == capability), None)
