"""Reads what is installed in a site-packages folder. importlib.metadata needs Python 3.8."""

import csv
import glob
import os
import re
import sys
from typing import Dict, List, NamedTuple, Optional


class Package(NamedTuple):
    name: str
    version: str
    info: str  # its .dist-info folder

    def files(self) -> Dict[str, Optional[int]]:
        """The size that each file had when it was installed, by its path."""
        site = os.path.dirname(self.info)
        rows = [row for row in csv.reader(self.text("RECORD").splitlines()) if len(row) == 3]
        return {
            os.path.normpath(os.path.join(site, path)): int(size) if size else None
            for path, _, size in rows
        }

    def text(self, name: str) -> str:
        return text(os.path.join(self.info, name))


def in_folder(site: str) -> Dict[str, Package]:
    found = {}
    for name in sorted(os.listdir(site)) if os.path.isdir(site) else []:
        match = re.fullmatch(r"([^-]+)-([^-]+)(\.dist-info|-py[\d.]+\.egg-info)", name)
        if match:
            package = Package(
                re.sub(r"[_.]+", "-", match.group(1)).lower(),
                match.group(2),
                os.path.join(site, name),
            )
            found[package.name] = package
    return found


def installed() -> Dict[str, Package]:
    return {
        name: package
        for folder in reversed(sys.path)
        for name, package in in_folder(folder).items()
    }


def keg_site(keg: str) -> str:
    """Empty if the keg has gone. Beside conda's python3.12 folder stands a link, python3.1."""
    return max(
        glob.glob(os.path.join(glob.escape(keg), "libexec/lib/python*/site-packages")),
        key=len,
        default="",
    )


def pins(site: str) -> Dict[str, str]:
    """What a venv's mark records of its keg."""
    return {
        name: each.version
        for name, each in in_folder(site).items()
        if name not in ("pip", "setuptools", "wheel")
    }


def numbers(version: str) -> List[int]:
    """The first three of a release's numbers, for comparing."""
    return [*map(int, re.split(r"[^\d.]", version)[0].replace(".", " ").split()), 0, 0, 0][:3]


def text(path: str) -> str:
    """Empty if there is no such file."""
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
