"""Reads a project into one value: what all the files that are followed ask for."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.setup.reading import discovery, file_names, limits, own_packages, uv_settings
from tfgpu_cli.setup.reading.discovery import Choice
from tfgpu_cli.setup.reading.files import Location, ProjectFile, ProjectFiles, real_path
from tfgpu_cli.setup.reading.library import Library, Reader, as_unread
from tfgpu_cli.setup.reading.listing import (
    Change,
    Listing,
    OwnPackage,
    ProjectRequirement,
    Source,
    quoted,
)
from tfgpu_cli.setup.reading.merging import Merged

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Project:
    """The fields are those of a Listing, for all the `files` that are followed."""

    files: list[str]
    requirements: list[ProjectRequirement]
    pythons: list[tuple[SpecifierSet, Location]]
    urls: list[str]
    sources: list[Source]
    insecure_hosts: list[str]
    options: list[str]
    untranslated: list[Change]
    needing_trust: list[Change]
    packages: list[OwnPackage]
    # The groups, extras and optional lists that were taken, asked for or not.
    taken_groups: list[str]
    # Those that were not, with what each would add. --group takes any of these names.
    offered: dict[str, list[ProjectRequirement]]

    def require_trust(self) -> None:
        """Raises if a line cannot be followed without --trust-project.

        To go on without that line would take its packages from another index.
        """
        if self.needing_trust:
            lines = [f"  {line.location}: {line.requirement}" for line in self.needing_trust]
            heading = "These lines would send the values of your variables to a server:"
            advice = "If you trust the project with them, add --trust-project."
            raise TfgpuError("\n".join([heading, *lines, advice]))

    def source_notes(self) -> list[str]:
        """Returns a sentence for each of the project's indexes."""
        notes = []
        for source in self.sources:
            served = "the packages that are tied to it" if source.explicit else "its packages"
            notes.append(
                f"{source.location}: the project takes {served} from {source.url} "
                "(never TensorFlow or CUDA)."
            )
        return notes


def read(
    folder: Path, named: Sequence[Path] = (), groups: Sequence[str] = (), trusted: bool = False
) -> Project:
    """Reads a project. `named` files are followed in place of those that would be found."""
    library = Library(ProjectFiles(folder, named, trusted), with_locks=not named)
    if named:
        choice = Choice(followed=[library.read(path) for path in named])
    else:
        choice = discovery.choose_files(library)
    project = _Assembly(library, choice, are_equals=bool(named)).project(groups)
    _check_limits(project)
    return project


