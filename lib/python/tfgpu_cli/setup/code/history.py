"""Asks git when a project's code was last changed.

A repository that came as an archive brings its own .git/config, which can name programs to run
and servers to ask. So git never sees that folder: it gets an empty repository of ours, which
borrows only the objects.
"""

import datetime
import os
import re
import stat
import tempfile
from pathlib import Path

from tfgpu_cli import process
from tfgpu_cli.setup.reading.files import real_path

_TIMEOUT_SECONDS = 10
_MOST_BYTES = 16_000_000
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHA_256_SETTINGS = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
# A change to these alone is one of packaging.
_NOT_THE_CODE = (":(exclude,glob)**/setup.py", ":(exclude,glob)**/docs/conf.py")


def last_code_change(folder: Path) -> datetime.date | None:
    """Returns the day of the last commit that changed a .py file, or without any a notebook.

    Returns None where there is no history, or only a part of it.
    """
    folder = real_path(folder)
    top = next((path for path in (folder, *folder.parents) if os.path.exists(path / ".git")), None)
    if top is None:
        return None
    own = top / ".git"
    if link := _read(own):  # A worktree or a submodule.
        own = top / link.removeprefix("gitdir:").strip()
    shared = own / _read(own / "commondir")
    commit = _head(own, shared)
    if not commit or os.path.exists(shared / "shallow"):
        return None

    prefix = "".join(re.sub(r"[*?\[\\]", r"\\\g<0>", f"{part}/") for part in _below(top, folder))
    with tempfile.TemporaryDirectory(prefix="tfgpu-git-") as scratch:
        _make_empty_repository(Path(scratch), commit)
        for suffix in ("py", "ipynb"):
            paths = [f":(glob){prefix}**/*.{suffix}", *_NOT_THE_CODE]
            result = _log(scratch, shared / "objects", paths)
            if result.returncode != 0:
                return None
            if result.stdout.strip():
                return _day(result.stdout)
    return None


def _below(top: Path, folder: Path) -> tuple[str, ...]:
    return folder.relative_to(top).parts


def _read(path: Path) -> str:
    """Returns a small file's text, or "" for anything else."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return ""
        with path.open("rb") as stream:
            return os.fsdecode(stream.read(_MOST_BYTES)).replace("\0", "").strip()
    except OSError:
        return ""


def _head(own: Path, shared: Path) -> str | None:
    """Returns the commit that is checked out."""
    head = _read(own / "HEAD")
    if head.startswith("ref:"):
        branch = head.removeprefix("ref:").strip()
        packed = (line.partition(" ") for line in _read(shared / "packed-refs").splitlines())
        head = _read(shared / branch)
        head = head or next((commit for commit, _, name in packed if name == branch), "")
    if _COMMIT.fullmatch(head):
        return head
    return None


def _make_empty_repository(folder: Path, commit: str) -> None:
    (folder / "refs").mkdir()
    (folder / "HEAD").write_text(f"{commit}\n")
    if len(commit) == 64:
        (folder / "config").write_text(_SHA_256_SETTINGS)


def _log(repository: str, objects: Path, paths: list[str]) -> process.Result:
    environment: dict[str, str | None] = {
        name: None for name in os.environ if name.startswith("GIT_")
    }
    environment["GIT_DIR"] = repository
    environment["GIT_OBJECT_DIRECTORY"] = str(objects)
    environment["GIT_CONFIG_NOSYSTEM"] = "1"
    environment["HOME"] = repository
    environment["XDG_CONFIG_HOME"] = None
    # The author's time outlasts a rebase. Looking for renames would need the files' contents,
    # which a partial clone lacks.
    command = ["git", "--bare", "log", "-1", "--no-renames", "--format=%at", "HEAD", "--", *paths]
    return process.capture(command, _TIMEOUT_SECONDS, environment, cwd=repository)


def _day(timestamp: str) -> datetime.date | None:
    try:
        return datetime.datetime.fromtimestamp(int(timestamp), datetime.UTC).date()
    except (ValueError, OverflowError, OSError):
        return None
