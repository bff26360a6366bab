"""The sections of an ELF file."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from tfgpu.measuring.kernels.span import DamageError, Span, section_name


class _Layouts(NamedTuple):
    """The `struct` formats that pick out what is needed from each kind of header."""

    # Where the tables of segments and of sections start; each table's entry size and count; and
    # the index of the section that holds the names.
    file: str
    # A segment's offset and size.
    segment: str
    # A section's name, type, offset, size and link.
    section: str


_BYTE_ORDERS = {1: "<", 2: ">"}
_LAYOUTS_BY_WORD_SIZE = {
    1: _Layouts("28xII6xHHHHH", "4xI8xI12x", "II8xIII12x"),
    2: _Layouts("32xQQ6xHHHHH", "8xQ16xQ16x", "II16xQQI20x"),
}
_TYPES_WITHOUT_BYTES = (0, 8)  # SHT_NULL, SHT_NOBITS
_SHN_XINDEX = 0xFFFF


def recognises(head: bytes) -> bool:
    return head.startswith(b"\x7fELF")


def sections(file: Span) -> Iterator[Span]:
    """Yield the sections that have bytes in the file. A stripped library may have none."""
    layouts = _layouts(file)
    header = file.unpack(layouts.file)
    segments_at, table_at, segment_size, segment_count, entry_size, count, names_index = header
    if not table_at:
        # The section table ends a file and so shows a cut. Without it, the segments must.
        for index in range(segment_count):
            offset, size = file.unpack(layouts.segment, segments_at + index * segment_size)
            file.part(offset, size, "a segment")
        return

    # Numbers that are too large for the header are kept in the first section.
    first_entry = file.part(table_at, entry_size, "the section table")
    *_, large_count, large_index = first_entry.unpack(layouts.section)
    if count == 0:
        count = large_count
    if names_index == _SHN_XINDEX:
        names_index = large_index
    if entry_size != struct.calcsize(layouts.section) or names_index >= count:
        raise DamageError("the ELF header does not describe a section table")

    table = file.part(table_at, count * entry_size, "the section table")
    _, _, offset, size, _ = table.unpack(layouts.section, names_index * entry_size)
    names = file.part(offset, size, "the list of section names")
    for index in range(count):
        name_at, kind, offset, size, _ = table.unpack(layouts.section, index * entry_size)
        if kind not in _TYPES_WITHOUT_BYTES and size:
            yield file.part(offset, size, section_name(names.head(32, name_at)))


def _layouts(file: Span) -> _Layouts:
    word_size, byte_order = file.unpack("4xBB")
    if word_size not in _LAYOUTS_BY_WORD_SIZE or byte_order not in _BYTE_ORDERS:
        raise DamageError("the ELF header names an unknown word size or byte order")
    prefix = _BYTE_ORDERS[byte_order]
    return _Layouts(*(prefix + layout for layout in _LAYOUTS_BY_WORD_SIZE[word_size]))
