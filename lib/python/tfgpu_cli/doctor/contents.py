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

# By each file's path in the keg, the checksums that it may have.
Checksums = Dict[str, List[str]]

_MOST_NAMED = 5
_METADATA = re.compile(r"/site-packages/([^/-]+)-([^/]+)\.dist-info/METADATA$", re.MULTILINE)


def changes(keg: Keg) -> List[Finding]:
    """Returns a finding for changed packages, or else one for changed files, or none.

    A replaced package changes many files, which would say nothing more.
    """
    pattern = f"{glob.escape(keg.path)}/libexec/lib/python*/site-packages/*.dist-info/METADATA"
    dist_infos = sorted({os.path.realpath(os.path.dirname(path)) for path in glob.glob(pattern)})
    versions_now = _versions(f"{folder}/METADATA" for folder in dist_infos)
    if os.path.exists(os.path.join(keg.path, LIST)):
        expected = _listed(keg)
        versions_before = _versions(expected)
    else:
        # A keg of the first release has no list of its files.
        expected = _recorded(keg, dist_infos)
        versions_before = dict(versions_now)
        if dist_infos:
            versions_before.update(_locked(keg))

    packages = _changed_packages(versions_before, versions_now)
    if packages:
        return [Finding("changed-package", f"In {keg.formula}, {_some(packages)}.", keg.formula)]
    files = _changed_files(keg, expected)
    if files:
        return [Finding("changed-file", f"In {keg.path}, {_some(files)}.", keg.formula)]
    return []


def _changed_packages(before: Dict[str, str], now: Dict[str, str]) -> List[str]:
    sentences = []
    for name in sorted({*before, *now}):
        if name not in before:
            sentences.append(f"{name} {now[name]} was added")
        elif name not in now:
            sentences.append(f"{name} {before[name]} was removed")
        elif before[name] != now[name]:
            sentences.append(f"{name} {before[name]} was replaced by {now[name]}")
    return sentences


def _changed_files(keg: Keg, expected: Checksums) -> List[str]:
    with ThreadPoolExecutor(4) as pool:
        digests = pool.map(_checksum, [os.path.join(keg.path, name) for name in expected])
    sentences = []
    for name, digest in zip(expected, digests):
        if digest is None:
            sentences.append(f"{name} is missing")
        elif digest not in expected[name]:
            sentences.append(f"{name} has changed")
    return sentences


def _some(sentences: List[str]) -> str:
    """Joins the first few sentences, and counts the others."""
    named = sentences[:_MOST_NAMED]
    if len(sentences) > _MOST_NAMED:
        named.append(f"and {len(sentences) - _MOST_NAMED} more")
    return "; ".join(named)


def _listed(keg: Keg) -> Checksums:
    """Reads the list of files that the install wrote."""
    try:
        listing = json.loads(read_if_any(keg.path, LIST))
        if listing["format"] == FORMAT:
            return {name: [digest] for name, digest in listing["files"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise TfgpuError(
        f"{keg.path}/{LIST} is damaged, or from a newer release of the tap. "
        f"Run `brew update`, then: brew reinstall {keg.formula}"
    )


def _recorded(keg: Keg, dist_infos: List[str]) -> Checksums:
    """Reads the packages' own RECORD files. Several packages may have brought the same file."""
    real_keg = os.path.realpath(keg.path)
    checksums: Checksums = {}
    for folder in dist_infos:
        for path, digest in recorded(folder).items():
            checksums.setdefault(os.path.relpath(path, real_keg), []).append(digest)
    return checksums


def _locked(keg: Keg) -> Dict[str, str]:
    """Returns the versions of the lock's wheels, if the lock is still the keg's revision."""
    plan = keg.plan
    lock = json.loads(read_if_any(str(data.ROOT), f"matrix/locks/{plan['stack']}.json") or "{}")
    if not lock or lock["revision"] != plan.get("revision"):
        return {}
    wheels = [package for package in lock["pip"] if package["file"].endswith(".whl")]
    return {wheel["name"]: wheel["version"] for wheel in wheels}


def _versions(paths: Iterable[str]) -> Dict[str, str]:
    """Returns the version of each package whose METADATA is among the paths, by its name."""
    found: Dict[str, List[str]] = {}
    for name, version in _METADATA.findall("\n".join(paths)):
        normalised = re.sub(r"[_.]+", "-", name.lower())
        found.setdefault(normalised, []).append(version)
    return {name: " and ".join(sorted(versions)) for name, versions in found.items()}


def _checksum(path: str) -> Optional[str]:
    """Returns None for a file that is missing."""
    try:
        return checksum(path)
    except OSError:
        return "unreadable" if os.path.exists(path) else None
