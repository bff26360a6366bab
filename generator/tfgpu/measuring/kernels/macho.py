"""The sections of a Mach-O file, the format of macOS."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from tfgpu.measuring.kernels.span import DamageError, Span, section_name


class _Layout(NamedTuple):
    header_size: int
    segment_command: int
    # The `struct` format for a segment's offset, size and number of sections.
    segment: str
    # The `struct` format for a section's name, size, offset and flags.
    section: str


_UNIVERSAL = b"\xca\xfe\xba\xbe"
# A Java class has the same magic, and its version where the count of slices would be.
_JAVA_FIRST_VERSION = 45
_X86_64 = 0x01000007
# By magic, for 32 and for 64 bits.
_LAYOUTS = {
    b"\xce\xfa\xed\xfe": _Layout(28, 0x01, "<32xII8xI4x", "<16s20xII12xI8x"),
    b"\xcf\xfa\xed\xfe": _Layout(32, 0x19, "<40xQQ8xI4x", "<16s24xQI12xI12x"),
}
# The types of section that have no bytes in the file.
_ZERO_FILLED = (0x01, 0x0C, 0x12)


def recognises(head: bytes) -> bool:
    if head.startswith(_UNIVERSAL):
        return 0 < int.from_bytes(head[4:8], "big") < _JAVA_FIRST_VERSION
    return head[:4] in _LAYOUTS


def image(file: Span) -> Span:
    """Return the file itself or, of a universal one, its x86-64 slice or else its first."""
    magic, count = file.unpack(">4sI")
    if magic != _UNIVERSAL:
        return file
    slices: dict[int, Span] = {}
    for index in range(count):
        cpu, offset, size = file.unpack(">I4xII4x", 8 + 20 * index)
        slices[cpu] = file.part(offset, size, "a slice")
    return slices.get(_X86_64) or next(iter(slices.values()))


def sections(image: Span) -> Iterator[Span]:
    """Yield the sections that have bytes in the file."""
    magic, count = image.unpack("<4s12xI")
    if magic not in _LAYOUTS:
        raise DamageError(
            "a slice of the universal file is not Mach-O for a little-endian processor"
        )
    layout = _LAYOUTS[magic]
    position = layout.header_size
    for _ in range(count):
        kind, size = image.unpack("<II", position)
        if size < 8:
            raise DamageError(
                f"the load command at byte {image.start + position:,} is shorter than its header"
            )
        if kind == layout.segment_command:
            command = image.part(position, size, "a load command")
            yield from _sections_of_segment(image, command, layout)
        position += size


def _sections_of_segment(image: Span, command: Span, layout: _Layout) -> Iterator[Span]:
    offset, size, count = command.unpack(layout.segment)
    segment = image.part(offset, size, "a segment")
    if not segment.size:
        return
    for index in range(count):
        position = struct.calcsize(layout.segment) + index * struct.calcsize(layout.section)
        name, size, offset, flags = command.unpack(layout.section, position)
        section_type = flags & 0xFF
        if section_type not in _ZERO_FILLED and size:
            yield image.part(offset, size, section_name(name))
