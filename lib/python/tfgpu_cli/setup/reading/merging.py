"""Joins lists of requirements, so that a later one never contradicts an earlier one."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable

from packaging.requirements import Requirement

from tfgpu_cli.setup.reading import limits, markers
from tfgpu_cli.setup.reading.listing import Change, ProjectRequirement, quoted


class Merged:
    """`overruled` are the requirements that gave way to an earlier one."""

    def __init__(self, budget: limits.Budget, entries: Iterable[ProjectRequirement] = ()) -> None:
        self.requirements: list[ProjectRequirement] = []
        self.overruled: list[Change] = []
        self._budget = budget
        self._by_package: dict[str, list[ProjectRequirement]] = defaultdict(list)
        self._seen: set[ProjectRequirement] = set()
        self.add(entries)

    def add(self, entries: Iterable[ProjectRequirement]) -> None:
        """Adds requirements as they are."""
        for entry in entries:
            if entry not in self._seen:
                self._seen.add(entry)
                self.requirements.append(entry)
                self._by_package[_package(entry)].append(entry)

    def add_other_list(
        self, entries: Iterable[ProjectRequirement], as_additions: bool = False
    ) -> None:
        """Like `add_beside`, but onnxruntime also gives way to onnxruntime-gpu, and the like."""
        kept = []
        for entry in entries:
            builds = [own for own in self._beside(entry, any_build=True) if not own.constraint]
            if builds and not (entry.constraint or entry.from_lock or self.asks_for(entry)):
                self._overrule(entry, builds[0])
            else:
                kept.append(entry)
        self.add_beside(kept, as_additions)

    def add_beside(self, entries: Iterable[ProjectRequirement], as_additions: bool = False) -> None:
        """Adds the requirements that say something new, and contradict none that is here."""
        accepted = []
        for entry in self.news(entries):
            rival = next((own for own in self._beside(entry) if _contradicts(own, entry)), None)
            if rival:
                self._overrule(entry, rival)
                if entry.constraint or self.asks_for(entry):
                    continue
                entry = _without_version(entry)
            if as_additions:
                entry = dataclasses.replace(entry, is_addition=True)
            accepted.append(entry)
        self.add(accepted)

    def news(self, entries: Iterable[ProjectRequirement]) -> list[ProjectRequirement]:
        """Returns the requirements that do not follow from those that are here."""
        return [
            entry
            for entry in entries
            if entry not in self._seen
            and not any(_implies(own, entry) for own in self._beside(entry))
        ]

    def asks_for(self, entry: ProjectRequirement) -> bool:
        """Returns whether some version of a requirement's package is asked for."""
        return any(not own.constraint for own in self._beside(entry))

    def _beside(
        self, entry: ProjectRequirement, any_build: bool = False
    ) -> list[ProjectRequirement]:
        """Returns what is here for the same package, on some of the same Pythons."""
        same = self._by_package[_package(entry)]
        self._budget.spend(limits.STEPS, entry.location, len(same))
        if not (any_build or entry.is_tensorflow):
            same = [own for own in same if own.name == entry.name]
        return [own for own in same if _pythons(own) & _pythons(entry)]

    def _overrule(self, entry: ProjectRequirement, rival: ProjectRequirement) -> None:
        why = f"{rival.location} asks for {quoted(str(rival))}"
        self.overruled.append(Change(quoted(str(entry)), entry.location, why))


def _package(entry: ProjectRequirement) -> str:
    """Returns one name for the builds of a package that install the same module."""
    if entry.is_tensorflow:
        return "tensorflow"
    return re.sub(r"-(gpu|cpu|headless)$", "", entry.name)


def _pythons(entry: ProjectRequirement) -> markers.Pythons:
    return markers.pythons_of(entry.requirement.marker)


def _contradicts(own: ProjectRequirement, entry: ProjectRequirement) -> bool:
    ours = own.requirement
    theirs = entry.requirement
    if theirs.url and not entry.constraint and (ours.url or ours.specifier):
        return ours.url != theirs.url
    return (ours.specifier & theirs.specifier).is_unsatisfiable()


def _implies(own: ProjectRequirement, entry: ProjectRequirement) -> bool:
    ours = own.requirement
    theirs = entry.requirement
    if own.constraint or not _pythons(entry) <= _pythons(own):
        return False
    if entry.source not in (None, own.source) or theirs.url not in (None, ours.url):
        return False
    if not (theirs.extras <= ours.extras or entry.is_tensorflow):
        return False
    if not theirs.specifier or ours.url or theirs.specifier == ours.specifier:
        return True
    return own.is_exact and not _contradicts(own, entry)


def _without_version(entry: ProjectRequirement) -> ProjectRequirement:
    bare = Requirement(entry.name)
    bare.extras = entry.requirement.extras
    bare.url = entry.requirement.url
    bare.marker = entry.requirement.marker
    return dataclasses.replace(entry, requirement=bare, hashes=())
