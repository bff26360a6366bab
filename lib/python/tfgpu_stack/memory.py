"""Answers that are kept between programs, outside the environment, which may be read-only.

Any of these files may be lost or unwritable. The answer is then worked out again.
"""

import contextlib
import json
import os
import stat
import tempfile
from typing import Any, Dict, Optional

FORMAT = 1


def temporary_folder() -> Optional[str]:
    """Returns a folder of the user's own on this machine, if one can be made."""
    parent = os.environ.get("TMPDIR") or "/tmp"
    folder = os.path.join(parent, f"tfgpu-{os.geteuid()}")
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError:
        return None
    # Anyone can make a folder of this name, and could then pass off answers as ours.
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
    if not is_ours or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return None
    return folder


def lasting_folder() -> Optional[str]:
    """Returns a folder in the user's cache, or the temporary one if the cache is not writable."""
    cache = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(cache):
        cache = os.path.expanduser("~/.cache")
    folder = os.path.join(cache, "tfgpu", "proofs")
    # With no home folder the path is still relative, and would lead into the user's project.
    if os.path.isabs(folder):
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return temporary_folder()


def recall(path: str, key: Any) -> Optional[Dict[str, Any]]:
    """Returns the answer that was stored in `path` under an equal key, if any."""
    try:
        with open(path, encoding="ascii") as file:
            record = json.load(file)
        if record["format"] == FORMAT and record["key"] == key:
            return dict(record["answer"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return None


def store(path: str, key: Any, answer: Dict[str, Any]) -> None:
    """Replaces the file in one step, since other programs may be reading it."""
    with contextlib.suppress(OSError):
        descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path))
        try:
            with open(descriptor, "w", encoding="ascii") as file:
                json.dump({"format": FORMAT, "key": key, "answer": answer}, file)
            os.replace(draft, path)
        except OSError:
            os.unlink(draft)
