"""LZ4 blocks, as NVIDIA packs PTX. The lock pins the library, so every machine packs the same bytes."""

import ctypes
from typing import Tuple

from .elf import UnexpectedError

# The first packs about as NVIDIA did. A few entries need the second, which is far slower, to fit their place.
LEVELS = (9, 12)
LONGEST_ENDING = 1024


class Lz4:
    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)

    def unpack(self, block: bytes, size: int) -> bytes:
        text = ctypes.create_string_buffer(size)
        if self._library.LZ4_decompress_safe(block, text, len(block), size) != size:
            raise UnexpectedError("some of its PTX does not unpack")
        return text.raw

    def pack(self, text: bytes, room: int) -> Tuple[bytes, int]:
        """A block that fills `room`, to within a byte, and the size that it unpacks to: `text`, spaces and a NUL.

        An entry with room to spare would be unlike any that nvcc writes, and no driver is at hand to try one on.
        """
        buffer = ctypes.create_string_buffer(room)
        sizes = (
            self._library.LZ4_compress_HC(text, buffer, len(text), room - 2, level)
            for level in LEVELS
        )
        size = next(filter(None, sizes), 0)
        if not size:
            raise UnexpectedError("some of its PTX does not fit back into its place")
        block = buffer.raw[:size]
        # A block ends in plain bytes, and the spaces join those.
        plain = max(
            n
            for n in range(1, min(len(text) + 1, LONGEST_ENDING))
            if block.endswith(_plain_run(text[-n:]))
        )
        block = block[: -len(_plain_run(text[-plain:]))]
        left = room - len(block)
        ending = text[-plain:].ljust(left - 2 - (left + 240) // 256) + b"\0"
        return block + _plain_run(ending), len(text) - plain + len(ending)


def _plain_run(data: bytes) -> bytes:
    """Its length is in the upper half of the first byte. From 15 on, more bytes add to it."""
    if len(data) < 15:
        return bytes([len(data) << 4]) + data
    full, rest = divmod(len(data) - 15, 255)
    return b"\xf0" + b"\xff" * full + bytes([rest]) + data
