"""The table of chips that detection reads."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model.facts import DriverBranch
from tfgpu.model.gpus import CardName, Chip, ChipName, Gpus, Instance, Multiprocessors

_AWS_SIZE = r"\.(?:\d{0,2}xlarge|metal)"


def files(matrix: Path, problems: Problems, drivers: Mapping[int, DriverBranch]) -> dict[str, str]:
    """Return the generated files, by their path in the tap."""
    gpus = document.read(matrix / "machines/gpus.yaml", Gpus, problems)
    if gpus is None:
        return {}
    for where, cause in _faults(gpus):
        problems.add(where, cause)
    arm = None
    if gpus.arm:
        arm = {"cards": gpus.arm.cards, "instead": gpus.arm.instead}
    multiprocessors = None
    if counts := gpus.multiprocessors:
        multiprocessors = {"enough": counts.enough, "chips": counts.chips, "cards": counts.cards}
    table = {
        "chips": _chip_entries(gpus, drivers),
        "arm": arm,
        "instances": [_instance_entry(instance) for instance in gpus.instances],
        "filler": gpus.filler,
        "multiprocessors": multiprocessors,
    }
    return {"lib/data/gpus.json": output.json_file(table)}


def _faults(gpus: Gpus) -> Iterator[tuple[Location, str]]:
    chips: dict[ChipName, Chip] = {}
    for architecture in gpus.architectures.values():
        for name, chip in architecture.chips.items():
            if name in chips:
                yield chip.where, f"{name} is also on line {chips[name].where.line}; keep one"
            else:
                chips[name] = chip

    known_cards = {card for chip in chips.values() for card in chip.cards}
    if gpus.multiprocessors:
        for cause in _multiprocessor_faults(gpus.multiprocessors, set(chips), known_cards):
            yield gpus.multiprocessors.where, cause
    if gpus.arm:
        for card in set(gpus.arm.cards) - known_cards:
            yield gpus.arm.where, f"{card} is under no chip; add it to the `cards` of one"
    for instance in gpus.instances:
        if instance.card not in known_cards:
            yield instance.where, f"{instance.card} is under no chip; add it to the `cards` of one"

    ranges = sorted((ids, name) for name, chip in chips.items() for ids in chip.ids)
    for (lower, lower_chip), (upper, upper_chip) in itertools.pairwise(ranges):
        if upper.first <= lower.last:
            overlap = f"ids {upper} of {upper_chip} overlap {lower} of {lower_chip}"
            yield chips[upper_chip].where, f"{overlap}; an id has one chip"


def _multiprocessor_faults(
    counts: Multiprocessors, chips: set[ChipName], cards: set[CardName]
) -> Iterator[str]:
    for chip in set(counts.chips) - chips:
        yield f"{chip} is under no architecture; add it to the `chips` of one"
    for card in set(counts.cards) - cards:
        yield f"{card} is under no chip; add it to the `cards` of one"
    for name, pair in (*counts.chips.items(), *counts.cards.items()):
        if len(pair) != 2 or pair[0] > pair[1]:
            yield f"{name} has {list(pair)}; give the fewest and the most, as in [5, 8]"


def _instance_entry(instance: Instance) -> dict[str, object]:
    card = f"NVIDIA {instance.card}"
    if instance.share:
        card += f"-{instance.share}"
    return {
        "card": card,
        "types": "|".join(instance.types).replace("SIZE", _AWS_SIZE),
        "alone": [name.lower() for name in instance.alone],
    }


def _chip_entries(gpus: Gpus, drivers: Mapping[int, DriverBranch]) -> dict[str, object]:
    last_drivers = {name: branch for branch, facts in drivers.items() for name in facts.last_for}
    entries: dict[str, object] = {}
    for architecture_name, architecture in gpus.architectures.items():
        last_driver = last_drivers.get(architecture_name, architecture.last_driver)
        dropped_by = None
        if last_driver:
            stated = drivers[last_driver].dropped_by if last_driver in drivers else None
            dropped_by = stated or architecture.dropped_by or last_driver + 1
        for chip_name, chip in architecture.chips.items():
            entries[chip_name] = {
                "capability": str(chip.capability),
                "architecture": architecture_name,
                "last_driver": last_driver,
                "dropped_by": dropped_by,
                "open_module_only": architecture.open_module_only,
                "ids": [str(ids) for ids in chip.ids],
                "cards": chip.cards,
            }
    return entries
