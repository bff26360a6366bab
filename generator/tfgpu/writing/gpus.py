"""The table of chips that detection reads."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model import matrix as matrices
from tfgpu.model.facts import DriverBranch
from tfgpu.model.gpus import Chip, ChipName, Gpus


def files(
    matrix: Path, problems: Problems, drivers: Mapping[int, DriverBranch] | None = None
) -> dict[str, str]:
    """The generated files, by their path in the tap. `drivers` saves reading the matrix again."""
    gpus = document.read(matrix / "machines/gpus.yaml", Gpus, problems)
    if gpus is None:
        return {}
    for where, cause in _faults(gpus):
        problems.add(where, cause)
    if drivers is None:
        drivers = matrices.load(matrix, Problems()).drivers if any(matrix.glob("*.y*ml")) else {}
    arm = gpus.arm and {"cards": gpus.arm.cards, "instead": gpus.arm.instead}
    table = {"chips": dict(_rows(gpus, drivers)), "arm": arm, "filler": gpus.filler}
    return {"lib/data/gpus.json": output.json_file(table)}


def _faults(gpus: Gpus) -> Iterator[tuple[Location, str]]:
    chips: dict[ChipName, Chip] = {}
    for architecture in gpus.architectures.values():
        for name, chip in architecture.chips.items():
            if chips.setdefault(name, chip) is not chip:
                yield chip.where, f"{name} is also on line {chips[name].where.line}; keep one"

    if gpus.arm:
        for card in set(gpus.arm.cards).difference(*(chip.cards for chip in chips.values())):
            yield gpus.arm.where, f"{card} is under no chip; add it to the `cards` of one"

    ranges = sorted((ids, name) for name, chip in chips.items() for ids in chip.ids)
    for (lower, owner), (upper, name) in itertools.pairwise(ranges):
        if upper.first <= lower.last:
            yield (
                chips[name].where,
                f"ids {upper} of {name} overlap {lower} of {owner}; an id has one chip",
            )


def _rows(
    gpus: Gpus, drivers: Mapping[int, DriverBranch]
) -> Iterator[tuple[str, dict[str, object]]]:
    last_drivers = {
        family: branch for branch, facts in drivers.items() for family in facts.last_for
    }
    for family, architecture in gpus.architectures.items():
        for name, chip in architecture.chips.items():
            row: dict[str, object] = {
                "capability": str(chip.capability),
                "architecture": family,
                "last_driver": last_drivers.get(family, architecture.last_driver),
                "open_module_only": architecture.open_module_only,
                "ids": [str(ids) for ids in chip.ids],
                "cards": chip.cards,
            }
            yield name, row
