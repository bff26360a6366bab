"""What one file of a project asks for, and where it says so."""

import copy
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location, ProjectFiles
from tfgpu_stack import redaction

_QUOTED_CHARACTERS = 200
_LATE_PATCH = 99
# Old versions of pip took `>=1.19.*` for `>=1.19`.
_STAR_IN_BOUND = re.compile(r"((?:[<>]=?|~=) ?\d[\d.]{0,30}?)\.\*")
# The only kind of machine that setup serves.
_MACHINE = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "os_name": "posix",
}


@dataclass(frozen=True)
class Source:
    """A package index that the project names. `url` keeps any `${VARIABLE}` as it was written."""

    url: str
    location: Location = field(compare=False)
    # A folder or page of files, as with --find-links.
    flat: bool = False
    # It serves only the packages that are tied to it.
    explicit: bool = False
    # As with --extra-index-url, a version that it lacks may come from another index.
    shared: bool = False
    # uv sends UV_INDEX_<NAME>_PASSWORD to an index of this name. Only a trusted project sets it.
    name: str | None = None


# What a package is tied to when the project asks for it from the public index.
USER_INDEX = Source("", Location("your settings"), explicit=True)


@dataclass(frozen=True)
class ProjectRequirement:
    """A requirement, with what the project's file says about it."""

    requirement: Requirement
    location: Location
    hashes: tuple[str, ...] = ()
    # It bounds a package without asking for it.
    constraint: bool = False
    # conda's versions are not all on the Python index, so it may be relaxed unasked.
    from_conda: bool = False
    # The only index that may serve it.
    source: Source | None = None
    # A lock gave this version, and not the author.
    from_lock: bool = False
    # It comes from beside the list that is followed, as from a Dockerfile's `pip install`.
    is_addition: bool = False

    @functools.cached_property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def is_tensorflow(self) -> bool:
        return self.name in names.TENSORFLOWS

    @property
    def is_exact(self) -> bool:
        """Whether it pins one version."""
        return any(
            clause.operator in ("==", "===") and not clause.version.endswith("*")
            for clause in self.requirement.specifier
        )

    @property
    def may_be_relaxed(self) -> bool:
        """Whether it may be relaxed without --nearest."""
        return self.from_conda or self.from_lock or self.is_addition

    def __str__(self) -> str:
        """Returns the requirement without its marker."""
        return str(self.requirement).removesuffix(f"; {self.requirement.marker}").strip()

    def applies_on(self, python: str) -> bool:
        return applies(self.requirement.marker, python)


@dataclass(frozen=True)
class Change:
    """Something that was not followed. `instead` is what was asked for in its place."""

    requirement: str
    location: Location
    why: str
    instead: str | None = None


@dataclass(frozen=True)
class OwnPackage:
    """A folder of the project that can be installed. `name` is None if only its build knows it."""

    name: str | None
    folder: Path
    location: Location


class OwnFolder(NamedTuple):
    """A folder that a line names as a package, as `-e .[plots]` does."""

    folder: Path
    text: str
    location: Location
    group: str | None = None
    extras: tuple[str, ...] = ()


