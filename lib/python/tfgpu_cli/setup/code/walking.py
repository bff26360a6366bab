"""Finds a project's Python files and notebooks, within the limits."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tfgpu_cli.setup.reading.files import Location, real_path
from tfgpu_cli.setup.reading.listing import Change

MOST_FILES = 100_000
MOST_PYTHON_BYTES = 2_000_000
# Most of a notebook is its pictures.
MOST_NOTEBOOK_BYTES = 100_000_000
MOST_TOTAL_BYTES = 2_000_000_000
DEEPEST_FOLDER = 40
# A folder is taken for a data set once it has shown this many entries, and no code.
MOST_ENTRIES_WITHOUT_CODE = 20_000
# One large folder says nothing of its neighbours, but this many do.
_FOLDERS_OF_A_DATA_SET = 10

CANNOT_BE_READ = "it cannot be read"

_NEVER_READ = {"__pycache__", "__MACOSX", "node_modules", "site-packages", "dist-packages"}
_SIGNS_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}
_CODE = (".py", ".ipynb")
# What a module is built from, or is once it has been built.
_OTHER_MODULES = (".so", ".pyd", ".pyx", ".c", ".cc", ".cpp", ".cu", ".i", ".f90", ".proto")


class File(NamedTuple):
    """`name` is relative to the project. The other fields change whenever the file does."""

    name: str
    size: int
    modified_ns: int
    changed_ns: int


@dataclass
class Tree:
    """`other_modules` are the paths, less any suffix, that may be importable and are not read."""

    files: list[File] = field(default_factory=list)
    other_modules: list[str] = field(default_factory=list)
    unread: list[Change] = field(default_factory=list)


def walk(folder: Path, skip: Sequence[Path]) -> Tree:
    walker = _Walker(real_path(folder), {str(real_path(path)) for path in skip})
    walker.visit("")
    walker.tree.files.sort()
    return walker.tree


def not_read(name: str, why: str) -> Change:
    return Change(name, Location(name), why)


class _Walker:
    def __init__(self, root: Path, skip: set[str]) -> None:
        self.tree = Tree()
        self._root = root
        self._skip = skip
        self._entries = 0
        self._bytes = 0
        self._is_full = False

    def visit(self, prefix: str) -> None:
        """Adds a folder, which is given as "" or "a/b/", and all that is below it."""
        files_before = len(self.tree.files)
        entries_before = self._entries
        folders = []
        for entry in self._list(prefix):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif entry.name.endswith(_CODE):
                self._add(prefix + entry.name, entry)
            elif entry.name.endswith(".proto"):
                self.tree.other_modules.append(prefix + entry.name.partition(".")[0] + "_pb2")
            else:
                self.tree.other_modules.append(prefix + entry.name.partition(".")[0])

        for visited, name in enumerate(folders):
            has_no_code = len(self.tree.files) == files_before
            is_large = self._entries - entries_before > MOST_ENTRIES_WITHOUT_CODE
            if prefix and has_no_code and is_large and visited >= _FOLDERS_OF_A_DATA_SET:
                self._pass_over_data(prefix)
                return
            if prefix.count("/") >= DEEPEST_FOLDER:
                self._leave(prefix + name, f"it is over {DEEPEST_FOLDER} folders deep")
            elif not self._is_full:
                self.visit(f"{prefix}{name}/")

    def _list(self, prefix: str) -> list[os.DirEntry[str]]:
        """Returns those entries of a folder that may be code or hold it, in order."""
        kept = []
        has_code = not prefix
        try:
            with os.scandir(os.path.join(self._root, prefix)) as entries:
                for count, entry in enumerate(entries):
                    self._entries += 1
                    if prefix and entry.name in _SIGNS_OF_AN_ENVIRONMENT:
                        return []
                    if count >= MOST_ENTRIES_WITHOUT_CODE and not has_code:
                        self._pass_over_data(prefix)
                        return []
                    if self._matters(entry):
                        kept.append(entry)
                        has_code = has_code or entry.name.endswith(_CODE)
        except OSError as error:
            self._leave(prefix or ".", f"{CANNOT_BE_READ}: {error.strerror}")
        return sorted(kept, key=lambda entry: entry.name)

    def _matters(self, entry: os.DirEntry[str]) -> bool:
        name = entry.name
        if entry.is_dir(follow_symlinks=False):
            is_wanted = name not in _NEVER_READ
        else:
            is_linked_package = entry.is_symlink() and name.isidentifier()
            is_wanted = name.endswith(_CODE + _OTHER_MODULES) or is_linked_package
        return is_wanted and not name.startswith(".") and entry.path not in self._skip

    def _add(self, name: str, entry: os.DirEntry[str]) -> None:
        if self._is_full:
            return
        if entry.is_symlink() and not real_path(Path(entry.path)).is_relative_to(self._root):
            self._leave(name, "it is a link out of the project")
            return
        try:
            status = entry.stat()
        except OSError as error:
            self._leave(name, f"{CANNOT_BE_READ}: {error.strerror}")
            return
        most_bytes = MOST_PYTHON_BYTES
        if name.endswith(".ipynb"):
            most_bytes = MOST_NOTEBOOK_BYTES

        if not stat.S_ISREG(status.st_mode):
            self._leave(name, "it is not an ordinary file")
        elif status.st_size > most_bytes:
            self._leave(name, f"it has over {most_bytes:,} bytes")
        elif len(self.tree.files) >= MOST_FILES or self._bytes > MOST_TOTAL_BYTES:
            self._is_full = True
            limit = f"{MOST_FILES:,} files or {MOST_TOTAL_BYTES:,} bytes"
            self._leave(name, f"it and the files after it are past the limit of {limit}")
        else:
            self._bytes += status.st_size
            file = File(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            self.tree.files.append(file)

    def _pass_over_data(self, prefix: str) -> None:
        why = f"it is taken for data, since {MOST_ENTRIES_WITHOUT_CODE:,} of its files are no code"
        self.tree.unread.append(not_read(prefix, why))

    def _leave(self, name: str, why: str) -> None:
        self.tree.unread.append(not_read(name, why))
        self.tree.other_modules.append(name.removesuffix(".py").rstrip("/"))
