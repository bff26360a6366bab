"""From a file on disk to its libraries, with every failure put into words."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tfgpu.measuring.kernels import archive, binary
from tfgpu.measuring.kernels.library import Library
from tfgpu.measuring.kernels.span import CHUNK, DamageError
from tfgpu_cli.errors import InputError, TfgpuError

_HEAD = 8
_IN_MEMORY = 16 * CHUNK
_ACCEPTED = "a wheel, a conda package or a shared library"


def read(path: Path) -> tuple[Library, ...]:
    """Return the libraries that have kernels, by name. The file's content tells its kind."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file. Name {_ACCEPTED}.")
        with path.open("rb") as file:
            libraries = [library for library in _libraries(path, file) if library.groups]
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name {_ACCEPTED} that you may read."
        ) from error
    return tuple(sorted(libraries, key=lambda library: library.name))


def _libraries(path: Path, file: IO[bytes]) -> Iterator[Library]:
    head = file.read(_HEAD)
    file.seek(0)
    if binary.recognises(head):
        yield _library(path.name, file, str(path))
    elif archive.recognises(head):
        yield from _libraries_in_archive(path, file)
    else:
        raise InputError(
            f"{path} is not {_ACCEPTED}: it {_what_it_is(head)}. "
            "Check the name, or download it again."
        )


def _libraries_in_archive(path: Path, file: IO[bytes]) -> Iterator[Library]:
    try:
        for name, stream in archive.members(file):
            head = stream.read(_HEAD)
            if binary.recognises(head):
                with _seekable(name, head, stream) as copy:
                    yield _library(name, copy, f"{name} in {path}")
    except archive.ERRORS as error:
        cause = str(error) or "it ends early"
        raise _damaged(str(path), f"it does not unpack ({cause})") from error


def _what_it_is(head: bytes) -> str:
    if not head:
        return "is empty"
    if head.lstrip().startswith(b"<"):
        return "is a web page"
    return "has another format"


def _library(name: str, file: IO[bytes], place: str) -> Library:
    try:
        return Library.of(name, binary.containers(file))
    except DamageError as error:
        raise _damaged(place, str(error)) from error


def _damaged(place: str, cause: str) -> InputError:
    return InputError(f"{place} is damaged or cut short: {cause}. Download or build it again.")


@contextmanager
def _seekable(name: str, head: bytes, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yield a copy of a packed library, since its section table comes last, and is needed first."""
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as copy:
        chunk = head
        while chunk:
            try:
                copy.write(chunk)
                copy.flush()
            except OSError as error:
                raise TfgpuError(
                    f"{name} cannot be unpacked into a temporary file: {error.strerror}. "
                    "Set TMPDIR to a folder that has room for it."
                ) from error
            chunk = stream.read(CHUNK)
        yield copy