@dataclass(eq=False)
class Listing:
    """What the file at `path` asks for, with the files that it includes."""

    files: ProjectFiles
    path: Path
    # The name of the package that the file describes, if it does.
    package_name: str | None = None
    # Whether that can be installed. None if the file does not say.
    is_package: bool | None = None
    # The name of the lock that has given its versions.
    lock: str | None = None
    requirements: list[ProjectRequirement] = field(default_factory=list)
    # Extras and dependency groups.
    groups: dict[str, list[ProjectRequirement]] = field(default_factory=dict)
    pythons: list[tuple[SpecifierSet, Location]] = field(default_factory=list)
    # Packages that are given by a URL alone, with no name.
    urls: list[str] = field(default_factory=list)
    # The folders that it asks for, those that some names stand for, and a workspace's members.
    folders: list[OwnFolder] = field(default_factory=list)
    local: dict[str, Path] = field(default_factory=dict)
    members: list[OwnFolder] = field(default_factory=list)
    # What those come to: the packages to install, by group, and the extras that they bring.
    packages: list[tuple[str | None, OwnPackage]] = field(default_factory=list)
    taken_extras: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    # Hosts whose certificates are not checked. Only a trusted project has any.
    insecure_hosts: list[str] = field(default_factory=list)
    # uv's options on pre-releases and wheels.
    options: list[str] = field(default_factory=list)
    untranslated: list[Change] = field(default_factory=list)
    # The same, for what is worth telling only if its group is taken.
    skipped_in: list[tuple[str | None, Change]] = field(default_factory=list)
    # The lines that use the user's variables without --trust-project, by group.
    needing_trust: list[tuple[str | None, Change]] = field(default_factory=list)
    # Each requirements file that was read: its real path, its group, and whether as constraints.
    included: set[tuple[Path, str | None, bool]] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.files.name_of(self.path)

    def copy(self) -> "Listing":
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | dict | set):
                setattr(other, name, value.copy())
        other.groups = {name: list(entries) for name, entries in self.groups.items()}
        return other

    def adopt_settings(self, other: "Listing") -> None:
        """Adds what another file says besides its requirements and its Python."""
        self.count_steps(Location(other.name), len(other.untranslated) + len(other.sources))
        self.urls += other.urls
        self.sources += other.sources
        self.insecure_hosts += other.insecure_hosts
        self.options += other.options
        self.untranslated += other.untranslated
        self.included |= other.included

    def all_requirements(self) -> Iterator[ProjectRequirement]:
        return itertools.chain(self.requirements, *self.groups.values())

    def group(self, name: str | None) -> list[ProjectRequirement]:
        """Returns a group's list, or the main one for None."""
        if name:
            return self.groups.setdefault(canonicalize_name(name), [])
        return self.requirements

    def count_entry(self, location: Location, text: str = "") -> None:
        """Counts one requirement or setting towards the limits."""
        limits.VALUE_LENGTH.check(len(text), location)
        self.files.budget.spend(limits.ENTRIES, location)

    def count_steps(self, location: Location, steps: int = 1) -> None:
        """Counts work that a short file could multiply."""
        self.files.budget.spend(limits.STEPS, location, steps)

    def skip(self, text: str, location: Location, why: str, instead: str | None = None) -> None:
        """Lists something as not followed."""
        self.count_steps(location)
        self.untranslated.append(Change(quoted(text), location, why, instead))

    def skip_in(self, group: str | None, text: str, location: Location, why: str) -> None:
        """Lists something as not followed if its group is taken."""
        if not group:
            self.skip(text, location, why)
            return
        self.count_steps(location)
        self.skipped_in.append((canonicalize_name(group), Change(quoted(text), location, why)))

    def add_python(self, value: object, location: Location) -> None:
        """Adds a bound on Python. A bare 3.7 or 3.7.4 stands for every patch of that Python."""
        text = str(value).strip()
        self.count_entry(location, text)
        limits.CLAUSES.check(text.count(","), location)
        if bare := re.fullmatch(r"=* ?(\d+(\.\d+)?)(\.[\d*]+){0,2}", text):
            text = f"=={bare[1]}.*"
        try:
            self.pythons.append((SpecifierSet(_STAR_IN_BOUND.sub(r"\1", text)), location))
        except InvalidSpecifier:
            raise InputError(
                f"{location}: `{quoted(text)}` is no version of Python. Write it as 3.9 or >=3.9."
            ) from None


def group_key(name: str | None) -> str | None:
    """Returns a group's normalised name. None is the main list."""
    if name:
        return canonicalize_name(name)
    return None


def quoted(text: str) -> str:
    """Returns the start of a text, on one line. Secrets go first, since a cut could hide them."""
    cleaned = redaction.clean(" ".join(text[: 2 * limits.VALUE_LENGTH.most].split()))
    return cleaned[:_QUOTED_CHARACTERS]


def parse_requirement(text: str, location: Location) -> Requirement:
    limits.CLAUSES.check(len(re.findall(r"[,(]|\b(?:and|or)\b", text)), location)
    versions, separator, marker = text.partition(";")
    if "@" not in versions:
        versions = _STAR_IN_BOUND.sub(r"\1", versions)
        # Poetry 1.0 exported `implementation_name === "pypy"`.
        marker = marker.replace("===", "==")
    try:
        requirement = Requirement(versions + separator + marker)
        applies(requirement.marker, "3.0")  # Some markers can be parsed and not evaluated.
    except (ValueError, KeyError):
        raise InputError(
            f"{location}: `{quoted(text)}` is not a requirement. Write it as `name==1.2` or "
            "`name>=1.2,<2`, or name another file with --requirements."
        ) from None
    return requirement


@functools.cache
def applies(marker: Marker | None, python: str, extra: str = "") -> bool:
    """Returns whether a marker holds on x86_64 Linux, with a late patch of this Python."""
    if not marker:
        return True
    return marker.evaluate(machine(python) | {"extra": extra})


def machine(python: str, patch: int = _LATE_PATCH) -> dict[str, str]:
    """Returns the values that markers are held against."""
    versions = {
        "python_version": python,
        "python_full_version": f"{python}.{patch}",
        "implementation_version": f"{python}.{patch}",
    }
    return _MACHINE | versions
