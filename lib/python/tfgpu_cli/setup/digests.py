"""Digests that tell whether building an environment again would give another result."""

import dataclasses
import hashlib
from pathlib import Path

from tfgpu_cli import data
from tfgpu_cli.setup import locks
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.resolution import Resolution
from tfgpu_cli.setup.steps import Chosen


def of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def of_stack(chosen: Chosen, python: str, venv: Path) -> str:
    """Returns a digest of Python, CUDA, any runtime or adaptation, and the path they are for."""
    plan = chosen.plan
    entries = [*locks.conda_python(plan, python), *locks.conda_cuda(plan), *locks.runtime(plan)]
    entries += locks.cuda_wheels(plan, chosen.one_card)
    checksums = sorted(entry["sha256"] for entry in entries)
    adapted = plan.adapted and locks.read(plan.stack.id)["adapted"]
    return of(python, checksums, adapted, venv)


def of_packages(chosen: Chosen, resolution: Resolution) -> str:
    """Returns a digest of the resolved packages and the project's own."""
    return of(resolution.fingerprint(), [package.folder for package in chosen.project.packages])


def of_inputs(chosen: Chosen) -> tuple[str, list[str]]:
    """Returns a digest of all that decides the packages, and the project's lines in order.

    Where a requirement stands in its file is not part of the digest.
    """
    locations: list[str] = []

    def without_locations(value: object) -> object:
        if isinstance(value, Location):
            locations.append(str(value))
            return None
        if dataclasses.is_dataclass(value):
            value = [getattr(value, field.name) for field in dataclasses.fields(value)]
        elif isinstance(value, dict):
            value = list(value.items())
        elif isinstance(value, set | frozenset):
            value = sorted(value, key=repr)
        if isinstance(value, list | tuple):
            return [without_locations(item) for item in value]
        return value

    candidates = [
        (pins.python, pins.release, pins.requirements, pins.constraints(), pins.keras_2)
        for pins in chosen.selection.candidates
    ]
    asked = without_locations([chosen.project, candidates, chosen.rules])
    locked = locks.read(chosen.plan.stack.id)["pip"]
    return of(asked, locked, data.load("bounds")), locations
