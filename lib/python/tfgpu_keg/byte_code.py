"""Keeps the byte code of one install for the next, which then need not import TensorFlow to write it.

It is a zip file and no set of hard links, so that it has checksums, and so that no edit in a keg reaches it.
"""

import importlib.util
import os
import struct
import sys
import zipfile

from .checksums import checksum

# A header ends in the source's time and size. PEP 552 put four bytes of flags before them, zero for this kind.
HEAD = importlib.util.MAGIC_NUMBER + bytes(4 * (sys.version_info >= (3, 7)))


def header(source: str) -> bytes:
    status = os.stat(source)
    return HEAD + struct.pack("<II", int(status.st_mtime) & 0xFFFFFFFF, status.st_size & 0xFFFFFFFF)


def store(archive: str, libexec: str) -> None:
    """Each entry has the name and the checksum of its source. What a package brought has more than one link."""
    partial = f"{archive}.{os.getpid()}"
    with zipfile.ZipFile(partial, "w") as stored:
        for folder, _, names in os.walk(libexec):
            for name in names if folder.endswith("/__pycache__") else ():
                path, source = (
                    f"{folder}/{name}",
                    f"{os.path.dirname(folder)}/{name.partition('.')[0]}.py",
                )
                if os.stat(path).st_nlink == 1 and os.path.isfile(source):
                    with open(path, "rb") as file:
                        if file.read(len(HEAD) + 8) == header(source) and ".opt-" not in name:
                            entry = zipfile.ZipInfo(os.path.relpath(source, libexec))
                            entry.comment = checksum(source).encode()
                            stored.writestr(entry, file.read())
    os.replace(partial, archive)


def restore(archive: str, libexec: str) -> None:
    with zipfile.ZipFile(archive) as stored:
        for entry in stored.infolist():
            source = os.path.join(libexec, entry.filename)
            if os.path.isfile(source) and checksum(source).encode() == entry.comment:
                code, path = stored.read(entry), importlib.util.cache_from_source(source)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                if os.path.exists(path):
                    os.unlink(path)
                with open(path, "wb") as file:
                    file.write(header(source) + code)
