"""`tf.gfile.Glob`, with the order, the spelling and the errors that it had in TensorFlow 1.

The runtime searches with several threads, so its order changes from call to call, and with it the
order of a program's data. It also takes a missing folder for an empty one.
"""

import os
import re
from typing import List, Set

from .. import runtime

__all__ = ["GetMatchingFiles"]

WILDCARD = re.compile(rb"[*?[\\]")
# Each of these file systems has a search of its own.
REMOTE = re.compile(rb"(?!file:)\w+://")

_file_io = runtime.extension("python/lib/io/_pywrap_file_io")


def GetMatchingFiles(pattern: bytes) -> List[bytes]:
    """Returns the paths that match. Those in one folder are in the order of its listing."""
    if not pattern or REMOTE.match(pattern):
        return _matches(pattern)
    if b"/" not in _before_wildcards(pattern):
        pattern = b"./" + pattern
    top, _, _ = _before_wildcards(pattern).rpartition(b"/")
    depth = pattern.count(b"/", len(top))

    matches = set(_matches(pattern))
    on_the_way = _folders_above(matches)
    folders = [top or b"/"]
    for _ in range(depth - 1):
        folders = _children_among(on_the_way, folders)
    return _children_among(matches, folders)


def _before_wildcards(pattern: bytes) -> bytes:
    return WILDCARD.split(pattern, 1)[0]


def _matches(pattern: bytes) -> List[bytes]:
    return [path.encode() for path in _file_io.GetMatchingFiles(pattern)]


def _folders_above(paths: Set[bytes]) -> Set[bytes]:
    folders: Set[bytes] = set()
    for path in paths:
        folder = path.rpartition(b"/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition(b"/")[0]
    return folders


def _children_among(wanted: Set[bytes], folders: List[bytes]) -> List[bytes]:
    return [path for folder in folders for path in _children(folder) if path in wanted]


def _children(folder: bytes) -> List[bytes]:
    """Returns the paths in a folder, and none if it may not be read. A missing one is an error."""
    try:
        # The runtime's own listing fails at any name that is not UTF-8.
        names = os.listdir(re.sub(b"^file://", b"", folder))
    except PermissionError:
        return []
    except OSError:
        # This raises the same error as one of TensorFlow's, which programs catch.
        _file_io.GetChildren(folder)
        raise
    start = os.path.join(folder, b"")
    return [start + name for name in names]
