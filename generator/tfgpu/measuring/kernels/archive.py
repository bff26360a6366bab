"""The files inside a wheel, a conda package or a compressed tar archive, one stream after another."""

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

# What the unpackers raise on bad bytes. RuntimeError is zipfile's word for a password or an unknown method.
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

_ZIP_MEMBER, _ZIP_END = b"PK\x03\x04", b"PK\x05\x06"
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
    """Each regular file's name and bytes. A stream is good until the next is asked for."""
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
                if name.startswith("pkg-") and name.endswith(".tar.zst") and "/" not in name:
                    unpacker = zstandard.ZstdDecompressor()
                    yield from _tar(unpacker.stream_reader(stream, read_across_frames=True))
                else:
                    yield name, stream


def _lists_everything(file: Span, listed: list[zipfile.ZipInfo]) -> bool:
    """A zip's list of files has no checksum, and zipfile passes in silence over what a damaged one hides."""
    if not listed:
        return file.head(4) == _ZIP_END
    end = file.head(_ZIP_END_REACH, max(0, file.size - _ZIP_END_REACH)).rpartition(_ZIP_END)[2]
    count = int.from_bytes(end[6:8], "little")
    return count in (len(listed), _ZIP64_COUNT) and all(
        item.compress_size or not item.file_size for item in listed
    )


def _tar(stream: IO[bytes]) -> Members:
    with stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name.removeprefix("./"), content
        # tarfile takes a bad header for the end of the archive. The checksum at the end of the stream tells.
        while stream.read(CHUNK):
            pass
