"""A stretch of a file, read piece by piece and never past its end."""

import os
import struct
from dataclasses import dataclass
from typing import IO, Any, Self

CHUNK = 1 << 20


class DamageError(Exception):
    """What is wrong with the bytes. The reader adds the file's name and the fix."""


@dataclass(frozen=True)
class Span:
    """A stretch of `file`, whose offsets count from `start`.

    Sizes come from the file itself, so each is checked before it is used.
    """

    file: IO[bytes]
    start: int
    size: int
    name: str

    @classmethod
    def whole(cls, file: IO[bytes]) -> Self:
        return cls(file, 0, file.seek(0, os.SEEK_END), "the file")

    def part(self, offset: int, size: int, name: str) -> "Span":
        """Return a stretch within this one. `name` is what errors call it."""
        self._require(offset, size, name)
        return Span(self.file, self.start + offset, size, name)

    def head(self, size: int, offset: int = 0) -> bytes:
        """Return up to `size` bytes from `offset` on."""
        self.file.seek(self.start + min(offset, self.size))
        return self.file.read(max(0, min(size, self.size - offset)))

    def unpack(self, layout: str, offset: int = 0) -> tuple[Any, ...]:
        size = struct.calcsize(layout)
        self._require(offset, size, "a header")
        return struct.unpack(layout, self.head(size, offset))

    def find(self, needle: bytes, offset: int) -> int | None:
        """Return where `needle` first stands from `offset` on, or None."""
        # What is sought often follows at once, so the first reads are small.
        size = 256
        while len(data := self.head(size, offset)) >= len(needle):
            if (index := data.find(needle)) >= 0:
                return offset + index
            offset += len(data) - len(needle) + 1
            size = min(size * 4, CHUNK)
        return None

    def is_blank(self) -> bool:
        """Return whether it holds only zeros."""
        return not any(
            self.head(CHUNK, offset).strip(b"\0") for offset in range(0, self.size, CHUNK)
        )

    def _require(self, offset: int, size: int, name: str) -> None:
        if offset + size > self.size:
            raise DamageError(
                f"{name} at byte {self.start + offset:,} runs past the end of {self.name}"
            )


def section_name(raw: bytes) -> str:
    """Return the name that a C string gives a section, or a phrase where that cannot be shown."""
    name = raw.partition(b"\0")[0].decode("ascii", "replace")
    if name and name.isprintable():
        return name
    return "a section"
