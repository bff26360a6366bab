"""Reads each of a project's files once, with the reader that its name calls for."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import (
    cog,
    conda,
    dockerfile,
    limits,
    lock_formats,
    locks,
    markers,
    notebook,
    own_packages,
    pipfile,
    pixi,
    pyproject,
    requirements,
    setuptools_files,
)
from tfgpu_cli.setup.reading.files import Location, ProjectFile, ProjectFiles
from tfgpu_cli.setup.reading.listing import Change, Listing

Reader = Callable[[ProjectFile, Listing], None]

# By a file's name. The first that matches counts.
_READERS: dict[str, Reader] = {
    r"pixi\.toml": pixi.read,
    r".*\.toml": pyproject.read,
    r"pipfile": pipfile.read,
    r"cog\.ya?ml": cog.read,
    r".*\.ya?ml": conda.read,
    r".*\.cfg": setuptools_files.read_cfg,
    r".*\.py": setuptools_files.read_py,
    r".*\.ipynb": notebook.read,
    r".*\.(txt|in|pip)": requirements.read,
    r"(docker|container)file.*|.*\.dockerfile": dockerfile.read,
}
# The locks that may belong to a file of ranges, the best first.
LOCKS = {
    "pyproject.toml": ("uv.lock", "poetry.lock", "pylock.toml"),
    "Pipfile": ("Pipfile.lock",),
    "requirements.txt": ("pylock.toml",),
}


def reader_for(path: Path) -> Reader:
    for pattern, reader in _READERS.items():
        if re.fullmatch(pattern, path.name.lower()):
            return reader
    return requirements.read


def ranges_of(lock: Path) -> Path | None:
    """Returns the file that a lock was made from, if it is there."""
    paths = [lock.with_name(name) for name, its_locks in LOCKS.items() if lock.name in its_locks]
    return next(filter(os.path.isfile, paths), None)


def as_unread(name: str, error: InputError) -> Change:
    """Returns the entry under "Not followed" for a file with a mistake."""
    cause = re.split(r"\. (?=[A-Z])|\.$", str(error), maxsplit=1)[0]
    if own := re.match(rf"{re.escape(name)}(?::(\d+))?: (.*)", cause):
        return Change("the whole file", Location(name, int(own[1] or 0) or None), own[2])
    return Change("the whole file", Location(name), cause)


class Library:
    """The listings of one project. With `with_locks`, ranges get the versions of their lock."""

    def __init__(self, files: ProjectFiles, with_locks: bool) -> None:
        self.files = files
        self._with_locks = with_locks
        self._written: dict[Path, Listing | InputError] = {}
        self._complete: dict[Path, Listing] = {}

    def read(self, path: Path) -> Listing:
        """Returns all that a file asks for, with what the folders that it names need."""
        if path not in self._complete:
            if lock_formats.is_lock(path.name):
                listing = self._read_with_lock(path)
            else:
                listing = own_packages.expand(self.as_written(path), self._description)
                if self._with_locks:
                    self._apply_first_lock(listing)
            on_tensorflow = sum(entry.is_tensorflow for entry in listing.all_requirements())
            limits.RELEASE_REQUIREMENTS.check(on_tensorflow, listing.name)
            self._complete[path] = listing
        return self._complete[path]

    def as_written(self, path: Path) -> Listing:
        """Returns what the file itself says."""
        key = Path(os.path.abspath(path))
        if key not in self._written:
            try:
                self._written[key] = self.read_with(reader_for(path), path)
            except InputError as error:
                self._written[key] = error
        result = self._written[key]
        if isinstance(result, InputError):
            raise result
        return result

    def read_with(self, reader: Reader, path: Path) -> Listing:
        listing = Listing(self.files, path)
        if reader is notebook.read:
            file = self.files.open_notebook(path)
        else:
            file = self.files.open(path, is_long=reader is requirements.read)
        try:
            reader(file, listing)
        except RecursionError:
            raise limits.NESTING.error(file.name) from None
        for entries in (listing.requirements, *listing.groups.values()):
            entries[:] = markers.widen_to_series(entries)
        return listing

    def _description(self, path: Path) -> Listing:
        """Returns a package's file as it is written. With a mistake in it, it is only listed."""
        try:
            return self.as_written(path)
        except limits.LimitError:
            raise
        except InputError as error:
            unread = as_unread(self.files.name_of(path), error)
            return Listing(self.files, path, untranslated=[unread])

    def _read_with_lock(self, path: Path) -> Listing:
        listing = Listing(self.files, path)
        if ranges := ranges_of(path):
            listing = own_packages.expand(self.as_written(ranges), self._description)
        self._apply_lock(path, listing)
        return listing

    def _apply_first_lock(self, listing: Listing) -> None:
        paths = map(listing.path.with_name, LOCKS.get(listing.path.name, ()))
        for path in filter(os.path.isfile, paths):
            if listing.lock:
                why = f"{listing.lock} is followed"
                listing.skip("the whole lock", Location(self.files.name_of(path)), why)
                continue
            try:
                self._apply_lock(path, listing)
            except InputError as error:
                listing.untranslated.append(as_unread(self.files.name_of(path), error))

    def _apply_lock(self, path: Path, listing: Listing) -> None:
        locks.apply(lock_formats.read(self.files.open(path, is_long=True)), listing)
