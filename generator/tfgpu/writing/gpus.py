"""The table of chips that detection reads."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model.gpus import Chip, ChipName, Gpus


def files(matrix: Path, problems: Problems) -> dict[str, str]:
    """The generated files, by their path in the tap."""
    gpus = document.read(matrix / "machines/gpus.yaml", Gpus, problems)
    if gpus is None:
        return {}
    for where, cause in _faults(gpus):
        problems.add(where, cause)
    return {"lib/data/gpus.json": output.json_file({"chips": dict(_rows(gpus))})}


def _faults(gpus: Gpus) -> Iterator[tuple[Location, str]]:
    chips: dict[ChipName, Chip] = {}
    for family, architecture in gpus.architectures.items():
        last, dropped = architecture.last_driver, architecture.dropped_by
        if (last, dropped) != (None, None) and (last is None or dropped is None or dropped <= last):
            yield architecture.where, f"{family} needs both last_driver and a later dropped_by, or neither"
        for name, chip in architecture.chips.items():
            if chips.setdefault(name, chip) is not chip:
                yield chip.where, f"{name} is also on line {chips[name].where.line}; keep one"

    ranges = sorted((ids, name) for name, chip in chips.items() for ids in chip.ids)
    for (lower, owner), (upper, name) in itertools.pairwise(ranges):
        if upper.first <= lower.last:
            yield chips[name].where, f"ids {upper} of {name} overlap {lower} of {owner}; an id has one chip"


def _rows(gpus: Gpus) -> Iterator[tuple[str, dict[str, object]]]:
    for family, architecture in gpus.architectures.items():
        for name, chip in architecture.chips.items():
            row: dict[str, object] = {
                "capability": str(chip.capability),
                "architecture": family,
                "last_driver": architecture.last_driver,
                "dropped_by": architecture.dropped_by,
                "open_module_only": architecture.open_module_only,
                "ids": [str(ids) for ids in chip.ids],
                "cards": chip.cards,
            }
            yield name, row
