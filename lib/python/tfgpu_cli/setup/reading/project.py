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
from tfgpu_cli.setup.reading import discovery, limits, uv_settings
from tfgpu_cli.setup.reading.files import Location, ProjectFile, ProjectFiles, real_path
from tfgpu_cli.setup.reading.listing import (
    Change,
    Listing,
    OwnPackage,
    ProjectRequirement,
    Source,
)

_Item = TypeVar("_Item")
_PACKAGE_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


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

    @property
    def unused_groups(self) -> list[str]:
        return list(self.offered)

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
    files = ProjectFiles(folder, named, trusted)
    listings = [discovery.read_file(files, path) for path in named]
    listings = listings or discovery.choose_files(files)
    listings += _read_own_packages(files, listings)
    followed = [files.name_of(listing.path) for listing in listings]
    listings += _read_settings(files, listings)

    offered: dict[str, list[ProjectRequirement]] = {}
    for listing in listings:
        for name, entries in listing.groups.items():
            offered.setdefault(name, []).extend(entries)
    requirements = _merge(listing.requirements for listing in listings)
    chosen = _choose_groups(groups, offered, requirements, files.budget)
    requirements = _merge([requirements, *(offered[group] for group in chosen)])
    requirements = _without_own_packages(requirements, listings)

    needing_trust = [
        change
        for group, change in _merge(listing.needing_trust for listing in listings)
        if group is None or canonicalize_name(group) in chosen
    ]
    project = Project(
        files=_merge([followed, [entry.location.file for entry in requirements]]),
        requirements=requirements,
        pythons=_merge(listing.pythons for listing in listings),
        urls=_merge(listing.urls for listing in listings),
        sources=_merge(listing.sources for listing in listings),
        insecure_hosts=_merge(listing.insecure_hosts for listing in listings),
        options=_merge(listing.options for listing in listings),
        untranslated=_merge([*(listing.untranslated for listing in listings), needing_trust]),
        needing_trust=needing_trust,
        packages=_own_packages(files, listings),
        taken_groups=chosen,
        offered={group: offered[group] for group in offered if group not in chosen},
    )
    _check_limits(project)
    return project


def _read_own_packages(files: ProjectFiles, listings: list[Listing]) -> list[Listing]:
    """Reads the packages that the listings name by their folders, as in `-e .`."""
    seen = {real_path(listing.path) for listing in listings}
    packages = []
    for folder in _merge(listing.folders for listing in listings):
        for path in (folder / name for name in _PACKAGE_FILES):
            if os.path.isfile(path) and real_path(path) not in seen:
                seen.add(real_path(path))
                packages.append(discovery.read_file(files, path))
    return packages


def _own_packages(files: ProjectFiles, listings: list[Listing]) -> list[OwnPackage]:
    packages = {}
    for listing in listings:
        folder = real_path(listing.path.parent)
        if listing.package_name and folder.is_relative_to(real_path(files.folder)):
            location = Location(files.name_of(listing.path))
            packages[folder] = OwnPackage(listing.package_name, folder, location)
    return list(packages.values())


def _without_own_packages(
    requirements: list[ProjectRequirement], listings: list[Listing]
) -> list[ProjectRequirement]:
    """Leaves out what one of the project's folders needs of another, as with `-e a` and `-e b`.

    A package of that name on an index is someone else's.
    """
    folders = {real_path(folder) for listing in listings for folder in listing.folders}
    own = {
        listing.package_name for listing in listings if real_path(listing.path.parent) in folders
    }
    return [entry for entry in requirements if entry.is_tensorflow or entry.name not in own]


def _read_settings(files: ProjectFiles, listings: list[Listing]) -> list[Listing]:
    """Reads the settings in the project's folder, which hold whichever list is followed."""
    readers: dict[str, discovery.Reader] = {
        ".python-version": _read_python_version,
        "uv.toml": uv_settings.read_uv_toml,
        "pyproject.toml": uv_settings.read_settings_only,
    }
    followed = {real_path(listing.path) for listing in listings if listing.requirements}
    settings = []
    for name, reader in readers.items():
        path = files.folder / name
        if os.path.isfile(path) and real_path(path) not in followed:
            try:
                settings.append(discovery.read_file(files, path, reader))
            except InputError as error:
                if name != "pyproject.toml":
                    raise
                # Naming another file with --requirements is the way round a broken one.
                unread = Change("[tool.uv]", Location(name), str(error).rstrip("."))
                settings.append(Listing(files, path, untranslated=[unread]))
    return settings


def _read_python_version(file: ProjectFile, listing: Listing) -> None:
    if version := re.match(r"\s*(\d\.\d+)", file.text):
        listing.add_python(version[1], file.at(1))


def _choose_groups(
    asked: Sequence[str],
    offered: dict[str, list[ProjectRequirement]],
    requirements: list[ProjectRequirement],
    budget: limits.Budget,
) -> list[str]:
    """Returns the groups that the user asked for, and one with TensorFlow if that is missing."""
    chosen: list[str] = [canonicalize_name(group) for group in asked]
    for group in chosen:
        if group not in offered:
            raise InputError(
                f"The project has no group or extra `{group}`. "
                f"It has: {', '.join(offered) or 'none'}."
            )
    lists = [requirements, *(offered[group] for group in chosen)]
    if not any(map(discovery.tensorflows, lists)):
        chosen += discovery.choose_group(offered, budget)
    return chosen


def _check_limits(project: Project) -> None:
    where = ", ".join(project.files[:3])
    on_tensorflow = sum(entry.is_tensorflow for entry in project.requirements)
    limits.REQUIREMENTS.check(len(project.requirements) + len(project.urls), where)
    limits.RELEASE_REQUIREMENTS.check(on_tensorflow + len(project.pythons), where)
    limits.SOURCES.check(len(project.sources), where)


def _merge(lists: Iterable[Iterable[_Item]]) -> list[_Item]:
    """Joins lists in order, with each item once."""
    return list(dict.fromkeys(item for items in lists for item in items))
