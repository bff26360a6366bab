"""The files of an environment: the list of those that setup wrote, and what has changed since."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from tfgpu_cli.setup import MARKER_FILE
from tfgpu_keg.guard import tfgpu_guard
from tfgpu_stack import packages

FILE_LIST = "tfgpu-setup-files.json"
_FORMAT = 2
# The owner of the files that belong to no package, such as Python's own.
_NO_PACKAGE = ""
# These come and go with no help from the user. `.lock` is uv's.
_UNLISTED = (MARKER_FILE, FILE_LIST, ".lock", tfgpu_guard.LOCK)
# File systems round times, and an installer may write a file just after its RECORD.
_SLACK_SECONDS = 2

# A file's size, and the second in which it was last written.
Stamp = list[int]
# The stamps by path, for each package.
FileList = dict[str, dict[str, Stamp]]


def site_packages(folder: Path) -> Path:
    return next(folder.glob("lib/python*/site-packages"), folder / "lib")


def installed(folder: Path) -> dict[str, packages.Package]:
    return packages.in_folder(str(site_packages(folder)))


def versions(folder: Path) -> dict[str, str]:
    return {name: package.version for name, package in installed(folder).items()}


def is_from_url(package: packages.Package) -> bool:
    return os.path.exists(f"{package.info}/direct_url.json")


def files_of(package: packages.Package, folder: Path) -> list[str]:
    """Returns the paths in the environment that a package's RECORD names, relative to it."""
    start = f"{folder}/"
    return [path.removeprefix(start) for path in package.files() if path.startswith(start)]


def record(folder: Path, users_files: Collection[str] = ()) -> None:
    """Writes the list of all files but the user's own."""
    owners: dict[str, str] = {}
    for name, package in installed(folder).items():
        owners |= dict.fromkeys(files_of(package, folder), name)
    listed: FileList = {}
    for path, stamp in _walk(folder):
        if path not in users_files:
            listed.setdefault(owners.get(path, _NO_PACKAGE), {})[path] = stamp
    _write(folder, listed)


def record_again(folder: Path, paths: Iterable[Path]) -> None:
    """Brings the list up to date for files that setup has rewritten or removed."""
    listed = _read(folder)
    for path in paths:
        name = str(path.relative_to(folder))
        for stamps in listed.values():
            stamps.pop(name, None)
        if path.name not in _UNLISTED and (stamp := _stamp(path)):
            listed.setdefault(_NO_PACKAGE, {})[name] = stamp
    _write(folder, listed)


def listed_paths(folder: Path) -> set[str]:
    return set(_flat(_read(folder)))


def is_intact(folder: Path, unchanged_packages: Collection[str]) -> bool:
    """Whether every file of these packages, and of Python and CUDA, is as setup left it."""
    listed = _read(folder)
    for owner in (_NO_PACKAGE, *unchanged_packages):
        for path, stamp in listed.get(owner, {}).items():
            # Users put their own variables into the activation scripts.
            if _stamp(f"{folder}/{path}") != stamp and not _is_edited_activation(folder, path):
                return False
    return bool(listed)


def changed_by_user(folder: Path) -> list[str]:
    """Returns the files and links that the user has added or edited, other than by an installer."""
    known = _flat(_read(folder))
    for package in installed(folder).values():
        record = os.path.relpath(f"{package.info}/RECORD", folder)
        record_stamp = _stamp(folder / record)
        if record_stamp and record_stamp != known.get(record):
            known |= _written_until(folder, files_of(package, folder), record_stamp)
    changed = [path for path, stamp in _walk(folder) if known.get(path) != stamp]

    # Format 1 left out links to folders. Those that setup made are older than the list.
    links = [path for path in changed if (folder / path).is_dir()]
    if known and _is_format_1(folder):
        setups_links = _written_until(folder, links, _stamp(folder / FILE_LIST) or [0, 0], slack=0)
        site = site_packages(folder)
        changed = [
            path
            for path in changed
            if path not in setups_links or (folder / path).is_relative_to(site)
        ]
    return sorted(changed)


def was_recorded_here(folder: Path) -> bool:
    """Whether a list of format 1, which is not signed, was written together with the environment.

    The list has the second in which pyvenv.cfg was written. Git and tar can bring both files, but
    the time of a file's last change of status is set by the kernel alone.
    """
    stamp = _flat(_read(folder)).get("pyvenv.cfg")
    path = folder / "pyvenv.cfg"
    if not (stamp and os.path.lexists(path)):
        return False
    status = path.lstat()
    return status.st_uid == os.getuid() and abs(status.st_ctime - stamp[1]) <= _SLACK_SECONDS


def _is_edited_activation(folder: Path, path: str) -> bool:
    return path.startswith("bin/activate") and (folder / path).is_file()


def _written_until(
    folder: Path, paths: Iterable[str], last: Stamp, slack: int = _SLACK_SECONDS
) -> dict[str, Stamp]:
    """Returns the stamps of those files that were not written later than `last`."""
    stamps = {path: _stamp(f"{folder}/{path}") for path in paths}
    return {path: stamp for path, stamp in stamps.items() if stamp and stamp[1] <= last[1] + slack}


def _walk(folder: Path) -> Iterator[tuple[str, Stamp]]:
    """Yields each file and link but byte code. Links are not followed."""
    unread = [""]
    while unread:
        inside = unread.pop()
        with os.scandir(f"{folder}/{inside}") as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name != "__pycache__":
                        unread.append(f"{inside}{entry.name}/")
                elif entry.name not in _UNLISTED and (stamp := _stamp(entry.path)):
                    yield inside + entry.name, stamp


def _stamp(path: str | Path) -> Stamp | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return [status.st_size, int(status.st_mtime)]


def _flat(listed: FileList) -> dict[str, Stamp]:
    return {path: stamp for stamps in listed.values() for path, stamp in stamps.items()}


def _read(folder: Path) -> FileList:
    """Returns an empty list for one that is missing, damaged or of a later format."""
    stored = _stored(folder)
    if stored.get("format") == _FORMAT:
        return dict(stored.get("files", {}))
    if stored and "format" not in stored:
        # Format 1 is the stamps by path, and nothing else.
        return {_NO_PACKAGE: stored}
    return {}


def _is_format_1(folder: Path) -> bool:
    return "format" not in _stored(folder)


def _stored(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(packages.text(str(folder / FILE_LIST))))
    except (OSError, ValueError, TypeError):
        return {}


def _write(folder: Path, listed: FileList) -> None:
    content = json.dumps({"format": _FORMAT, "files": listed})
    tfgpu_guard.replace_file(str(folder / FILE_LIST), content.encode())
