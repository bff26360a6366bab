"""The files inside a wheel, a conda package or a compressed tar archive, as streams."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

import zstandard

from tfgpu.measuring.kernels.span import CHUNK, Span

Members = Iterator[tuple[str, IO[bytes]]]

# What the unpackers raise on bad bytes. zipfile raises RuntimeError for a password or an unknown
# method of compression.
ERRORS = (
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)

_ZIP_MEMBER = b"PK\x03\x04"
_ZIP_END = b"PK\x05\x06"
_ZIP_END_REACH = 22 + 0xFFFF  # The last record, and a comment after it.
_ZIP64_COUNT = 0xFFFF
_TAR_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"BZh": bz2.open,
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
}


def recognises(head: bytes) -> bool:
    return head.startswith((_ZIP_MEMBER, _ZIP_END, *_TAR_OPENERS))


def members(file: IO[bytes]) -> Members:
    """Yield each regular file's name and bytes. A stream is good until the next is asked for."""
    head = file.read(8)
    file.seek(0)
    for magic, unpack in _TAR_OPENERS.items():
        if head.startswith(magic):
            return _tar(unpack(file))
    return _zip(file)


def _zip(file: IO[bytes]) -> Members:
    with zipfile.ZipFile(file) as archive:
        if not _lists_everything(Span.whole(file), archive.infolist()):
            raise zipfile.BadZipFile("its list of files is incomplete")
        for member in archive.infolist():
            name = member.filename
            with archive.open(member) as stream:
                if _is_conda_payload(name):
                    unpacker = zstandard.ZstdDecompressor()
                    yield from _tar(unpacker.stream_reader(stream, read_across_frames=True))
                else:
                    yield name, stream


def _is_conda_payload(name: str) -> bool:
    """A .conda file is a zip that holds the package's files in a tar archive of this name."""
    return name.startswith("pkg-") and name.endswith(".tar.zst") and "/" not in name


def _lists_everything(file: Span, listed: list[zipfile.ZipInfo]) -> bool:
    """Return whether a zip's list of files agrees with its last record.

    The list has no checksum, and zipfile passes in silence over what a damaged one hides.
    """
    if not listed:
        return file.head(4) == _ZIP_END
    tail = file.head(_ZIP_END_REACH, offset=max(0, file.size - _ZIP_END_REACH))
    last_record = tail.rpartition(_ZIP_END)[2]
    stated_count = int.from_bytes(last_record[6:8], "little")
    has_emptied_member = any(member.file_size and not member.compress_size for member in listed)
    return stated_count in (len(listed), _ZIP64_COUNT) and not has_emptied_member


def _tar(stream: IO[bytes]) -> Members:
    with stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name.removeprefix("./"), content
        # tarfile takes a bad header for the end of the archive. Reading on reaches the checksum
        # at the end of the stream, which tells.
        while stream.read(CHUNK):
            pass
