"""From a file on disk to its libraries, with every failure put into words."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tfgpu.errors import InputError, TfgpuError
from tfgpu.measuring.kernels import archive, binary
from tfgpu.measuring.kernels.library import Library
from tfgpu.measuring.kernels.span import CHUNK, DamageError

_HEAD = 8
_IN_MEMORY = 16 * CHUNK
_ACCEPTED = "a wheel, a conda package or a shared library"


def read(path: Path) -> tuple[Library, ...]:
    """The libraries that have kernels, by name. What kind of file this is, its content tells."""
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
        try:
            for name, stream in archive.members(file):
                if binary.recognises(head := stream.read(_HEAD)):
                    with _seekable(name, head, stream) as copy:
                        yield _library(name, copy, f"{name} in {path}")
        except archive.ERRORS as error:
            raise _damaged(
                str(path), f"it does not unpack ({str(error) or 'it ends early'})"
            ) from error
    else:
        what = (
            "is empty"
            if not head
            else "is a web page"
            if head.lstrip().startswith(b"<")
            else "has another format"
        )
        raise InputError(
            f"{path} is not {_ACCEPTED}: it {what}. Check the name, or download it again."
        )


def _library(name: str, file: IO[bytes], place: str) -> Library:
    try:
        return Library.of(name, binary.containers(file))
    except DamageError as error:
        raise _damaged(place, str(error)) from error


def _damaged(place: str, cause: str) -> InputError:
    return InputError(f"{place} is damaged or cut short: {cause}. Download or build it again.")


@contextmanager
def _seekable(name: str, head: bytes, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """A copy of a packed library: its section table comes last, and is needed first."""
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
