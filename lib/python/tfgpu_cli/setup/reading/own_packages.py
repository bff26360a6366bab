"""The packages that are folders of the project: `-e .`, path dependencies and workspace members.

A list names them, and gets their requirements. A package of the same name on an index is someone
else's, so their own names never stay in a list.
"""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from packaging.utils import canonicalize_name

from tfgpu_cli.setup.reading import markers
from tfgpu_cli.setup.reading.files import Location, real_path
from tfgpu_cli.setup.reading.listing import Listing, OwnFolder, OwnPackage, ProjectRequirement
from tfgpu_cli.setup.reading.merging import Merged

FILE_NAMES = ("pyproject.toml", "setup.cfg", "setup.py")

# Returns a file's listing as it is written.
Read = Callable[[Path], Listing]


def files_in(folder: Path) -> list[Path]:
    """Returns the files that may describe the package in a folder."""
    return [folder / name for name in FILE_NAMES if os.path.isfile(folder / name)]


def name_in(descriptions: list[Listing]) -> str | None:
    return next((listing.package_name for listing in descriptions if listing.package_name), None)


def expand(written: Listing, read: Read) -> Listing:
    """Returns a listing in which each folder has been replaced by its requirements."""
    listing = written.copy()
    _add_members(listing, read)
    for group in (None, *list(listing.groups)):
        _Expansion(listing, group, read).run()
    return listing


def _add_members(listing: Listing, read: Read) -> None:
    """Offers each member of a workspace as a group. A root that needs nothing stands for all."""
    takes_all = not listing.requirements
    for member in listing.members:
        name = name_in([read(path) for path in files_in(member.folder)])
        if name:
            listing.local[name] = member.folder
            group = None if takes_all else name
            listing.group(group)
            listing.folders.append(member._replace(text=name, group=group))


class _Expansion:
    """Expands one group of a listing."""

    def __init__(self, listing: Listing, group: str | None, read: Read) -> None:
        self._listing = listing
        self._group = group
        self._read = read
        self._own_folder = real_path(listing.path.parent)
        self._local = dict(listing.local)
        self._pending = [folder for folder in listing.folders if folder.group == group]
        # Each folder with an extra, or with None for its main list.
        self._done: set[tuple[Path, str | None]] = set()
        self._adopted = {real_path(listing.path)}
        if listing.path.name in FILE_NAMES:
            self._done |= {(self._own_folder, None), (self._own_folder, group)}
        if listing.package_name:
            self._local[listing.package_name] = self._own_folder

    def run(self) -> None:
        entries = self._listing.group(self._group)
        merged = Merged(self._listing.files.budget, self._without_local(entries))
        while self._pending:
            for brought in self._open(self._pending.pop(0)):
                merged.add_beside(self._without_local(brought))
        # A name may have been met before the folder that it belongs to.
        entries[:] = self._without_local(merged.requirements)
        self._listing.skipped_in += [(self._group, change) for change in merged.overruled]

    def _without_local(self, entries: list[ProjectRequirement]) -> list[ProjectRequirement]:
        """Returns the requirements for an index. The others are opened later."""
        kept = []
        for entry in entries:
            if entry.is_tensorflow or entry.name not in self._local:
                kept.append(entry)
            elif not entry.constraint and markers.pythons_of(entry.requirement.marker):
                extras = tuple(sorted(entry.requirement.extras))
                folder = self._local[entry.name]
                self._pending.append(OwnFolder(folder, str(entry), entry.location, None, extras))
        return kept

    def _open(self, named: OwnFolder) -> list[list[ProjectRequirement]]:
        """Returns the lists of a folder that have not been taken yet."""
        listing = self._listing
        listing.count_steps(named.location)
        folder = real_path(named.folder)
        descriptions = [self._read(path) for path in files_in(named.folder)]
        if not descriptions:
            why = "there is no pyproject.toml or setup.py in that folder"
            listing.skip_in(self._group, named.text, named.location, why)
            return []
        if name := name_in(descriptions):
            self._local[name] = named.folder

        lists = []
        for part in (None, *map(canonicalize_name, named.extras)):
            if (folder, part) in self._done:
                continue
            self._done.add((folder, part))
            if part is None:
                self._add_package(named, descriptions)
            else:
                self._note_extra(named, part, descriptions)
            for description in descriptions:
                lists.append(self._take(description, part))
        return lists

    def _take(self, description: Listing, part: str | None) -> list[ProjectRequirement]:
        listing = self._listing
        if real_path(description.path) not in self._adopted:
            self._adopted.add(real_path(description.path))
            listing.adopt_settings(description)
            if self._group is None:
                listing.pythons += description.pythons
        listing.needing_trust += [
            (self._group, change) for group, change in description.needing_trust if group == part
        ]
        listing.skipped_in += [
            (self._group, change) for group, change in description.skipped_in if group == part
        ]
        self._local = description.local | self._local
        self._pending += [folder for folder in description.folders if folder.group == part]
        entries = description.requirements
        if part:
            entries = description.groups.get(part, [])
        listing.count_steps(Location(description.name), len(entries))
        return entries

    def _note_extra(self, named: OwnFolder, extra: str, descriptions: list[Listing]) -> None:
        listing = self._listing
        if not any(extra in description.groups for description in descriptions):
            why = f"setup finds no extra `{extra}` in that package"
            listing.skip_in(self._group, named.text, named.location, why)
        elif self._group is None:
            listing.taken_extras.append(extra)

    def _add_package(self, named: OwnFolder, descriptions: list[Listing]) -> None:
        listing = self._listing
        folder = real_path(named.folder)
        if not folder.is_relative_to(real_path(listing.files.folder)):
            shown = shlex.quote(listing.files.name_of(named.folder))
            why = f"it is outside the project; `pip install --no-deps -e {shown}` installs it"
            listing.skip_in(self._group, named.text, named.location, why)
            return
        # What a line names is installed, as pip would. A mere member has to be a package.
        is_member = any(member.location == named.location for member in listing.members)
        verdicts = [description.is_package for description in descriptions]
        if any(verdicts) or not (is_member or False in verdicts):
            package = OwnPackage(name_in(descriptions), folder, named.location)
            listing.packages.append((self._group, package))
