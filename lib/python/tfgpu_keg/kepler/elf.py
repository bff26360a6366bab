"""Reads and edits a 64-bit ELF library in place.

One library is over a gigabyte, so only the parts that are asked for are read.
"""

import os
import struct
from typing import Dict, List, NamedTuple

# The table of sections' offset, their number, and which of them holds their names.
_FILE_HEADER = struct.Struct("<40xQ12xHH")
# The name's offset, and the section's start and size.
_SECTION_HEADER = struct.Struct("<I20xQQ24x")
# The name's offset, the kind, and the symbol's start and size.
_SYMBOL = struct.Struct("<IB3xQQ")
_KIND_MASK = 0xF
_FUNCTION = 2


class UnexpectedError(Exception):
    """The wheel is not as the adaptation needs it."""


class Span(NamedTuple):
    """A part of a library. In these, the code lies at the same offset in the file as in memory."""

    start: int
    size: int


class Library:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        table_start, count, names_index = _FILE_HEADER.unpack(self.read(0, _FILE_HEADER.size))
        table = self.read(table_start, _SECTION_HEADER.size * count)
        headers = list(_SECTION_HEADER.iter_unpack(table))
        _, names_start, names_size = headers[names_index]
        names = self.read(names_start, names_size)

        self.sections: Dict[bytes, Span] = {}
        for name_offset, start, size in headers:
            name = names[name_offset:].partition(b"\0")[0]
            self.sections[name] = Span(start, size)

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, start)

    def write(self, start: int, data: bytes) -> None:
        os.pwrite(self._descriptor, data, start)

    def functions(self, *prefixes: bytes) -> List[List[Span]]:
        """Return for each prefix the functions, local ones too, whose names begin with it."""
        names = self.read(*self.sections[b".strtab"])
        symbols = self.read(*self.sections[b".symtab"])
        found: Dict[bytes, List[Span]] = {prefix: [] for prefix in prefixes}
        for name_offset, kind, start, size in _SYMBOL.iter_unpack(symbols):
            if kind & _KIND_MASK == _FUNCTION and size and names.startswith(prefixes, name_offset):
                matching = next(text for text in prefixes if names.startswith(text, name_offset))
                found[matching].append(Span(start, size))
        return list(found.values())
