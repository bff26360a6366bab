"""How much of a project is read. Each limit is far above what real projects need.

A project's files may be a stranger's, so no file may make setup hang or run out of memory.
"""

from collections import Counter
from typing import NamedTuple

from tfgpu_cli.errors import InputError


class LimitError(InputError):
    """A file is past a limit."""


class Limit(NamedTuple):
    most: int
    what: str

    def check(self, amount: int, where: object) -> None:
        """Raises if `amount` is over the limit."""
        if amount > self.most:
            raise self.error(where)

    def error(self, where: object) -> LimitError:
        return LimitError(
            f"{where}: this is past setup's limit of {self.most:,} {self.what}. "
            "Simplify it, or name another file with --requirements."
        )


# For one file or value. A lock or a list with hashes is far longer than any other.
LONG_FILE_BYTES = Limit(4_000_000, "bytes in a requirements file or lock")
LOCKED_PACKAGES = Limit(2_000, "packages in a lock")
NOTEBOOK_BYTES = Limit(32_000_000, "bytes in a notebook")
FILE_BYTES = Limit(500_000, "bytes in a file")
FILE_LINES = Limit(10_000, "lines in a file")
NESTING = Limit(50, "levels of nesting")
INCLUDE_DEPTH = Limit(20, "levels of files that include each other")
VALUE_LENGTH = Limit(4_000, "characters in a requirement, URL or value")
CLAUSES = Limit(50, "clauses in a version specifier or marker")

# For all the files that are read, together.
FILES = Limit(200, "files")
TOTAL_BYTES = Limit(8_000_000, "bytes in all files")
TOTAL_NOTEBOOK_BYTES = Limit(256_000_000, "bytes in all notebooks")
TOTAL_LINES = Limit(100_000, "lines in all files")
ENTRIES = Limit(10_000, "requirements and settings in all files")
STEPS = Limit(50_000, "steps to work out what the files ask for")

# For what is followed in the end.
REQUIREMENTS = Limit(2_000, "requirements")
RELEASE_REQUIREMENTS = Limit(100, "requirements on TensorFlow and Python")
SOURCES = Limit(20, "package indexes")


class Budget:
    """Counts towards the limits that hold for all files together."""

    def __init__(self) -> None:
        self._spent: Counter[Limit] = Counter()

    def renew(self) -> None:
        self._spent.clear()

    def spend(self, limit: Limit, where: object, amount: int = 1) -> None:
        self._spent[limit] += amount
        limit.check(self._spent[limit], where)
