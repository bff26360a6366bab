"""LZ4 blocks, as NVIDIA packs PTX. The lock pins the library, so every machine packs alike."""

import ctypes
from typing import Tuple

from .elf import UnexpectedError

# The first packs about as NVIDIA did. A few entries need the second, which is far slower, to fit.
_LEVELS = (9, 12)
_LONGEST_ENDING = 1024


class Lz4:
    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)

    def unpack(self, block: bytes, size: int) -> bytes:
        text = ctypes.create_string_buffer(size)
        if self._library.LZ4_decompress_safe(block, text, len(block), size) != size:
            raise UnexpectedError("some of its PTX does not unpack")
        return text.raw

    def pack(self, text: bytes, room: int) -> Tuple[bytes, int]:
        """Return a block that fills `room` to within a byte, and the size that it unpacks to.

        It unpacks to `text`, some spaces and a NUL. An entry with room to spare would be unlike
        any that nvcc writes, and no driver is at hand to try one on.
        """
        block = self._compress(text, room - 2)
        # A block ends in a run of literals, which is written again with the spaces added.
        literals = _final_literals(block, text)
        block = block[: -len(_literal_run(literals))]
        left = room - len(block)
        # Besides its token, a long run needs a byte of length for about every 255.
        length_bytes = (left + 240) // 256
        padded = literals.ljust(left - 2 - length_bytes) + b"\0"
        return block + _literal_run(padded), len(text) - len(literals) + len(padded)

    def _compress(self, text: bytes, room: int) -> bytes:
        buffer = ctypes.create_string_buffer(room)
        for level in _LEVELS:
            size = self._library.LZ4_compress_HC(text, buffer, len(text), room, level)
            if size:
                return buffer.raw[:size]
        raise UnexpectedError("some of its PTX does not fit back into its place")


def _final_literals(block: bytes, text: bytes) -> bytes:
    """Return the end of `text` that its compressed `block` holds as it is."""
    lengths = range(1, min(len(text) + 1, _LONGEST_ENDING))
    longest = max(length for length in lengths if block.endswith(_literal_run(text[-length:])))
    return text[-longest:]


def _literal_run(data: bytes) -> bytes:
    """Encode `data` uncompressed.

    Its length is in the upper half of the first byte. From 15 on, further bytes add to that.
    """
    if len(data) < 15:
        return bytes([len(data) << 4]) + data
    full, rest = divmod(len(data) - 15, 255)
    return b"\xf0" + b"\xff" * full + bytes([rest]) + data
