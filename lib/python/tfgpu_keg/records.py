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
from typing import Dict, List, Sequence, Set

from tfgpu_stack import packages

from .checksums import Checksums
from .stamps import Stamps


def recorded(info: str) -> Dict[str, str]:
    """Each file's checksum by its path, less the byte code, which Python may write anew at any time.

    Empty unless uv installed it: uv leaves conda's copy of a version in place, whose RECORD conda does not keep true.
    """
    by_uv = packages.text(f"{info}/INSTALLER").strip() == "uv"
    rows = csv.reader(packages.text(f"{info}/RECORD").splitlines() if by_uv else [])
    return {
        f"{os.path.dirname(info)}/{row[0]}": base64.urlsafe_b64decode(
            row[1].partition("=")[2] + "="
        ).hex()
        for row in rows
        if len(row) == 3
        and re.fullmatch(r"sha256=[\w-]{43}=?", row[1], re.ASCII)
        and not row[0].endswith(".pyc")
    }


def changed_packages(
    memo: str, stamps: Stamps, site: str, since: float, names: Sequence[str]
) -> List[str]:
    """Those of `names` that lack a file or have a changed one.

    What uv unpacked after `since` is not read, and nor is a file with a stamp.
    """
    installed = [
        each for each in packages.in_folder(site).values() if each.info.endswith(".dist-info")
    ]
    records = {each.name: recorded(each.info) for each in installed}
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
            fresh = (
                since <= status.st_mtime <= now and status.st_nlink > 1 and len(allowed[path]) == 1
            )
            if fresh or stamps.vouch_for(status, value):
                checksums.assume(status, value)
    actual = checksums.of(present)
    checksums.save()
    for path, value in actual.items():
        stamps.add(present[path], value)
    return [
        name
        for name in names
        if name not in records
        or any(actual.get(path) not in allowed[path] for path in records[name])
    ]
