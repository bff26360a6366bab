"""What a dry run says of the packages. It builds none, and asks only the user's own index."""

import copy
import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import dependencies, locks, pylock, steps
from tfgpu_cli.setup.availability import Availability
from tfgpu_cli.setup.clients import ClientError, Clients, UnresolvedError
from tfgpu_cli.setup.conflicts import Conflict
from tfgpu_cli.setup.pins import Pins
from tfgpu_cli.setup.reading.listing import USER_INDEX
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.setup.sources import Query, Sources
from tfgpu_cli.setup.steps import Chosen


@dataclass(frozen=True)
class Preview:
    """`packages` has each name with its version, and `to_build` those that have no wheel."""

    packages: dict[str, str]
    to_build: list[str]
    # With empty caches, and apart from the `unmeasured` packages, whose sizes the index keeps back.
    download_bytes: int
    unmeasured: int


def of(chosen: Chosen, found: Availability, clients: Clients) -> Preview:
    """Resolves as far as a dry run may. A warning goes to the pins where that is not far enough."""
    plan = chosen.plan
    pins = found.pins
    locked = {entry["name"]: entry for entry in locks.wheels(plan, pins.python)}
    entries = _resolve(chosen, found, clients)

    packages = {name: entry.version for name, entry in entries.items() if entry.version}
    packages[pins.release.package] = pins.release.version
    packages |= locks.versions(locks.cuda_wheels(plan, chosen.one_card))
    sizes = {name: entry.size for name, entry in entries.items()}
    sizes[pins.release.package] = pins.release.size
    for name, version in packages.items():
        if name in locked and locked[name]["version"] == version:
            sizes[name] = locked[name]["size"]
    others = [*locks.conda_python(plan, pins.python), *locks.conda_cuda(plan), *locks.runtime(plan)]
    return Preview(
        packages=dict(sorted(packages.items())),
        to_build=sorted(name for name, entry in entries.items() if not entry.has_wheel),
        download_bytes=sum(sizes.values()) + sum(entry["size"] for entry in others),
        unmeasured=list(sizes.values()).count(0),
    )


def _resolve(chosen: Chosen, found: Availability, clients: Clients) -> dict[str, pylock.Entry]:
    if not found.index_answered:
        return {}
    project = replace(chosen.project, sources=[], urls=[], needing_trust=[])
    elsewhere = {name for name, source in found.pins.ties().items() if source != USER_INDEX}
    elsewhere |= {pin.name for pin in found.pins.requirements if pin.requirement.url}
    # It shares its lists of changes and warnings with the original.
    pins = copy.copy(found.pins)
    pins.requirements = [pin for pin in pins.requirements if pin.name not in elsewhere]
    if elsewhere or chosen.project.urls:
        pins.warnings.append("A dry run leaves out the packages from the project's own addresses.")

    sources = _UnbuiltSources(project, clients, pins, elsewhere)
    resolver = steps.resolver(chosen, replace(found, pins=pins), sources)
    try:
        resolution = resolver.resolve(Path(sys.executable))
    except TfgpuError as error:
        has_unasked_index = chosen.project.sources or chosen.project.needing_trust
        if not (has_unasked_index or isinstance(error, ClientError)):
            raise
        pins.warnings.append("Your own index did not settle the packages, so few are listed.")
        return {}
    return {name: package.entry for name, package in resolution.packages.items()}


class _UnbuiltSources(Sources):
    """Resolves with no build. A package that has no wheel is taken to need nothing."""

    def __init__(
        self, project: Project, clients: Clients, pins: Pins, left_out: Collection[str]
    ) -> None:
        super().__init__(project, clients)
        self._pins = pins
        self._left_out = left_out
        self._unbuilt: dict[str, pylock.Entry] = {}

    def resolve(self, query: Query) -> dict[str, pylock.Entry]:
        self._unbuilt = {}
        query = replace(query, options=[*query.options, f"--python-version={self._pins.python}.99"])
        direct = {dependencies.name_of(Requirement(line)) for line in query.requirements}
        needed = set(map(dependencies.name_of, self._pins.needs))
        self._note_unbuilt(self._best(query, direct | needed))
        while True:
            try:
                entries = self._with_wheels_alone(query)
            except UnresolvedError as error:
                if self._note_blamed(error, query):
                    continue
                raise
            # uv may have gone back to versions that have wheels, which a real run would not.
            best = self._best(query, entries.keys())
            if self._note_unbuilt(best):
                continue
            held_back = [
                name for name in direct & best.keys() if best[name].version != entries[name].version
            ]
            if not any(self._needs_unbuilt(name, best[name], query) for name in held_back):
                return entries | self._unbuilt

    def _with_wheels_alone(self, query: Query) -> dict[str, pylock.Entry]:
        excluded = [*query.excluded, *self._left_out, *self._unbuilt]
        options = [*query.options, "--no-build"]
        return super().resolve(replace(query, options=options, excluded=excluded))

    def _needs_unbuilt(self, name: str, entry: pylock.Entry, query: Query) -> bool:
        """Returns whether this version needs a package with no wheel that was not yet known."""
        try:
            self._with_wheels_alone(replace(query, requirements=[f"{name}=={entry.version}"]))
        except UnresolvedError as error:
            return self._note_blamed(error, query)
        return False

    def _note_blamed(self, error: UnresolvedError, query: Query) -> bool:
        return self._note_unbuilt(self._best(query, Conflict(str(error)).without_wheels()))

    def _note_unbuilt(self, entries: dict[str, pylock.Entry]) -> bool:
        """Keeps those that have only their source, and returns whether any of them is new."""
        known = len(self._unbuilt)
        for name, entry in entries.items():
            if not (entry.has_wheel or entry.url):
                self._unbuilt[name] = entry
        return len(self._unbuilt) > known

    def _best(self, query: Query, names: Collection[str]) -> dict[str, pylock.Entry]:
        """Returns the version that each package would get by itself, with a wheel or without."""
        asked = [*map(Requirement, query.requirements), *self._pins.needs]
        ranges = [f"{requirement.name}{requirement.specifier}" for requirement in asked]
        alone = replace(
            query,
            requirements=sorted(names),
            options=[*query.options, "--no-deps"],
            constraints=[*query.constraints, *ranges],
        )
        try:
            return super().resolve(alone)
        except UnresolvedError:  # The whole question says more about it.
            return {}
