"""The sections of an ELF file."""

import struct
from collections.abc import Iterator

from tfgpu.measuring.kernels.span import DamageError, Span

_BYTE_ORDERS = {1: "<", 2: ">"}
# By word size: the file's header, a segment's offset and size, a section's name, type, offset, size, link.
_LAYOUTS = {
    1: ("28xII6xHHHHH", "4xI8xI12x", "II8xIII12x"),
    2: ("32xQQ6xHHHHH", "8xQ16xQ16x", "II16xQQI20x"),
}
_TYPES_WITHOUT_BYTES = (0, 8)  # SHT_NULL, SHT_NOBITS
_SHN_XINDEX = 0xFFFF


def recognises(head: bytes) -> bool:
    return head.startswith(b"\x7fELF")


def sections(file: Span) -> Iterator[Span]:
    """Those that have bytes in the file. There are none in a library that was stripped of its section table."""
    word_size, byte_order = file.unpack("4xBB")
    if word_size not in _LAYOUTS or byte_order not in _BYTE_ORDERS:
        raise DamageError("the ELF header names an unknown word size or byte order")
    header, segment, section = (_BYTE_ORDERS[byte_order] + layout for layout in _LAYOUTS[word_size])
    segments_at, table_at, segment_size, segments, section_size, count, names_index = file.unpack(
        header
    )

    if not table_at:
        # The section table ends a file and so shows a cut. Without it, the segments must.
        for index in range(segments):
            offset, size = file.unpack(segment, segments_at + index * segment_size)
            file.part(offset, size, "a segment")
        return

    # Numbers that are too large for the header are kept in the first section.
    *_, large_count, large_index = file.part(table_at, section_size, "the section table").unpack(
        section
    )
    count, names_index = (
        count or large_count,
        large_index if names_index == _SHN_XINDEX else names_index,
    )
    if section_size != struct.calcsize(section) or names_index >= count:
        raise DamageError("the ELF header does not describe a section table")
    table = file.part(table_at, count * section_size, "the section table")
    _, _, offset, size, _ = table.unpack(section, names_index * section_size)
    names = file.part(offset, size, "the list of section names")

    for index in range(count):
        name_at, kind, offset, size, _ = table.unpack(section, index * section_size)
        if kind not in _TYPES_WITHOUT_BYTES and size:
            name = names.head(32, name_at).partition(b"\0")[0].decode("ascii", "replace")
            yield file.part(offset, size, name if name.isprintable() and name else "a section")
