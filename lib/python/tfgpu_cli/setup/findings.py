"""What asking the index has settled. It is stored, so that a run with nothing to do asks no one."""

import dataclasses
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from tfgpu_cli.setup import dependencies, keras_2
from tfgpu_cli.setup.availability import Availability
from tfgpu_cli.setup.imported import Imported
from tfgpu_cli.setup.reading.listing import Change


@dataclass(frozen=True)
class Findings:
    """The first five fields go into the JSON's keys of the same names."""

    python: str
    as_of: str | None
    notes: list[str]
    changes: list[dict[str, Any]]
    warnings: list[str]
    # What TensorFlow needs and does not declare.
    constraints: list[str]
    # The project's own pins and ranges, less those that were relaxed.
    bounds: list[str]
    # Whether Keras 2 is kept beside a TensorFlow that has Keras 3.
    keras_2: bool = False
    # Whether the stack's packages for several cards were left out.
    one_card: bool = False

    def with_locations(self, moved: Mapping[str, str]) -> "Findings":
        """Returns the same for a project whose lines have moved, as when a comment is added."""

        def update(match: re.Match[str]) -> str:
            return moved.get(match[0], match[0])

        if not moved:
            return self
        locations = "|".join(map(re.escape, sorted(moved, key=len, reverse=True)))
        text = json.dumps(dataclasses.asdict(self), ensure_ascii=False)
        text = re.sub(rf"(?<![\w./-])(?:{locations})(?!:?\d)", update, text)
        return Findings(**json.loads(text))


def of(found: Availability, versions: Mapping[str, str], one_card: bool) -> Findings:
    """`versions` are those that were or would be installed."""
    pins = found.pins
    dates = found.dates
    as_of = None
    notes = []
    if dates.as_of:
        as_of = str(dates.as_of)
        notes.append(f"Unpinned packages are as of {dates.as_of}, {dates.why}.")
    if dates.own:
        own_dates = [f"{name} ({day or 'today'})" for name, day in dates.own.items()]
        notes.append(f"These have a date of their own: {', '.join(own_dates)}.")
    needed = set(map(dependencies.name_of, pins.needs))
    imported = [line for line in pins.requirements if isinstance(line, Imported)]
    added = [line for line in imported if line.requirement.specifier or line.name not in needed]
    if added:
        listed = ", ".join(f"{line} ({line.location})" for line in added)
        notes.append(f"Added for the project's code: {listed}.")
    if one_card:
        notes.append("This machine has one card, so NCCL is left out. With --cc it is installed.")
    if pins.keras_2:
        notes.append(keras_2.NOTE)
    settled = [_settled(change, versions) for change in pins.changes]
    return Findings(
        python=pins.python,
        as_of=as_of,
        notes=notes,
        changes=[to_json(change) for change in settled if change],
        warnings=list(pins.warnings),
        constraints=pins.constraints(),
        bounds=[f"{line.name}{line.requirement.specifier}" for line in pins.requirements],
        keras_2=pins.keras_2,
        one_card=one_card,
    )


def to_json(change: Change) -> dict[str, Any]:
    return {
        "requirement": change.requirement,
        "source": str(change.location),
        "why": change.why,
        "instead": change.instead,
    }


def _settled(change: Change, versions: Mapping[str, str]) -> Change | None:
    """Adds the version that a relaxed pin came to. Returns None if that meets the pin after all."""
    try:
        pin = Requirement(change.requirement)
    except InvalidRequirement:
        return change
    version = versions.get(dependencies.name_of(pin))
    if not (change.instead and version):
        return change
    if version in pin.specifier:
        return None
    return dataclasses.replace(change, instead=f"{pin.name}=={version}")