class _Assembly:
    """Joins the files that were chosen. If they `are_equals`, none overrules another."""

    def __init__(self, library: Library, choice: Choice, are_equals: bool) -> None:
        self._library = library
        self._files = library.files
        self._choice = choice
        self._are_equals = are_equals
        self._untranslated = list(choice.unread)
        self._merged = Merged(self._files.budget)
        self._followed = list(choice.followed)
        # The files of the package in the project's folder, which is installed whatever is followed.
        self._root = self._read_root()
        self._taken: list[str] = []

    def project(self, asked: Sequence[str]) -> Project:
        merged = self._merged
        for listing in self._followed:
            if self._are_equals:
                merged.add(listing.requirements)
            else:
                merged.add_other_list(listing.requirements)
        settings = self._read_settings()
        for listing in settings:
            merged.add(listing.requirements)
        for name in asked:
            self._take(name)
        for listing in self._root_beside():
            merged.add_other_list(listing.requirements, as_additions=True)
        if not discovery.tensorflows(merged.requirements):
            for name in discovery.choose_group(self._groups(), self._files.budget):
                self._take(name)
        narrowing = [listing for listing in self._choice.narrowing if self._narrow(listing)]

        listings = [*self._followed, *self._root_beside(), *settings]
        packages = self._packages(listings)
        requirements = self._without_own(merged.requirements, packages)
        needing_trust = self._in_taken_groups(listing.needing_trust for listing in listings)
        untranslated = [
            *(listing.untranslated for listing in listings),
            # A setup.py that cannot be parsed does not show that it is a package.
            *(listing.untranslated for listing in self._root if listing.path.suffix == ".py"),
            self._in_taken_groups(listing.skipped_in for listing in listings),
            merged.overruled,
            self._untranslated,
            needing_trust,
        ]
        followed = [listing.name for listing in self._followed]
        taken = [name for name in followed if file_names.is_optional(name) and not self._are_equals]
        taken = _merge([*(listing.taken_extras for listing in listings), self._taken, taken])
        return Project(
            files=_merge([followed, [entry.location.file for entry in requirements]]),
            requirements=requirements,
            pythons=_merge(listing.pythons for listing in listings + narrowing),
            urls=_merge(listing.urls for listing in listings),
            sources=_merge(listing.sources for listing in listings),
            insecure_hosts=_merge(listing.insecure_hosts for listing in listings),
            options=_merge(listing.options for listing in listings),
            untranslated=_merge(untranslated),
            needing_trust=needing_trust,
            packages=packages,
            taken_groups=taken,
            offered=self._offered(taken, packages),
        )

    def _read_root(self) -> list[Listing]:
        listings = []
        for path in own_packages.files_in(self._files.folder):
            try:
                listings.append(self._library.read(path))
            except InputError as error:
                self._untranslated.append(as_unread(self._files.name_of(path), error))
                self._files.budget.renew()
        return listings

    def _root_is_package(self) -> bool:
        folder = real_path(self._files.folder)
        named = self._in_taken_groups(listing.packages for listing in self._followed)
        if any(package.folder == folder for package in named):
            return True
        verdicts = [listing.is_package for listing in self._root]
        return any(verdicts) and False not in verdicts

    def _root_beside(self) -> list[Listing]:
        """Returns the files of the project's own package that are not followed as lists."""
        if not self._root_is_package():
            return []
        followed = {real_path(listing.path) for listing in self._followed}
        return [listing for listing in self._root if real_path(listing.path) not in followed]

    def _read_settings(self) -> list[Listing]:
        """Reads the settings in the project's folder, which hold whichever list is followed."""
        readers: dict[str, Reader] = {
            ".python-version": _read_python_version,
            "uv.toml": uv_settings.read_uv_toml,
        }
        if any(listing.path.name == "pyproject.toml" for listing in self._root):
            readers["pyproject.toml"] = uv_settings.read_settings_only
        followed = {real_path(listing.path) for listing in self._followed}
        paths = {self._files.folder / name: reader for name, reader in readers.items()}
        return [
            self._library.read_with(reader, path)
            for path, reader in paths.items()
            if os.path.isfile(path) and real_path(path) not in followed
        ]

    def _groups(self) -> dict[str, list[ProjectRequirement]]:
        groups: dict[str, list[ProjectRequirement]] = {}
        for listing in self._followed + self._root_beside():
            for name, entries in listing.groups.items():
                groups.setdefault(name, []).extend(entries)
        return groups

    def _optional_lists(self) -> dict[str, Listing]:
        used = self._followed + self._root_beside()
        return {listing.name: listing for listing in self._choice.available if listing not in used}

    def _take(self, asked: str) -> None:
        """Adds a group, an extra or an optional list."""
        groups = self._groups()
        lists = self._optional_lists()
        group = canonicalize_name(asked)
        file = os.path.normpath(asked or ".")
        if group in groups:
            self._merged.add_beside(groups[group])
            self._taken.append(group)
        elif file in lists:
            self._merged.add_beside(lists[file].requirements)
            self._followed.append(lists[file])
            self._taken.append(file)
        elif file not in (listing.name for listing in self._choice.available):
            raise InputError(
                f"The project has no group or extra `{asked}`. "
                f"It has: {', '.join([*groups, *lists]) or 'none'}."
            )

    def _narrow(self, listing: Listing) -> bool:
        """Adds the bounds of a file that is not followed. Returns whether it agrees on TensorFlow.

        A recipe shows versions that ran together, so it also bounds the other packages.
        """
        merged = self._merged
        overruled = len(merged.overruled)
        merged.add_beside(discovery.tensorflows(listing.requirements))
        if len(merged.overruled) > overruled:
            return False
        # A version from a recipe's own index may be on no other.
        if discovery.is_recipe(listing) and not listing.sources:
            bounds = [entry for entry in listing.requirements if entry.requirement.specifier]
            merged.add_beside(filter(merged.asks_for, bounds), as_additions=True)
        return discovery.is_recipe(listing) or file_names.is_usual(listing.name)

    def _packages(self, listings: list[Listing]) -> list[OwnPackage]:
        packages = self._in_taken_groups(listing.packages for listing in listings)
        description = next((listing for listing in self._root if listing.is_package), None)
        if description and self._root_is_package():
            name = own_packages.name_in(self._root)
            folder = real_path(self._files.folder)
            packages.insert(0, OwnPackage(name, folder, Location(description.name)))
        by_folder: dict[Path, OwnPackage] = {}
        for package in packages:
            by_folder.setdefault(package.folder, package)
        return list(by_folder.values())

    def _without_own(
        self, entries: list[ProjectRequirement], packages: list[OwnPackage]
    ) -> list[ProjectRequirement]:
        """Leaves out a request for the project's own package from an index, and lists it."""
        for entry in entries:
            if _is_own(entry, packages):
                why = "it is the project's own package"
                self._untranslated.append(Change(quoted(str(entry)), entry.location, why))
        return [entry for entry in entries if not _is_own(entry, packages)]

    def _in_taken_groups(self, lists: Iterable[list[tuple[str | None, _Item]]]) -> list[_Item]:
        pairs = _merge(lists)
        return _merge([[item for group, item in pairs if group is None or group in self._taken]])

    def _offered(
        self, taken: list[str], packages: list[OwnPackage]
    ) -> dict[str, list[ProjectRequirement]]:
        """Returns each group that is left, and each other file that has something to add."""

        def news(entries: list[ProjectRequirement]) -> list[ProjectRequirement]:
            # Much may be on offer, and none of it is installed.
            self._files.budget.renew()
            return [entry for entry in self._merged.news(entries) if not _is_own(entry, packages)]

        groups = self._groups()
        offered = {name: news(entries) for name, entries in groups.items() if name not in taken}
        for name, listing in self._optional_lists().items():
            added = news(listing.requirements)
            has_more = listing.groups or listing.urls or listing.untranslated or listing.skipped_in
            if added or has_more:
                offered[name] = added
        return offered


def _is_own(entry: ProjectRequirement, packages: list[OwnPackage]) -> bool:
    return not entry.is_tensorflow and any(package.name == entry.name for package in packages)


def _read_python_version(file: ProjectFile, listing: Listing) -> None:
    if version := re.match(r"\s*(\d\.\d+)", file.text):
        listing.add_python(version[1], file.at(1))


def _check_limits(project: Project) -> None:
    where = ", ".join(project.files[:3])
    on_tensorflow = sum(entry.is_tensorflow for entry in project.requirements)
    limits.REQUIREMENTS.check(len(project.requirements) + len(project.urls), where)
    limits.RELEASE_REQUIREMENTS.check(on_tensorflow + len(project.pythons), where)
    limits.SOURCES.check(len(project.sources), where)


def _merge(lists: Iterable[Iterable[_Item]]) -> list[_Item]:
    """Joins lists in order, with each item once."""
    return list(dict.fromkeys(item for items in lists for item in items))
