"""Chooses, of all the places that mention a name, the one to tell the user of."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

from tfgpu_cli.setup.code import facts
from tfgpu_cli.setup.code.centre import Centre
from tfgpu_cli.setup.code.facts import Mention
from tfgpu_cli.setup.code.model import CellLocation, Use
from tfgpu_cli.setup.code.roles import Role
from tfgpu_cli.setup.reading.files import Location

# Each file's mentions, by the file's name.
Mentions = Mapping[str, list[Mention]]


class _Place(NamedTuple):
    """The least of these is the most telling."""

    is_optional: bool
    is_outside_centre: bool
    is_side: bool
    condition: int
    depth: int
    file: str
    cell: int
    line: int


class Uses:
    """Each method returns one use of each name, the most telling first."""

    def __init__(self, role_of: Mapping[str, Role], centre: Centre) -> None:
        self._role_of = role_of
        self._centre = centre

    def of_files(self, mentions: Mentions) -> list[Use]:
        uses, _ = self._choose(mentions, can_be_deferred=True)
        return _central_first(uses)

    def of_names(self, mentions: Mentions) -> list[Use]:
        """A name is needed in a module that is imported late, as it is in a function."""
        uses, _ = self._choose(mentions, can_be_deferred=False)
        return _central_first(uses)

    def of_imports(self, mentions: Mentions) -> list[Use]:
        """Where programs need a package for different things, its commonest path is central."""
        uses, needed_in = self._choose(mentions, can_be_deferred=True)
        by_package: dict[str, list[Use]] = {}
        for use in uses:
            if use.is_main and not use.is_optional:
                by_package.setdefault(use.name.partition(".")[0], []).append(use)
        promoted = set()
        for paths in by_package.values():
            files = (file for use in paths for file in needed_in[use.name])
            if not any(use.is_central for use in paths) and self._centre.most_programs_need(files):
                promoted.add(max(paths, key=lambda use: use.files).name)
        for index, use in enumerate(uses):
            if use.name in promoted:
                uses[index] = dataclasses.replace(use, is_central=True)
        return _central_first(uses)

    def _choose(
        self, mentions: Mentions, can_be_deferred: bool
    ) -> tuple[list[Use], dict[str, list[str]]]:
        """Returns the uses, and for each name the files that use it unconditionally."""
        best: dict[str, tuple[bool, bool, bool, int, int, str, int, int]] = {}
        needed_in: dict[str, list[str]] = {}
        for file, of_file in mentions.items():
            role = self._role_of[file]
            of_role = role.condition
            if of_role == facts.DEFERRED and not can_be_deferred:
                of_role = facts.REQUIRED
            is_outside = not self._centre.has(file)
            is_side = not role.is_main
            depth = file.count("/")
            for name, own_condition, line, cell in of_file:
                condition = max(own_condition, of_role)
                is_optional = condition != facts.REQUIRED
                # A plain tuple, since this runs for every mention and a _Place is slower to make.
                place = (is_optional, is_outside, is_side, condition, depth, file, cell, line)
                if name not in best or place < best[name]:
                    best[name] = place
                if not is_optional:
                    needed_in.setdefault(name, []).append(file)
        names = sorted(best, key=lambda name: (best[name], name))
        uses = [self._use(name, _Place(*best[name]), needed_in.get(name, [])) for name in names]
        return uses, needed_in

    def _use(self, name: str, place: _Place, needed_in: list[str]) -> Use:
        location = Location(place.file, place.line)
        if place.cell:
            location = CellLocation(place.file, place.line, place.cell)
        is_needed = not place.is_outside_centre or self._centre.most_programs_need(needed_in)
        return Use(
            name,
            location,
            is_optional=place.is_optional,
            is_main=not place.is_side,
            is_deferred=place.condition == facts.DEFERRED,
            files=len(needed_in),
            is_central=is_needed and not place.is_optional,
        )


def _central_first(uses: list[Use]) -> list[Use]:
    return sorted(uses, key=lambda use: not use.is_central)
