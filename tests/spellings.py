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
    """Each name that has one capability, straight from the table."""
    found = {}
    for chip in data.load("gpus")["chips"].values():
        for name in chip["cards"]:
            found.setdefault(name, set()).add(chip["capability"])
    return {name: next(iter(each)) for name, each in found.items() if len(each) == 1}


def pairs(count):
    pick, known = random.Random(1), products()
    for _ in range(count):
        pair = pick.sample(sorted(known), 2)
        spelt = (
            pick.choice([n, n.lower(), n.replace(" ", ""), f"NVIDIA {n}", f"{n} 8GB", f"2x {n}"])
            for n in pair
        )
        yield pick.choice(JOINERS).join(spelt), {known[name] for name in pair}
