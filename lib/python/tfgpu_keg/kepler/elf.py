"""Reads and edits a 64-bit ELF library in place. One is over a gigabyte, so only the parts asked for are read."""

import os
import struct
from typing import Dict, List, NamedTuple


class UnexpectedError(Exception):
    """The wheel is not as the adaptation needs it."""


class Span(NamedTuple):
    """In these libraries the code lies at the same offset in the file as in memory."""

    start: int
    size: int


class Library:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        table, count, names_index = struct.unpack("<40xQ12xHH", self.read(0, 64))
        rows = list(struct.iter_unpack("<I20xQQ24x", self.read(table, 64 * count)))
        names = self.read(*rows[names_index][1:])
        self.sections: Dict[bytes, Span] = {
            names[at:].partition(b"\0")[0]: Span(*span) for at, *span in rows
        }

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, start)

    def write(self, start: int, data: bytes) -> None:
        os.pwrite(self._descriptor, data, start)

    def functions(self, *beginnings: bytes) -> List[List[Span]]:
        """For each of `beginnings`, the functions whose names begin so. Local ones count."""
        names, symbols = (self.read(*self.sections[each]) for each in (b".strtab", b".symtab"))
        found: List[List[Span]] = [[] for _ in beginnings]
        for name, kind, start, size in struct.iter_unpack("<IB3xQQ", symbols):
            if kind & 0xF == 2 and size and names.startswith(beginnings, name):
                index = next(
                    index for index, each in enumerate(beginnings) if names.startswith(each, name)
                )
                found[index].append(Span(start, size))
        return found
