"""Adds the versions of a project's lock to the ranges beside it.

A lock gives versions and commits, and nothing else. Where a package comes from is for the ranges
to say, under the usual rules, since nobody reviews a lock's thousands of URLs.
"""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading import markers
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Listing, ProjectRequirement
from tfgpu_cli.setup.reading.lock_formats import Edge, Lock, Locked

# Pipenv and older versions of Poetry leave these out.
_NEVER_LOCKED = ("pip", "setuptools", "wheel")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_GIT_URL = re.compile(r"(?P<repository>git\+\w+://[^/]*/[^@#]*)(@[^#]*)?(?P<fragment>#.*)?")


def apply(lock: Lock, listing: Listing) -> None:
    """Pins what each of a listing's groups needs. A lock that is of use becomes its `lock`."""
    if not any(package.version and not package.is_local for package in lock.packages):
        return
    graph = _Graph(lock)
    declared = [entry for entry in listing.all_requirements() if _is_asked(entry)]
    # Most of a lock is there for TensorFlow's sake.
    for entry in declared:
        if entry.is_tensorflow and graph.named(entry.name) and not graph.meeting(entry):
            why = f"it is stale: {entry.location} asks for {entry}"
            listing.skip("the whole lock", graph.named(entry.name)[0].location, why)
            return

    _Pinning(graph, listing, declared).run()
    if lock.python and not listing.pythons:
        listing.add_python(lock.python, Location(lock.name))
    listing.lock = lock.name


def _is_asked(entry: ProjectRequirement) -> bool:
    return not entry.constraint and bool(markers.pythons_of(entry.requirement.marker))


class _Graph:
    def __init__(self, lock: Lock) -> None:
        self.lock = lock
        self._by_name: dict[str, list[Locked]] = defaultdict(list)
        for package in sorted(lock.packages, key=_version, reverse=True):
            self._by_name[package.name].append(package)

    def named(self, name: str) -> list[Locked]:
        """Returns the versions that are locked for a name, the newest first."""
        if name not in self._by_name and name in names.TENSORFLOWS:
            name = next((other for other in names.TENSORFLOWS if other in self._by_name), name)
        return self._by_name.get(name, [])

    def meeting(self, entry: ProjectRequirement) -> list[Locked]:
        return self.at_end_of(Edge(entry.name, versions=entry.requirement.specifier))

    def at_end_of(self, edge: Edge) -> list[Locked]:
        return [
            package
            for package in self.named(edge.name)
            if not package.version or edge.versions.contains(package.version, prereleases=True)
        ]

    def usual_index(self) -> str | None:
        """Returns the index that stands for the public one: TensorFlow's, or the commonest."""
        packages = [
            package for package in self.lock.packages if not (package.is_local or package.is_direct)
        ]
        tensorflows = [package for package in packages if package.name in names.TENSORFLOWS]
        counts = Counter(package.index for package in tensorflows or packages)
        return max(counts, key=counts.__getitem__, default=None)


@dataclasses.dataclass
class _Reached:
    """On which Pythons each name has its version, and each package's extra has been walked."""

    names: dict[str, markers.Pythons]
    parts: dict[tuple[Locked, str | None], markers.Pythons]


