"""The project's requirements beside one release of TensorFlow, and which of them are relaxed."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli import data
from tfgpu_cli.releases import Release
from tfgpu_cli.setup import names
from tfgpu_cli.setup.imported import Imported
from tfgpu_cli.setup.keras_2 import PACKAGE as KERAS_2_PACKAGE
from tfgpu_cli.setup.reading.listing import USER_INDEX, Change, ProjectRequirement, Source, applies

_RESERVED = "TensorFlow and what it needs come only from your own index, and not from {}"


class Bound(NamedTuple):
    """Something that a package needs and does not declare."""

    requirement: Requirement
    because: str


class Pins:
    """The project's requirements on one Python, beside one release.

    `stack_bounds` are the stack's own, such as an upper bound on protobuf. `moved` says that the
    release is not of a series that the project asked for, and `keras_2` that Keras 2 is kept.
    """

    def __init__(
        self,
        requirements: Iterable[ProjectRequirement],
        release: Release,
        python: str,
        stack_bounds: Iterable[str],
        moved: bool,
        keras_2: bool = False,
    ) -> None:
        self.keras_2 = keras_2
        self.release = release
        self.python = python
        # What is asked for besides TensorFlow and CUDA, and how that differs from the project's.
        self.requirements: list[ProjectRequirement] = []
        self.changes: list[Change] = []
        self.warnings: list[str] = []
        # How many of the project's pins contradict this release, and of its code's bounds.
        self.conflicts = 0
        self.code_conflicts = 0
        declared = map(Requirement, release.requires)
        self.needs = [need for need in declared if applies(need.marker, python)]
        because = f"TensorFlow {release.version} is known to break with others"
        self._bounds = [
            Bound(Requirement(text), because) for text in (*stack_bounds, *release.bounds)
        ]

        applying = [pin for pin in requirements if pin.applies_on(python)]
        self.on_tensorflow = [pin for pin in applying if pin.is_tensorflow]
        for pin in self.on_tensorflow:
            self._note_if_tied(pin)
        others = [pin for pin in applying if not pin.is_tensorflow]
        bounds = [*self._bounds, *known_bounds(release, {pin.name for pin in others})]
        for pin in others:
            self._add(pin, bounds, moved)

    @property
    def tensorflow(self) -> str:
        """The requirement for this very release."""
        return f"{self.release.package}=={self.release.version}"

    def stack_requirements(self) -> list[str]:
        """Returns what the environment has whatever the project lists: TensorFlow, pip, Keras 2."""
        # uv takes a pre-release only where it is named.
        previews = [
            f"{need.name}{need.specifier}" for need in self.needs if ".dev" in str(need.specifier)
        ]
        requirements = [self.tensorflow, "pip", *previews]
        if self.keras_2:
            requirements.append(f"{KERAS_2_PACKAGE}=={self.release.series}.*")
        return requirements

    def constraints(self) -> list[str]:
        """Returns the stack's bounds, less those that the project's own pins contradict."""
        return self.unopposed(self._bounds)

    def unopposed(self, bounds: Iterable[Bound]) -> list[str]:
        """Returns the bounds that none of the project's own pins contradicts."""
        return [
            str(bound.requirement)
            for bound in bounds
            if not any(_excludes(bound.requirement, pin) for pin in self.requirements)
        ]

    def ties(self) -> dict[str, Source]:
        """Returns the index that the project ties each package to."""
        return {pin.name: pin.source for pin in self.requirements if pin.source}

    def reserve(self, reserved: Collection[str]) -> None:
        """Takes these packages from the user's own index, whatever source the project gives."""
        for position, pin in enumerate(self.requirements):
            if pin.name in reserved and self._note_if_tied(pin):
                plain = Requirement(str(pin))
                plain.url = None
                self.requirements[position] = dataclasses.replace(
                    pin, requirement=plain, source=None, hashes=()
                )

    def relax(self, pin: ProjectRequirement, why: str) -> None:
        """Lets any version of the package do."""
        self.requirements[self.requirements.index(pin)] = self._relaxed(pin, why)

    def drop(self, pin: ProjectRequirement, why: str) -> None:
        """Leaves the package out. If it had been relaxed, one change tells of both."""
        self.requirements.remove(pin)
        as_written = str(pin)
        for change in self.changes:
            if change.instead == as_written and change.location == pin.location:
                self.changes.remove(change)
                as_written = change.requirement
                break
        self.changes.append(Change(as_written, pin.location, why))

    def _note_if_tied(self, pin: ProjectRequirement) -> bool:
        """Lists the pin's source as not followed, and returns whether it has one."""
        source_url = pin.requirement.url
        if pin.source and pin.source != USER_INDEX:
            source_url = pin.source.url
        if source_url:
            self.changes.append(Change(str(pin), pin.location, _RESERVED.format(source_url)))
        return bool(source_url)

    def _relaxed(self, pin: ProjectRequirement, why: str) -> ProjectRequirement:
        bare = Requirement(str(pin))
        bare.specifier = SpecifierSet()
        self.changes.append(Change(str(pin), pin.location, why, str(bare)))
        return dataclasses.replace(pin, requirement=bare, hashes=())

    def _add(self, pin: ProjectRequirement, bounds: list[Bound], moved: bool) -> None:
        is_imported = isinstance(pin, Imported)
        if why := self._why_left_out(pin):
            if not is_imported:
                self.changes.append(Change(str(pin), pin.location, why))
            return
        need = next((need for need in self.needs if _excludes(need, pin)), None)
        bound = next((bound for bound in bounds if _excludes(bound.requirement, pin)), None)
        if (need or bound) and is_imported:
            self.code_conflicts += 1
        elif need or bound:
            self.conflicts += 1

        if need:
            why = f"TensorFlow {self.release.version} needs {need.name}{need.specifier}"
            pin = self._relaxed(pin, why)
        elif bound and (moved or is_imported):
            pin = self._relaxed(pin, f"{bound.requirement} is needed, since {bound.because}")
        elif bound:
            self.warnings.append(
                f"{pin.location}: {pin} was followed, but {bound.requirement} is advised: "
                f"{bound.because}."
            )
        elif moved and is_companion(pin.name) and pin.requirement.specifier:
            pin = self._relaxed(pin, "each of its releases is made for one series of TensorFlow")
        self.requirements.append(pin)

    def _why_left_out(self, pin: ProjectRequirement) -> str | None:
        if names.is_cuda(pin.name):
            return "setup installs the CUDA that fits this TensorFlow and the card"
        if names.is_for_another_system(pin.name):
            return "it belongs to the system that the list was made on"
        replacement = data.load("bounds")["replaced"].get(pin.name)
        if replacement and any(need.name == replacement for need in self.needs):
            return f"TensorFlow {self.release.version} brings the same module, in {replacement}"
        return None


def is_companion(name: str) -> bool:
    """Returns whether each release of the package is made for one series of TensorFlow."""
    return name in data.load("bounds")["companions"]


def known_bounds(release: Release, present: set[str]) -> Iterator[Bound]:
    """Yields what the packages that are `present` need beside this release."""
    for entry in data.load("bounds")["bounds"]:
        releases = SpecifierSet(entry["tensorflow"] or "")
        if entry["package"] in present and release.version in releases:
            needs = entry["needs"].replace("SERIES", release.series)
            yield Bound(Requirement(needs), entry["because"])


def _excludes(need: Requirement, pin: ProjectRequirement) -> bool:
    if canonicalize_name(need.name) != pin.name:
        return False
    return (need.specifier & pin.requirement.specifier).is_unsatisfiable()
