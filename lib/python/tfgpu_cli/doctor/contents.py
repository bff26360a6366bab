"""Whether a keg still holds what was installed."""

import glob
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, Iterable, List, Optional

from tfgpu_cli import data
from tfgpu_cli.doctor.report import Finding
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.keg.kegs import Keg
from tfgpu_cli.text import read_if_any
from tfgpu_keg.checksums import checksum
from tfgpu_keg.records import recorded
from tfgpu_keg.seal import FORMAT, LIST

NAMED = 5


def changes(keg: Keg) -> List[Finding]:
    """A replaced package changes many files, which are then not listed."""
    metadata = glob.glob(
        f"{glob.escape(keg.path)}/libexec/lib/python*/site-packages/*.dist-info/METADATA"
    )
    infos = {os.path.realpath(os.path.dirname(file)) for file in metadata}
    now = _versions(f"{info}/METADATA" for info in infos)
    if os.path.exists(os.path.join(keg.path, LIST)):
        expected = _listed(keg)
        was = _versions(expected)
    else:
        expected, was = _recorded(keg, infos), {**now, **(_locked(keg) if infos else {})}
    packages = [
        f"{name} {was[name]} was {f'replaced by {now[name]}' if name in now else 'removed'}"
        if name in was
        else f"{name} {now[name]} was added"
        for name in sorted({*was, *now})
        if was.get(name) != now.get(name)
    ]
    if packages:
        return [Finding("changed-package", f"In {keg.formula}, {_some(packages)}.", keg.formula)]
    with ThreadPoolExecutor(4) as pool:
        found = zip(
            expected, pool.map(_checksum, (os.path.join(keg.path, file) for file in expected))
        )
    files = [
        f"{file} {'has changed' if digest else 'is missing'}"
        for file, digest in found
        if digest not in expected[file]
    ]
    return (
        [Finding("changed-file", f"In {keg.path}, {_some(files)}.", keg.formula)] if files else []
    )


def _some(items: List[str]) -> str:
    return "; ".join(items[:NAMED] + [f"and {len(items) - NAMED} more"] * (len(items) > NAMED))


def _listed(keg: Keg) -> Dict[str, List[str]]:
    """The checksums that each file may have."""
    try:
        listing = json.loads(read_if_any(keg.path, LIST))
        if listing["format"] == FORMAT:
            return {file: [value] for file, value in listing["files"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise TfgpuError(
        f"{keg.path}/{LIST} is damaged, or from a newer release of the tap. "
        f"Run `brew update`, then: brew reinstall {keg.formula}"
    )


def _recorded(keg: Keg, infos: Iterable[str]) -> Dict[str, List[str]]:
    """A keg of the first release has no list, but each package that uv installed has its RECORD."""
    files: Dict[str, List[str]] = {}
    for path, value in (pair for info in sorted(infos) for pair in recorded(info).items()):
        files.setdefault(os.path.relpath(path, os.path.realpath(keg.path)), []).append(value)
    return files


def _locked(keg: Keg) -> Dict[str, str]:
    """The lock speaks for a keg without a list, as long as it is the lock that the keg was made from."""
    lock = json.loads(read_if_any(str(data.ROOT), f"matrix/locks/{keg.plan['stack']}.json") or "{}")
    packages = lock["pip"] if lock and lock["revision"] == keg.plan.get("revision") else []
    return {each["name"]: each["version"] for each in packages if each["file"].endswith(".whl")}


def _versions(paths: Iterable[str]) -> Dict[str, str]:
    found: Dict[str, List[str]] = {}
    for name, version in re.findall(
        r"(?m)/site-packages/([^/-]+)-([^/]+)\.dist-info/METADATA$", "\n".join(paths)
    ):
        found.setdefault(re.sub(r"[_.]+", "-", name.lower()), []).append(version)
    return {name: " and ".join(sorted(versions)) for name, versions in found.items()}


def _checksum(path: str) -> Optional[str]:
    try:
        return checksum(path)
    except OSError:
        return "unreadable" if os.path.exists(path) else None
