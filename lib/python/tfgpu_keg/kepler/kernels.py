"""Rewrites a library's PTX for 3.5 as PTX for 3.0. All other entries stay, so other cards keep their code."""

import os
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

from .elf import Library, Span, UnexpectedError
from .lz4 import Lz4

FROM, FOR = 35, 30
SECTION = b".nv_fatbin"

# docs/kernels.md has the layout of a container.
_SIGNATURE = 0xBA55ED50
_CONTAINER = struct.Struct("<I4xQ")
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PACKED_SIZE_AT, _TARGET_AT, _SIZE_AT = 16, 28, 56
_PTX, _PACKED = 1, 0x2000
_MOST_THREADS = 4

# A 64-bit maximum needs 3.2. The loop stores the larger value unless another thread got there first.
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
    """`ld.global.nc` is a load through a cache that 3.0 lacks."""
    ptx = ptx.replace(b".target sm_%d" % FROM, b".target sm_%d" % FOR).replace(
        b"ld.global.nc", b"ld.global"
    )
    return _ATOMIC_MAXIMUM.sub(_LOOP, ptx) if b"atom.global.max.u64" in ptx else ptx


def retarget(library: Library, lz4: Lz4) -> None:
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
    at = section.start
    while at < section.start + section.size:
        signature, size = _CONTAINER.unpack(library.read(at, _CONTAINER.size))
        if signature != _SIGNATURE:
            raise UnexpectedError(f"it has no container of kernels at byte {at}")
        at, end = at + _CONTAINER.size, at + _CONTAINER.size + size
        while at < end:
            kind, header, room, _, target, _, _ = _ENTRY.unpack(library.read(at, _ENTRY.size))
            if (kind, target) == (_PTX, FROM):
                yield at
            at += header + room
