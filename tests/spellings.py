"""Capabilities and cards as people type them."""

import json
import random

from pastes import SAMPLES
from tfgpu_cli import data

NAMES = json.loads((SAMPLES / "names.json").read_text())
JOINERS = [
    " ",
    " and ",
    " AND ",
    "+",
    " + ",
    "/",
    " / ",
    "&",
    " & ",
    ",",
    ", ",
    "; ",
    " or ",
    " with ",
]
SPELLINGS = {
    **dict.fromkeys(
        [
            "3.0",
            "30",
            "3",
            "sm_30",
            "SM_30",
            "compute_30",
            " 3.0 ",
            "3.0,",
            "'3.0'",
            "sm30",
            "3.0+PTX",
        ],
        "3.0",
    ),
    **dict.fromkeys(["120", "12", "12.0a", "sm_120"], "12.0"),
    **dict.fromkeys(
        ["3.0,6.1", "3.0;6.1", "3.0 6.1", "6.1, 3.0", "30,61,30", "[3.0,\u00a06.1]"], "3.0 6.1"
    ),
    "10.0,9.0": "9.0 10.0",
}


def products():
    """Maps each name that has only one capability to it, straight from the table."""
    found = {}
    for chip in data.load("gpus")["chips"].values():
        for name in chip["cards"]:
            found.setdefault(name, set()).add(chip["capability"])
    return {
        name: next(iter(capabilities))
        for name, capabilities in found.items()
        if len(capabilities) == 1
    }


def ways_to_write(name):
    return [
        name,
        name.lower(),
        name.replace(" ", ""),
        f"NVIDIA {name}",
        f"{name} 8GB",
        f"2x {name}",
    ]


def pairs(count):
    """Yields texts that name two cards, each with the set of their capabilities."""
    pick = random.Random(1)
    known = products()
    for _ in range(count):
        pair = pick.sample(sorted(known), 2)
        spelt = (pick.choice(ways_to_write(name)) for name in pair)
        yield pick.choice(JOINERS).join(spelt), {known[name] for name in pair}
