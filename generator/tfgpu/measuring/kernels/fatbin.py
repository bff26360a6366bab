"""NVIDIA's fatbin container: the kernels of one source file, once for each target."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import lz4.block
import zstandard

from tfgpu.measuring.kernels.library import Group, Ptx
from tfgpu.measuring.kernels.span import DamageError, Span
from tfgpu.model.capability import Capability
from tfgpu.model.version import Version

_SIGNATURE = b"\x50\xed\x55\xba\x01\x00\x10\x00"
_HEADER_SIZE = 16
_ENTRY_MARK = b"\x01\x01"
_SMALLEST_ENTRY_HEADER = 48

# An entry's kinds.
_PTX = 1
_MACHINE_CODE = 2
# An entry's flags.
_LZ4 = 0x2000
_ZSTANDARD = 0x8000
_EXACT = 0x100000

_FIRST_WITH_SUFFIX = Capability(9, 0)
_TARGET = re.compile(rb"^\s*\.target\s+sm_([0-9]{2,3})([af]?)\b", re.MULTILINE)
_PTX_PREAMBLE = 16_384
# An LZ4 block unpacks only as a whole, and the library then copies it.
MAX_PTX_BYTES = 128_000_000


class Entry(NamedTuple):
    """The kernels for one target. `exact` is the header's flag for a target such as sm_90a."""

    is_ptx: bool
    capability: Capability
    exact: bool
    version: tuple[int, int]
    header: Span
    payload: Span

    def code(self, limit: int = MAX_PTX_BYTES) -> bytes:
        """Return up to `limit` bytes of its code, unpacked."""
        packed_size, flags = self.header.unpack("<16xI20xQ")
        if not flags & (_LZ4 | _ZSTANDARD):
            return self.payload.head(limit)
        (size,) = self.header.unpack("<56xQ")
        place = f"the PTX at byte {self.payload.start:,}"
        if max(size, packed_size) > MAX_PTX_BYTES:
            raise DamageError(f"{place} claims to be over {MAX_PTX_BYTES // 1_000_000} MB")
        data = self.payload.head(packed_size)
        limit = min(size, limit)
        try:
            if flags & _ZSTANDARD:
                return zstandard.ZstdDecompressor().stream_reader(data).read(limit)
            return bytes(lz4.block.decompress(data, uncompressed_size=size)[:limit])
        except (lz4.block.LZ4BlockError, zstandard.ZstdError) as error:
            raise DamageError(f"{place} does not unpack") from error


def single(data: Span) -> list[Entry] | None:
    """Return the entries of the container that `data` is, or None if it is none."""
    if data.head(len(_SIGNATURE)) != _SIGNATURE:
        return None
    return list(_runnable(_entries(data, 0)))


def packed(section: Span) -> Iterator[Group]:
    """Yield the containers of a section that holds nothing else, so anything else is damage."""
    position = 0
    while True:
        offset = section.find(_SIGNATURE, position)
        gap_end = section.size if offset is None else offset
        gap = section.part(position, gap_end - position, "a gap")
        if not gap.is_blank():
            raise DamageError(
                f"{section.name} holds something other than a container at byte {gap.start:,}"
            )
        if offset is None:
            return
        entries = _entries(section, offset)
        yield from _contents(entries)
        position = offset + _HEADER_SIZE + entries.size


def scattered(data: Span) -> Iterator[Group]:
    """Yield the containers that lie among other data, as TensorFlow's generated kernels do."""
    position = 0
    while (offset := data.find(_SIGNATURE, position)) is not None:
        position = offset + len(_SIGNATURE)
        # A program that handles containers holds the signature too, with no entry after it.
        if data.head(2, offset + _HEADER_SIZE + 2) == _ENTRY_MARK:
            entries = _entries(data, offset)
            yield from _contents(entries)
            position = offset + _HEADER_SIZE + entries.size


def _entries(data: Span, offset: int) -> Span:
    (size,) = data.unpack("<8xQ", offset)
    return data.part(offset + _HEADER_SIZE, size, "a container")


def _contents(entries: Span) -> Iterator[Group]:
    """Yield the container as a group of one, unless it holds nothing that a driver can run."""
    plain: set[Capability] = set()
    exact: set[Capability] = set()
    ptx: set[Ptx] = set()
    for entry in _runnable(entries):
        if entry.is_ptx:
            suffix = _suffix(entry)
            version = Version.parse("{}.{}".format(*entry.version))
            ptx.add(Ptx(entry.capability, version, exact=bool(suffix), family=suffix == "f"))
        elif entry.exact:
            exact.add(entry.capability)
        else:
            plain.add(entry.capability)
    if plain or exact or ptx:
        yield Group(
            sm=tuple(sorted(plain | exact)),
            ptx=tuple(sorted(ptx)),
            containers=1,
            exact_sm=tuple(sorted(exact - plain)),
        )


def _runnable(entries: Span) -> Iterator[Entry]:
    """Yield a container's entries of PTX and of machine code."""
    position = 0
    while position < entries.size:
        kind, mark, header_size, size, minor, major, number, flags = entries.unpack(
            "<H2sIQ8xHHI8xQ", position
        )
        if mark != _ENTRY_MARK or header_size < _SMALLEST_ENTRY_HEADER:
            raise DamageError(
                f"a container has no entry at byte {entries.start + position:,}, where one is due"
            )
        header = entries.part(position, header_size, "an entry")
        payload = entries.part(position + header_size, size, "an entry's code")
        position += header_size + size
        if kind not in (_PTX, _MACHINE_CODE):
            continue
        if not 10 <= number <= 999:
            raise DamageError(
                f"the entry at byte {header.start:,} is for sm_{number}, which is no capability"
            )
        yield Entry(
            is_ptx=kind == _PTX,
            capability=Capability.from_number(number),
            exact=bool(flags & _EXACT),
            version=(major, minor),
            header=header,
            payload=payload,
        )


def _suffix(entry: Entry) -> str:
    """Return the letter after the target of a PTX entry, such as the `a` of sm_90a.

    It is read from the text: TensorFlow 2.16's generated kernels do not set the flag for it.
    """
    if entry.capability < _FIRST_WITH_SUFFIX:
        return ""
    target = _TARGET.search(entry.code(_PTX_PREAMBLE))
    if not target:
        raise DamageError(
            f"the PTX for {entry.capability} at byte {entry.payload.start:,} names no target"
        )
    return target[2].decode()
