"""Reads what is installed in a site-packages folder. importlib.metadata needs Python 3.8."""

import csv
import glob
import os
import re
import sys
from typing import Dict, List, NamedTuple, Optional

METADATA_FOLDER = r"(?P<name>[^-]+)-(?P<version>[^-]+)(\.dist-info|-py[\d.]+\.egg-info)"
INSTALLERS = ("pip", "setuptools", "wheel")


class Package(NamedTuple):
    name: str
    version: str
    info: str  # its .dist-info folder

    def files(self) -> Dict[str, Optional[int]]:
        """Returns the size that each file had when it was installed, by its path."""
        site = os.path.dirname(self.info)
        sizes = {}
        for row in csv.reader(self.text("RECORD").splitlines()):
            if len(row) == 3:
                path, _, size = row
                sizes[os.path.normpath(os.path.join(site, path))] = int(size) if size else None
        return sizes

    def text(self, name: str) -> str:
        """Returns a file of the .dist-info folder, or nothing if there is no such file."""
        return text(os.path.join(self.info, name))


def in_folder(site: str) -> Dict[str, Package]:
    """Returns the packages in one folder, by their normalised names."""
    if not os.path.isdir(site):
        return {}
    found = {}
    for entry in sorted(os.listdir(site)):
        match = re.fullmatch(METADATA_FOLDER, entry)
        if match:
            name = re.sub(r"[_.]+", "-", match["name"]).lower()
            found[name] = Package(name, match["version"], os.path.join(site, entry))
    return found


def installed() -> Dict[str, Package]:
    """Returns this Python's packages. Of two with one name, the first on sys.path counts."""
    found = {}
    for folder in reversed(sys.path):
        found.update(in_folder(folder))
    return found


def keg_site(keg: str) -> str:
    """Returns the keg's site-packages, or nothing if the keg has gone."""
    folders = glob.glob(os.path.join(glob.escape(keg), "libexec/lib/python*/site-packages"))
    # Beside conda's folder python3.12 stands a link, python3.1.
    return max(folders, key=len, default="")


def pins(site: str) -> Dict[str, str]:
    """Returns the versions that a venv's marker file records of its keg."""
    return {
        name: package.version for name, package in in_folder(site).items() if name not in INSTALLERS
    }


def numbers(version: str) -> List[int]:
    """Returns a version's first three numbers, for comparing: 2.4rc1 gives [2, 4, 0]."""
    release = re.split(r"[^\d.]", version)[0]
    given = [int(part) for part in release.split(".") if part]
    return [*given, 0, 0, 0][:3]


def text(path: str) -> str:
    """Returns a file's text, or nothing if there is no such file."""
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
