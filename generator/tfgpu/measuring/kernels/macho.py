"""The sections of a Mach-O file, the format of macOS."""

import struct
from collections.abc import Iterator

from tfgpu.measuring.kernels.span import DamageError, Span

_UNIVERSAL = b"\xca\xfe\xba\xbe"
_JAVA_FIRST_VERSION = (
    45  # A class file has the same magic, and its version where the count of slices would be.
)
_X86_64 = 0x01000007
# By magic (32 or 64 bits): the header's size, the number of the segment command, a segment, a section.
_LAYOUTS = {
    b"\xce\xfa\xed\xfe": (28, 0x01, "<32xII8xI4x", "<16s20xII12xI8x"),
    b"\xcf\xfa\xed\xfe": (32, 0x19, "<40xQQ8xI4x", "<16s24xQI12xI12x"),
}
_ZERO_FILLED = (0x01, 0x0C, 0x12)


def recognises(head: bytes) -> bool:
    if head.startswith(_UNIVERSAL):
        return 0 < int.from_bytes(head[4:8], "big") < _JAVA_FIRST_VERSION
    return head[:4] in _LAYOUTS


def image(file: Span) -> Span:
    """The file itself or, of a universal one, the x86-64 slice if there is one, else the first."""
    magic, count = file.unpack(">4sI")
    if magic != _UNIVERSAL:
        return file
    slices: dict[int, Span] = {}
    for index in range(count):
        cpu, offset, size = file.unpack(">I4xII4x", 8 + 20 * index)
        slices[cpu] = file.part(offset, size, "a slice")
    return slices.get(_X86_64) or next(iter(slices.values()))


def sections(image: Span) -> Iterator[Span]:
    """Those that have bytes in the file."""
    magic, count = image.unpack("<4s12xI")
    if magic not in _LAYOUTS:
        raise DamageError(
            "a slice of the universal file is not Mach-O for a little-endian processor"
        )
    position, segment_command, segment, section = _LAYOUTS[magic]
    for _ in range(count):
        kind, size = image.unpack("<II", position)
        if size < 8:
            raise DamageError(
                f"the load command at byte {image.start + position:,} is shorter than its header"
            )
        if kind == segment_command:
            yield from _segment(
                image, image.part(position, size, "a load command"), segment, section
            )
        position += size


def _segment(image: Span, command: Span, segment: str, section: str) -> Iterator[Span]:
    offset, size, count = command.unpack(segment)
    if not image.part(offset, size, "a segment").size:
        return
    for index in range(count):
        label, size, offset, flags = command.unpack(
            section, struct.calcsize(segment) + index * struct.calcsize(section)
        )
        if flags & 0xFF not in _ZERO_FILLED and size:
            name = label.partition(b"\0")[0].decode("ascii", "replace")
            yield image.part(offset, size, name if name.isprintable() and name else "a section")
