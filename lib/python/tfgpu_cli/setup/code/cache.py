"""Keeps each file's facts in the user's cache, so that a later run reads only what has changed."""

import contextlib
import functools
import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tfgpu_cli import data
from tfgpu_cli.setup.code.facts import Facts
from tfgpu_cli.setup.code.walking import File

FORMAT = 1

_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = 20_000_000


def load(folder: Path) -> dict[File, Facts]:
    """Returns what was kept for a project: nothing, if that is damaged or by other code."""
    try:
        header, _, rows = _path(folder).read_bytes().partition(b"\n")
        if json.loads(header) != _header(rows):
            return {}
    except (OSError, ValueError):
        return {}
    return {File(*file): Facts(*facts) for file, facts in json.loads(rows)}


def save(folder: Path, known: Mapping[File, Facts], started_ns: int) -> None:
    """Keeps the facts that were read from `started_ns` on. A cache that fails only costs time."""
    lasting = [
        (file, facts)
        for file, facts in known.items()
        if not facts.fault and _has_settled(file, started_ns)
    ]
    rows = json.dumps(lasting, separators=(",", ":"), check_circular=False).encode()
    path = _path(folder)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            new = Path(scratch, path.name)
            new.write_bytes(json.dumps(_header(rows)).encode() + b"\n" + rows)
            new.replace(path)


def _has_settled(file: File, started_ns: int) -> bool:
    """Returns whether any later change of the file is sure to give it another time."""
    resolution = _CLOCK_TICK_NS
    if file.changed_ns % _SECOND_NS == 0:
        resolution = 2 * _SECOND_NS
    return file.changed_ns + resolution < started_ns


def _path(folder: Path) -> Path:
    key = hashlib.sha256(os.fsencode(folder)).hexdigest()
    return data.cache_folder() / "code" / f"{key}.jsonl"


def _header(rows: bytes) -> dict[str, object]:
    return {"format": FORMAT, "reader": _reader(), "sha256": hashlib.sha256(rows).hexdigest()}


@functools.cache
def _reader() -> str:
    """Returns a digest of this package's code, since another release may find other facts."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
