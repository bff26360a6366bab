"""Checks that what uv took from its cache is what the wheels held.

uv checks a wheel as it downloads, and trusts its unpacked copy from then on. Installed files are
hard links to that copy, so an edit in any environment would reach every later one.
"""

import binascii
import csv
import hashlib
import os
import re
import time
from collections import defaultdict
from pathlib import Path
from typing import Dict, List, Sequence, Set

from tfgpu_stack import packages

from . import sharing
from .checksums import Checksums
from .stamps import Stamps

_SHA256 = re.compile(r"sha256=([\w-]{43})=?", re.ASCII)

# By a file's path: the checksum that it must have, and what `stat` says of it.
Record = Dict[str, str]
Statuses = Dict[str, os.stat_result]


def recorded(info: str) -> Record:
    """Return each file's checksum by its path, from the RECORD in a .dist-info folder.

    Byte code is left out, since Python may write it anew at any time. The answer is empty unless
    uv installed the package: uv leaves conda's copy of a version in place, and conda does not
    keep a RECORD true.
    """
    if packages.text(f"{info}/INSTALLER").strip() != "uv":
        return {}
    site = os.path.dirname(info)
    record = {}
    for row in csv.reader(packages.text(f"{info}/RECORD").splitlines()):
        digest = len(row) == 3 and _SHA256.fullmatch(row[1])
        if digest and not row[0].endswith(".pyc"):
            base64 = digest.group(1).replace("-", "+").replace("_", "/") + "="
            record[f"{site}/{row[0]}"] = binascii.a2b_base64(base64).hex()
    return record


class CacheCheck:
    """Holds the packages in `site` to their RECORD files, and protects the cache from edits.

    With `private_copies`, only libraries and headers stay shared with the cache.
    """

    def __init__(
        self, site: Path, checksums: Checksums, stamps: Stamps, private_copies: bool
    ) -> None:
        self._site = str(site)
        self._checksums = checksums
        self._stamps = stamps
        self._private_copies = private_copies

    def damaged(self, names: Sequence[str], downloaded_since: float) -> List[str]:
        """Return those of the named packages that lack a file or have a changed one.

        What uv unpacked after `downloaded_since` is not read, and nor is what has a stamp.
        """
        installed = packages.in_folder(self._site)
        records = {name: recorded(installed[name].info) for name in names if name in installed}
        # Two packages may bring the same file, and then either one's is right.
        allowed: Dict[str, Set[str]] = defaultdict(set)
        for record in records.values():
            for path, value in record.items():
                allowed[path].add(value)
        return [
            name
            for name in names
            if name not in records or not self._is_sound(records[name], allowed, downloaded_since)
        ]

    def _is_sound(self, record: Record, allowed: Dict[str, Set[str]], since: float) -> bool:
        try:
            files = {path: self._settle(path) for path in record}
        except FileNotFoundError:
            return False
        # A file with a single link is a copy, whose time says nothing of the cache's file.
        shared = {path: status for path, status in files.items() if status.st_nlink > 1}
        undisputed = {path: status for path, status in shared.items() if len(allowed[path]) == 1}

        stamped = self._stamps.vouch_for(undisputed, record)
        now = time.time()
        for path, status in undisputed.items():
            if stamped or since <= status.st_mtime <= now:
                self._checksums.assume(status, record[path])
                del files[path]
        actual = self._checksums.of(files)
        if any(value not in allowed[path] for path, value in actual.items()):
            return False

        for path, status in shared.items():
            sharing.make_read_only(path, status)
        if not stamped:
            self._stamps.add(undisputed, record)
        return True

    def _settle(self, path: str) -> os.stat_result:
        """Return the file's status, after making it a private copy if it is to be one."""
        status = os.stat(path)
        if not self._private_copies or status.st_nlink == 1:
            return status
        if sharing.is_worth_sharing(path[len(self._site) :], status):
            return status
        content = sharing.make_private(path, status)
        status = os.stat(path)
        self._checksums.assume(status, hashlib.sha256(content).hexdigest())
        return status
