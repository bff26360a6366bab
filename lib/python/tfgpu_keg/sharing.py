"""Keeps an edit in one environment from reaching others through the hard links of a cache.

A file either becomes the environment's own copy, or stays shared and becomes read-only.
"""

import os
import re
import stat
from pathlib import Path

_LIBRARY = re.compile(r"\.so(\.[\w.]+)?$")
_LARGE_BYTES = 4 * 1024 * 1024


def is_worth_sharing(relative_path: str, status: os.stat_result) -> bool:
    """Return whether the file is a C header, a compiled library or a large program.

    Those are gigabytes in tens of thousands of files, and are seldom edited.
    """
    if "/include/" in relative_path or status.st_size > _LARGE_BYTES:
        return True
    return bool(_LIBRARY.search(relative_path))


def make_private(path: str, status: os.stat_result) -> bytes:
    """Replace a hard link by a writable copy, and return its content."""
    with open(path, "rb", buffering=0) as original:
        content = original.readall()
    mode = 0o666
    if status.st_mode & stat.S_IXUSR:
        mode = 0o777
    os.unlink(path)
    create_file(path, content, mode)
    return content


def create_file(path: str, content: bytes, mode: int) -> None:
    """Write a file that does not exist yet. For thousands, this is quicker than `open`."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        written = 0
        while written < len(content):
            written += os.write(descriptor, content[written:])
    finally:
        os.close(descriptor)


def protect_conda_files(prefix: Path) -> None:
    """Make the modules of a conda environment private copies, and its other files read-only."""
    for folder, subfolders, names in os.walk(prefix):
        if "site-packages" in subfolders:
            subfolders.remove("site-packages")  # uv's packages have been seen to.
        for name in names:
            path = f"{folder}/{name}"
            status = os.lstat(path)
            if status.st_nlink == 1 or not stat.S_ISREG(status.st_mode):
                continue
            if name.endswith(".py"):
                make_private(path, status)
            else:
                make_read_only(path, status)


def make_read_only(path: str, status: os.stat_result) -> None:
    if status.st_mode & 0o222:
        os.chmod(path, stat.S_IMODE(status.st_mode) & ~0o222)
