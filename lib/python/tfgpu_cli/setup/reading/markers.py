"""The Pythons on which a marker holds, on x86_64 Linux."""

import dataclasses
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable

from packaging.markers import Marker
from packaging.requirements import Requirement

from tfgpu_cli.setup.reading.listing import ProjectRequirement, applies, machine

Pythons = frozenset[str]

# The Python is chosen later, so a project is read for all that there may be.
IN_ORDER = [f"3.{minor}" for minor in range(30)]
ALL = frozenset(IN_ORDER)
NONE: Pythons = frozenset()
_FULL_VERSION = re.compile(r"(\d\.\d{1,2})\.(\d{1,3})\b")


@functools.cache
def pythons_of(marker: Marker | None, extra: str = "") -> Pythons:
    """Returns the Pythons on which a marker holds."""
    return where(marker, lambda python: applies(marker, python, extra))


def where(marker: Marker | None, holds: Callable[[str], bool]) -> Pythons:
    """Returns the Pythons for which `holds`. It is asked only where the marker may change."""
    # A bare 3 is 3.0.
    named = {IN_ORDER[0], *re.findall(r"\d\.\d+", str(marker))}
    found = set()
    answer = False
    for before, python in itertools.pairwise(["", *IN_ORDER]):
        if python in named or before in named:
            answer = holds(python)
        if answer:
            found.add(python)
    return frozenset(found)


def for_pythons(pythons: Pythons) -> Marker | None:
    """Returns the marker that holds on these Pythons and no others."""
    if pythons == ALL:
        return None
    spans = []
    for is_included, run in itertools.groupby(IN_ORDER, pythons.__contains__):
        if is_included:
            span = list(run)
            spans.append(f'python_version >= "{span[0]}" and python_version <= "{span[-1]}"')
    return Marker(" or ".join(spans))


def widen_to_series(entries: list[ProjectRequirement]) -> list[ProjectRequirement]:
    """Lets a line for some patches of a Python hold on all, unless another line has its package.

    A project cannot choose the patch that setup installs. Without this, an export for
    `python_full_version == "3.8.10"` would install nothing.
    """
    covered: dict[str, Pythons] = defaultdict(frozenset)
    for entry in entries:
        if not entry.constraint:
            covered[entry.name] |= pythons_of(entry.requirement.marker)
    widened = []
    for entry in entries:
        marker = entry.requirement.marker
        if marker and (missed := _with_early_patches(marker) - covered[entry.name]):
            requirement = Requirement(str(entry))
            requirement.marker = for_pythons(missed | pythons_of(marker))
            entry = dataclasses.replace(entry, requirement=requirement)
            if not entry.constraint:
                covered[entry.name] |= missed
        widened.append(entry)
    return widened


@functools.cache
def _with_early_patches(marker: Marker) -> Pythons:
    """Returns the Pythons with a patch on which the marker holds, of those that it names."""
    found = set()
    for python, patch in _FULL_VERSION.findall(str(marker)):
        for number in (0, int(patch), int(patch) + 1):
            if python in ALL and marker.evaluate(machine(python, number)):
                found.add(python)
    return frozenset(found)
