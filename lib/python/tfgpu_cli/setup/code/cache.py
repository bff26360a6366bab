"""Keeps what was read in the user's cache, so that a later run reads only what has changed.

A project has two files there: each source file's facts, and the result for all of them. Each has a
line of header and a line of content. One that is damaged, or by other code, counts as missing.
"""

import contextlib
import functools
import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfgpu_cli import data
from tfgpu_cli.setup.code import walking
from tfgpu_cli.setup.code.facts import Facts
from tfgpu_cli.setup.code.model import CellLocation, Code, Use
from tfgpu_cli.setup.code.walking import File, Tree
from tfgpu_cli.setup.reading.files import Location

FORMAT = 1

_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = 20_000_000
_LISTS_OF_USES = ("imports", "names", "notebooks", "python_2")


def load(folder: Path) -> dict[File, Facts]:
    rows = _read(folder, "files", key="") or []
    return {File(*file): Facts(*facts) for file, facts in rows}


def save(folder: Path, known: Mapping[File, Facts], started_ns: int) -> None:
    """Keeps the facts that were read from `started_ns` on."""
    rows = [
        (file, facts)
        for file, facts in known.items()
        if not facts.fault and _has_settled(file, started_ns)
    ]
    _write(folder, "files", "", rows)


def load_result(folder: Path, tree: Tree) -> Code | None:
    """Returns the last result, if no file has come, gone or changed since."""
    kept = _read(folder, "result", _key(tree))
    if kept is None:
        return None
    return Code(
        **{name: [_use(*row) for row in kept[name]] for name in _LISTS_OF_USES},
        own_modules=frozenset(kept["own_modules"]),
        unread=[walking.not_read(*row) for row in kept["unread"]],
        files=kept["files"],
    )


def save_result(folder: Path, tree: Tree, code: Code, started_ns: int) -> None:
    has_settled = all(_has_settled(file, started_ns) for file in tree.files)
    # A failure to read may pass without any change of the file.
    has_failed = any(change.why.startswith(walking.CANNOT_BE_READ) for change in code.unread)
    if has_failed or not has_settled:
        return
    content = {
        **{name: list(map(_row, getattr(code, name))) for name in _LISTS_OF_USES},
        "own_modules": sorted(code.own_modules),
        "unread": [(change.location.file, change.why) for change in code.unread],
        "files": code.files,
    }
    _write(folder, "result", _key(tree), content)


def _row(use: Use) -> tuple[object, ...]:
    place = tuple(vars(use.location).values())
    return use.name, place, use.is_optional, use.is_main, use.is_deferred, use.files, use.is_central


def _use(name: str, place: list[Any], *rest: Any) -> Use:
    if len(place) > 2:
        return Use(name, CellLocation(*place), *rest)
    return Use(name, Location(*place), *rest)


def _key(tree: Tree) -> str:
    unread = [(change.location.file, change.why) for change in tree.unread]
    return _digest(json.dumps([tree.files, tree.other_modules, unread]).encode())


def _has_settled(file: File, started_ns: int) -> bool:
    """Returns whether any later change of the file is sure to give it another time."""
    resolution = _CLOCK_TICK_NS
    if file.changed_ns % _SECOND_NS == 0:
        resolution = 2 * _SECOND_NS
    return file.changed_ns + resolution < started_ns


def _read(folder: Path, kind: str, key: str) -> Any:
    with contextlib.suppress(OSError, ValueError):
        header, _, content = _path(folder, kind).read_bytes().partition(b"\n")
        if json.loads(header) == _header(key, content):
            return json.loads(content)
    return None


def _write(folder: Path, kind: str, key: str, value: object) -> None:
    """A cache that cannot be written only costs time."""
    content = json.dumps(value, separators=(",", ":"), check_circular=False).encode()
    path = _path(folder, kind)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            new = Path(scratch, path.name)
            new.write_bytes(json.dumps(_header(key, content)).encode() + b"\n" + content)
            new.replace(path)


def _path(folder: Path, kind: str) -> Path:
    return data.cache_folder() / "code" / f"{_digest(os.fsencode(folder))}.{kind}.jsonl"


def _header(key: str, content: bytes) -> dict[str, object]:
    return {"format": FORMAT, "reader": _reader(), "key": key, "sha256": _digest(content)}


@functools.cache
def _reader() -> str:
    """Returns a digest of this package's code and tables, since others may find other facts."""
    files = sorted(path for path in Path(__file__).parent.iterdir() if path.is_file())
    return _digest(b"".join(path.read_bytes() for path in files))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
