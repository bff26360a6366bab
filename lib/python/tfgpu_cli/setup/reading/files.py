"""Opens a project's files, within the limits, and finds lines in them."""

import functools
import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import limits
from tfgpu_cli.text import decode

# What a project may read outside its folder, as in `-r ../requirements.txt` or `-e ../library`.
_SHARED_FILE = re.compile(
    r"((requirement|constraint|reqs)[^/]*(/[^/]*)?\.(txt|in|pip)"
    r"|/(pyproject\.toml|setup\.(cfg|py)|\.python-version))$",
    re.IGNORECASE,
)
_NAME_CHARACTER = re.compile(r"[\w-]")
_PEEKED_BYTES = 32_000
_MOST_FALSE_MATCHES = 100


@dataclass(frozen=True)
class Location:
    """A line of a file, whose name is relative to the project. Some values have no line."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        if self.line:
            return f"{self.file}:{self.line}"
        return self.file


class ProjectFile:
    """The text of one file. `name` is relative to the project."""

    def __init__(self, path: Path, name: str, text: str) -> None:
        self.path = path
        self.name = name
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._offsets: dict[tuple[str, int], int] = {}

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def at(self, line: int | None) -> Location:
        return Location(self.name, line)

    def find(self, *words: str) -> Location:
        """Returns the line of the last word. Each is looked for from the line of the one before.

        The parsers of TOML and INI keep no line numbers, so what they read has to be found again.
        """
        offset = 0
        for word in words:
            if (word, offset) not in self._offsets:
                self._offsets[word, offset] = self._start_of_line_with(word, offset)
            offset = self._offsets[word, offset]
        return self.at(self._without_comments.count("\n", 0, offset) + 1)

    @functools.cached_property
    def _without_comments(self) -> str:
        return "".join(line.partition("#")[0] + "\n" for line in self.lines)

    def _start_of_line_with(self, word: str, offset: int) -> int:
        """Returns `offset` itself if no line from there on has the whole word."""
        text = self._without_comments
        start = offset - 1
        for _ in range(_MOST_FALSE_MATCHES):
            start = text.find(word, start + 1)
            if start < 0:
                break
            end = start + len(word)
            neighbours = text[start - 1] + text[end : end + 1]
            if not _NAME_CHARACTER.search(neighbours):
                return text.rfind("\n", 0, start) + 1
        return offset


class ProjectFiles:
    """One reading of a project. `trusted` is --trust-project, and `named` are the user's files."""

    def __init__(self, folder: Path, named: Iterable[Path], trusted: bool) -> None:
        self.folder = folder
        self.trusted = trusted
        self.budget = limits.Budget()
        self._allowed = [real_path(folder), *(real_path(path).parent for path in named)]

    def name_of(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)

    def open(
        self, path: Path, named_at: Location | None = None, is_long: bool = False
    ) -> ProjectFile:
        """Reads a file. `named_at` is the line that includes it. A list or lock may be long."""
        name = self.name_of(path)
        where = name
        if named_at:
            where = f"{named_at}: {name}"
        size_limit = limits.FILE_BYTES
        if is_long:
            size_limit = limits.LONG_FILE_BYTES

        self.budget.spend(limits.FILES, where)
        data = self._first_bytes(path, size_limit.most + 1, where)
        size_limit.check(len(data), where)
        self.budget.spend(limits.TOTAL_BYTES, where, len(data))

        file = ProjectFile(path, name, decode(data))
        if not is_long:
            limits.FILE_LINES.check(len(file.lines), where)
        self.budget.spend(limits.TOTAL_LINES, where, len(file.lines))
        return file

    def open_notebook(self, path: Path) -> ProjectFile:
        """Reads a notebook, most of which may be pictures."""
        name = self.name_of(path)
        self.budget.spend(limits.TOTAL_NOTEBOOK_BYTES, name, 0)
        data = self._first_bytes(path, limits.NOTEBOOK_BYTES.most + 1, name)
        self.budget.spend(limits.TOTAL_NOTEBOOK_BYTES, name, len(data))
        limits.NOTEBOOK_BYTES.check(len(data), name)
        return ProjectFile(path, name, decode(data))

    def peek(self, path: Path) -> str:
        """Returns the start of a file, to tell its kind. It is empty if it cannot be read."""
        try:
            return decode(self._first_bytes(path, _PEEKED_BYTES, self.name_of(path)))
        except InputError:
            return ""

    def _first_bytes(self, path: Path, count: int, where: str) -> bytes:
        try:
            self._require_readable(path, where)
            with path.open("rb") as stream:
                return stream.read(count)
        except OSError as error:
            raise InputError(f"{where} cannot be read: {error.strerror}.") from None

    def _require_readable(self, path: Path, where: str) -> None:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(
                f"{where} cannot be read: it is a folder, device or pipe. Name an ordinary file."
            )
        # The words of a private file would be taken for packages, and sent to the project's index.
        target = real_path(path)
        is_inside = any(target.is_relative_to(folder) for folder in self._allowed)
        if not (is_inside or self.trusted or _SHARED_FILE.search(str(target))):
            raise InputError(
                f"{where} is {target}, which is outside the project and is not named like a "
                "requirements file. If the project may read it, add --trust-project."
            )


def real_path(path: Path) -> Path:
    """Resolves links. Unlike Path.resolve, it does not raise for a loop."""
    return Path(os.path.realpath(path))