class _Pinning:
    def __init__(self, graph: _Graph, listing: Listing, declared: list[ProjectRequirement]) -> None:
        self._graph = graph
        self._listing = listing
        self._declared = declared
        # A name whose version the ranges have moved on from.
        self._stale: set[str] = set()
        known = [graph.usual_index(), *(source.url for source in listing.sources)]
        self._indexes = {str(url).rstrip("/") for url in known}

    def run(self) -> None:
        listed = self._graph.lock.listed
        main = _Reached({}, {})
        self._pin_group(None, [*listed[None], *self._unneeded()], main)
        stale_in_main = self._stale
        for group in dict.fromkeys([*self._listing.groups, *listed]):
            if group:
                self._stale = set(stale_in_main)
                self._pin_group(group, listed[group], _Reached(dict(main.names), dict(main.parts)))

    def _unneeded(self) -> list[Edge]:
        """Returns what nothing needs, if the lock or the ranges are silent on what needs what."""
        lock = self._graph.lock
        if any(lock.listed.values()):
            return []
        needed = {
            edge.name
            for package in lock.packages
            for edges in package.needs.values()
            for edge in edges
        }
        is_silent = not needed or not self._declared
        needed |= {
            found.name for entry in self._declared for found in self._graph.named(entry.name)
        }
        unneeded = [package for package in lock.packages if package.name not in needed]
        if is_silent:
            return [Edge(package.name) for package in unneeded]
        for package in unneeded:
            if not package.is_local:
                why = "the lock is stale: nothing asks for it"
                self._listing.skip(_text(package), package.location, why)
        return []

    def _pin_group(self, group: str | None, listed: list[Edge], reached: _Reached) -> None:
        entries = self._listing.group(group)
        # The ranges come first, since they choose among several locked versions.
        roots = [self._root(group, entry) for entry in entries if _is_asked(entry)]
        found = self._walk([*filter(None, roots), *listed], reached)

        # uv keeps a package's URL in a table of its own, which is read as constraints.
        by_url = {entry.name for entry in self._listing.all_requirements() if entry.requirement.url}
        entries[:] = [self._at_commit(entry) for entry in entries]
        for package, pythons in found.items():
            if package.is_local or package.name in by_url:
                continue
            if why := self._why_not_pinned(package):
                self._listing.skip_in(group, _text(package), package.location, why)
            elif not _is_pinned_by(entries, package, pythons):
                requirement = Requirement(_text(package))
                requirement.marker = markers.for_pythons(pythons)
                entries.append(ProjectRequirement(requirement, package.location, from_lock=True))

    def _root(self, group: str | None, entry: ProjectRequirement) -> Edge | None:
        """Returns the edge for one of the ranges, or lists why the lock has nothing for it."""
        requirement = entry.requirement
        if self._graph.meeting(entry):
            extras = tuple(sorted(map(canonicalize_name, requirement.extras)))
            pythons = markers.pythons_of(requirement.marker)
            return Edge(entry.name, extras, pythons, requirement.specifier)
        self._stale.add(entry.name)
        if locked := self._graph.named(entry.name):
            why = f"the lock is stale: {entry.location} asks for {entry}"
            self._listing.skip_in(group, _text(locked[0]), locked[0].location, why)
        elif not (entry.from_conda or entry.name in _NEVER_LOCKED):
            why = f"the lock is stale: it lacks this package of {entry.location}"
            self._listing.skip_in(group, entry.name, Location(self._graph.lock.name), why)
        return None

    def _walk(self, edges: list[Edge], reached: _Reached) -> dict[Locked, markers.Pythons]:
        """Returns the packages that these edges add, each with the Pythons that need it."""
        found: dict[Locked, markers.Pythons] = defaultdict(frozenset)
        # The list grows while it is walked.
        for edge in edges:
            if edge.name in self._stale:
                continue
            for package, pythons in self._ends(edge):
                settled = reached.names.get(package.name, markers.NONE)
                if new := pythons - settled:
                    found[package] |= new
                    reached.names[package.name] = settled | new
                # On a Python that has another version of it, this one's needs do not count.
                pythons &= new | reached.parts.get((package, None), markers.NONE)
                for extra in (None, *edge.extras):
                    walked = reached.parts.get((package, extra), markers.NONE)
                    if further := pythons - walked:
                        reached.parts[package, extra] = walked | further
                        needs = package.needs.get(extra, [])
                        self._listing.count_steps(package.location, 1 + len(needs))
                        edges += [need._replace(pythons=need.pythons & further) for need in needs]
        return found

    def _ends(self, edge: Edge) -> Iterable[tuple[Locked, markers.Pythons]]:
        """Shares out an edge's Pythons among the versions that it may lead to."""
        candidates = self._graph.at_end_of(edge)
        if len(candidates) > 1:
            self._listing.count_steps(candidates[0].location, len(candidates))
        shares = {}
        left = edge.pythons
        for package in candidates:
            shares[package] = left & package.pythons
            left -= package.pythons
        if candidates:
            best = next((package for package in candidates if package.pythons), candidates[0])
            shares[best] |= left
        return shares.items()

    def _why_not_pinned(self, package: Locked) -> str | None:
        if package.name in names.TENSORFLOWS and package.version:
            return None
        if package.is_direct:
            return "setup takes no URL from a lock"
        if not package.version:
            return "the lock has no version of it that can be asked for"
        # A package of that name on the user's index may be someone else's.
        if package.index and str(package.index).rstrip("/") not in self._indexes:
            return "only the lock names its index, and setup takes no index from a lock"
        return None

    def _at_commit(self, entry: ProjectRequirement) -> ProjectRequirement:
        """Returns a requirement on a repository at the commit that is locked."""
        url = _GIT_URL.fullmatch(entry.requirement.url or "")
        locked = self._graph.named(entry.name)
        if not (url and len(locked) == 1 and _COMMIT.fullmatch(str(locked[0].commit))):
            return entry
        # The ranges may have moved on to another commit.
        if re.search(r"@[0-9a-f]{7,40}(#|$)", url[0]):
            return entry
        requirement = Requirement(str(entry.requirement))
        requirement.url = f"{url['repository']}@{locked[0].commit}{url['fragment'] or ''}"
        return dataclasses.replace(entry, requirement=requirement)


def _is_pinned_by(
    entries: list[ProjectRequirement], package: Locked, pythons: markers.Pythons
) -> bool:
    """Returns whether the author has pinned the package, so that the lock adds nothing."""
    return any(
        entry.name == package.name
        and entry.is_exact
        and not entry.constraint
        and pythons <= markers.pythons_of(entry.requirement.marker)
        for entry in entries
    )


def _version(package: Locked) -> Version:
    return package.version or Version("0")


def _text(package: Locked) -> str:
    """Returns the pin. A suffix such as +cpu belongs to an index, which the ranges choose."""
    if package.version:
        return f"{package.name}=={package.version.public}"
    return package.name
