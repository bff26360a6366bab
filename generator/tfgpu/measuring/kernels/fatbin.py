"""NVIDIA's fatbin container: the kernels of one source file, once for each target. docs/kernels.md has the layout."""

import re
from collections.abc import Iterator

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

_PTX, _MACHINE_CODE = 1, 2
_LZ4, _ZSTANDARD, _EXACT = 0x2000, 0x8000, 0x100000

_FIRST_WITH_SUFFIX = Capability(9, 0)
_TARGET = re.compile(rb"^\s*\.target\s+sm_([0-9]{2,3})([af]?)\b", re.MULTILINE)
_PTX_PREAMBLE = 16_384
# An LZ4 block unpacks only as a whole, and the library then copies it.
MAX_PTX_BYTES = 128_000_000


def packed(section: Span) -> Iterator[Group]:
    """The containers of a section that holds nothing else, so that anything else is damage."""
    position = 0
    while True:
        offset = section.find(_SIGNATURE, position)
        gap = section.part(position, (section.size if offset is None else offset) - position, "a gap")
        if not gap.is_blank():
            raise DamageError(f"{section.name} holds something other than a container at byte {gap.start:,}")
        if offset is None:
            return
        entries = _entries(section, offset)
        yield from _contents(entries)
        position = offset + _HEADER_SIZE + entries.size


def scattered(data: Span) -> Iterator[Group]:
    """The containers that lie among other data, as TensorFlow's generated kernels do."""
    position = 0
    while (offset := data.find(_SIGNATURE, position)) is not None:
        position = offset + len(_SIGNATURE)
        # A program that writes or reads containers holds the signature too, with no entry after it.
        if data.head(2, offset + _HEADER_SIZE + 2) == _ENTRY_MARK:
            entries = _entries(data, offset)
            yield from _contents(entries)
            position = offset + _HEADER_SIZE + entries.size


def _entries(data: Span, offset: int) -> Span:
    (size,) = data.unpack("<8xQ", offset)
    return data.part(offset + _HEADER_SIZE, size, "a container")


def _contents(entries: Span) -> Iterator[Group]:
    """The container as a group of one, unless it holds nothing that a driver can run."""
    plain: set[Capability] = set()
    exact: set[Capability] = set()
    ptx: set[Ptx] = set()
    position = 0
    while position < entries.size:
        kind, mark, header_size, size, minor, major, number, flags = entries.unpack("<H2sIQ8xHHI8xQ", position)
        if mark != _ENTRY_MARK or header_size < _SMALLEST_ENTRY_HEADER:
            raise DamageError(f"a container has no entry at byte {entries.start + position:,}, where one is due")
        header = entries.part(position, header_size, "an entry")
        payload = entries.part(position + header_size, size, "an entry's code")
        position += header_size + size
        if kind not in (_PTX, _MACHINE_CODE):
            continue
        if not 10 <= number <= 999:
            raise DamageError(f"the entry at byte {header.start:,} is for sm_{number}, which is no capability")
        capability = Capability.from_number(number)
        if kind == _MACHINE_CODE:
            (exact if flags & _EXACT else plain).add(capability)
        else:
            suffix = _suffix(header, payload, capability) if capability >= _FIRST_WITH_SUFFIX else ""
            ptx.add(Ptx(capability, Version.parse(f"{major}.{minor}"), exact=bool(suffix), family=suffix == "f"))
    if plain or exact or ptx:
        yield Group(tuple(sorted(plain | exact)), tuple(sorted(ptx)), 1, tuple(sorted(exact - plain)))


def _suffix(header: Span, payload: Span, capability: Capability) -> str:
    """The `a` of sm_90a. It is read from the text: TensorFlow 2.16's generated kernels do not set the flag for it."""
    target = _TARGET.search(_preamble(header, payload))
    if not target:
        raise DamageError(f"the PTX for {capability} at byte {payload.start:,} names no target")
    return target[2].decode()


def _preamble(header: Span, payload: Span) -> bytes:
    packed_size, flags = header.unpack("<16xI20xQ")
    if not flags & (_LZ4 | _ZSTANDARD):
        return payload.head(_PTX_PREAMBLE)
    (size,) = header.unpack("<56xQ")
    if max(size, packed_size) > MAX_PTX_BYTES:
        raise DamageError(f"the PTX at byte {payload.start:,} claims to be over {MAX_PTX_BYTES // 1_000_000} MB")
    data = payload.head(packed_size)
    try:
        if flags & _ZSTANDARD:
            return zstandard.ZstdDecompressor().stream_reader(data).read(_PTX_PREAMBLE)
        return bytes(lz4.block.decompress(data, uncompressed_size=size)[:_PTX_PREAMBLE])
    except (lz4.block.LZ4BlockError, zstandard.ZstdError) as error:
        raise DamageError(f"the PTX at byte {payload.start:,} does not unpack") from error
