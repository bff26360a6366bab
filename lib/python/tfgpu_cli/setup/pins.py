"""The project's requirements beside one release of TensorFlow: which hold, and which have to give way."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli import data
from tfgpu_cli.releases import Release
from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading.listing import Change, Wanted, applies


class Bound(NamedTuple):
    """Something that a package needs and does not declare."""

    requirement: Requirement
    because: str


class Pins:
    """`wanted` is what is asked for besides TensorFlow and CUDA, and `changes` how that differs from the project's.

    `stack_bounds` are the stack's own, such as a ceiling on protobuf. `moved` says that the release is not of a
    series that the project asked for.
    """

    def __init__(
        self,
        wanted: Iterable[Wanted],
        release: Release,
        python: str,
        stack_bounds: Iterable[str],
        moved: bool,
    ) -> None:
        self.release, self.python = release, python
        self.wanted: list[Wanted] = []
        self.changes: list[Change] = []
        self.warnings: list[str] = []
        self.needs = [
            each for each in map(Requirement, release.requires) if applies(each.marker, python)
        ]
        because = f"TensorFlow {release.version} is known to break with others"
        self._bounds = [
            Bound(Requirement(each), because) for each in (*stack_bounds, *release.bounds)
        ]
        self.conflicts = 0
        wanted = [each for each in wanted if each.applies_on(python) and not each.is_tensorflow]
        known = [*self._bounds, *known_bounds(release, {each.name for each in wanted})]
        for each in wanted:
            self._add(each, known, moved)

    def constraints(self) -> list[str]:
        return self.unopposed(self._bounds)

    def unopposed(self, bounds: Iterable[Bound]) -> list[str]:
        """A bound gives way to the project's own pin."""
        return [
            str(bound.requirement)
            for bound in bounds
            if not any(_excludes(bound.requirement, each) for each in self.wanted)
        ]

    def loosen(self, pin: Wanted, why: str) -> None:
        """Any version will do from now on."""
        bare = Requirement(str(pin))
        bare.specifier = SpecifierSet()
        self.wanted[self.wanted.index(pin)] = dataclasses.replace(pin, requirement=bare, hashes=())
        self.changes.append(Change(str(pin), pin.place, why, str(bare)))

    def drop(self, pin: Wanted, why: str) -> None:
        self.wanted.remove(pin)
        earlier = [
            each for each in self.changes if (each.place, each.instead) == (pin.place, str(pin))
        ]
        self.changes = [each for each in self.changes if each not in earlier]
        self.changes.append(Change(earlier[0].requirement if earlier else str(pin), pin.place, why))

    def _add(self, pin: Wanted, known: list[Bound], moved: bool) -> None:
        self.wanted.append(pin)
        tensorflow = f"TensorFlow {self.release.version}"
        replacement = data.load("bounds")["replaced"].get(pin.name)
        if names.is_cuda(pin.name):
            self.drop(pin, "setup installs the CUDA that fits this TensorFlow and the card")
        elif names.is_for_another_system(pin.name):
            self.drop(pin, "it belongs to the system that the list was made on")
        elif any(need.name == replacement for need in self.needs):
            self.drop(pin, f"{tensorflow} brings the same module, in {replacement}")
        elif need := next((each for each in self.needs if _excludes(each, pin)), None):
            self.conflicts += 1
            self.loosen(pin, f"{tensorflow} needs {need.name}{need.specifier}")
        elif bound := next((each for each in known if _excludes(each.requirement, pin)), None):
            self.conflicts += 1
            if moved:
                self.loosen(pin, f"{bound.requirement} is needed, since {bound.because}")
            else:
                self.warnings.append(
                    f"{pin.place}: {pin} was followed, but {bound.requirement} is advised: {bound.because}."
                )
        elif moved and is_companion(pin.name) and pin.requirement.specifier:
            self.loosen(pin, "each of its releases is made for one series of TensorFlow")


def is_companion(name: str) -> bool:
    """Whether each of its releases is made for one series of TensorFlow."""
    return name in data.load("bounds")["companions"]


def known_bounds(release: Release, present: set[str]) -> Iterator[Bound]:
    """What the packages that are `present` need beside this release."""
    for entry in data.load("bounds")["bounds"]:
        if entry["package"] in present and release.version in SpecifierSet(
            entry["tensorflow"] or ""
        ):
            yield Bound(
                Requirement(entry["needs"].replace("SERIES", release.series)), entry["because"]
            )


def _excludes(need: Requirement, pin: Wanted) -> bool:
    return (
        canonicalize_name(need.name) == pin.name
        and (need.specifier & pin.requirement.specifier).is_unsatisfiable()
    )
