"""Whether what uv took from its cache is what the wheels held.

uv checks a wheel as it downloads, and trusts its unpacked copy from then on. A keg's files are hard links to that
copy, so an edit in one keg would reach every later one.
"""

import base64
import csv
import os
import re
import time
from collections import defaultdict
from typing import Dict, Iterator, List, Sequence, Set, Tuple

from .checksums import Checksums
from .stamps import Stamps


def installed_by_uv(info: str) -> bool:
    """uv leaves conda's copy of the same version in place, and conda does not keep its RECORD true."""
    try:
        with open(os.path.join(info, "INSTALLER"), "rb") as file:
            return file.read().strip() == b"uv"
    except FileNotFoundError:
        return False


def recorded(info: str) -> Iterator[Tuple[str, str]]:
    """Each file's path and checksum. Python may write byte code anew at any time."""
    site = os.path.dirname(info)
    with open(os.path.join(info, "RECORD"), encoding="utf-8", errors="replace", newline="") as file:
        for row in csv.reader(file):
            digest = re.fullmatch(r"sha256=([\w-]{43})=?", row[1], re.ASCII) if len(row) == 3 else None
            if digest and not row[0].endswith(".pyc"):
                yield f"{site}/{row[0]}", base64.urlsafe_b64decode(digest.group(1) + "=").hex()


def changed_packages(memo: str, stamps: Stamps, site: str, since: float, names: Sequence[str]) -> List[str]:
    """Those of `names` that lack a file or have a changed one.

    What uv unpacked after `since` is not read, and nor is a file with a stamp.
    """
    infos = {
        re.sub(r"[_.]+", "-", folder.partition("-")[0]).lower(): os.path.join(site, folder)
        for folder in os.listdir(site)
        if folder.endswith(".dist-info")
    }
    records = {name: dict(recorded(info)) for name, info in infos.items() if installed_by_uv(info)}
    # Two packages may bring the same file, and then either one's is right.
    allowed: Dict[str, Set[str]] = defaultdict(set)
    for record in records.values():
        for path, value in record.items():
            allowed[path].add(value)

    checksums, present, now = Checksums(memo), {}, time.time()
    for name in names:
        for path, value in records.get(name, {}).items():
            try:
                present[path] = status = os.stat(path)
            except FileNotFoundError:
                continue
            # With a single link it is a copy, whose time says nothing of the cache's file.
            fresh = since <= status.st_mtime <= now and status.st_nlink > 1 and len(allowed[path]) == 1
            if fresh or stamps.vouch_for(status, value):
                checksums.assume(status, value)
    actual = checksums.of(present)
    checksums.save()
    for path, value in actual.items():
        stamps.add(present[path], value)
    return [
        name
        for name in names
        if name not in infos or any(actual.get(path) not in allowed[path] for path in records.get(name, {}))
    ]
