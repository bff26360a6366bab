"""Rewrites a library's PTX for 3.5 as PTX for 3.0.

All other entries stay, so other cards keep their code.
"""

import os
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

from .elf import Library, Span, UnexpectedError
from .lz4 import Lz4

FROM = 35
FOR = 30
SECTION = b".nv_fatbin"

# The section is a row of containers (fatbins), each a row of entries.
_SIGNATURE = 0xBA55ED50
# The signature, and the size of its entries.
_CONTAINER = struct.Struct("<I4xQ")
# The kind, the sizes of the header, the room and the packed code, the target, flags, and the
# unpacked size.
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PACKED_SIZE_AT = 16
_TARGET_AT = 28
_SIZE_AT = 56
_PTX = 1
_PACKED = 0x2000
_MOST_THREADS = 4

# A 64-bit maximum needs 3.2. The loop stores the larger value unless another thread was first.
_ATOMIC_MAXIMUM = re.compile(rb"(?<=\s)atom\.global\.max\.u64\s+(%\w+), (\[[^\]]+\]), (%\w+);")
_LOOP = rb"""{
.reg .u64 seen, larger, found;
.reg .pred changed;
ld.volatile.global.u64 found, \2;
AGAIN:
mov.u64 seen, found;
max.u64 larger, seen, \3;
atom.global.cas.b64 found, \2, seen, larger;
setp.ne.u64 changed, found, seen;
@changed bra AGAIN;
mov.u64 \1, found;
}"""


def rewritten(ptx: bytes) -> bytes:
    """Return the PTX without what 3.0 lacks."""
    ptx = ptx.replace(b".target sm_%d" % FROM, b".target sm_%d" % FOR)
    # This is a load through a cache that came with 3.5.
    ptx = ptx.replace(b"ld.global.nc", b"ld.global")
    if b"atom.global.max.u64" in ptx:  # The plain search is far quicker than the pattern's.
        ptx = _ATOMIC_MAXIMUM.sub(_LOOP, ptx)
    return ptx


def retarget(library: Library, lz4: Lz4) -> None:
    """Rewrite each of the library's entries for 3.5, within the room that it has."""

    def rewrite(at: int) -> None:
        _, header, room, packed_size, _, flags, size = _ENTRY.unpack(library.read(at, _ENTRY.size))
        if not flags & _PACKED:
            raise UnexpectedError("some of its PTX is not packed")
        text = lz4.unpack(library.read(at + header, packed_size), size).rstrip(b"\0")
        block, size = lz4.pack(rewritten(text), room)
        library.write(at + header, block.ljust(room, b"\0"))
        library.write(at + _PACKED_SIZE_AT, struct.pack("<I", len(block)))
        library.write(at + _TARGET_AT, struct.pack("<I", FOR))
        library.write(at + _SIZE_AT, struct.pack("<Q", size))

    entries = list(_ptx_entries(library, library.sections[SECTION]))
    if not entries:
        raise UnexpectedError(f"it has no PTX for sm_{FROM}")
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        list(pool.map(rewrite, entries))


def _ptx_entries(library: Library, section: Span) -> Iterator[int]:
    """Yield the offset of each entry of PTX for 3.5."""
    at = section.start
    while at < section.start + section.size:
        signature, size = _CONTAINER.unpack(library.read(at, _CONTAINER.size))
        if signature != _SIGNATURE:
            raise UnexpectedError(f"it has no container of kernels at byte {at}")
        at += _CONTAINER.size
        end = at + size
        while at < end:
            kind, header, room, _, target, _, _ = _ENTRY.unpack(library.read(at, _ENTRY.size))
            if (kind, target) == (_PTX, FROM):
                yield at
            at += header + room
