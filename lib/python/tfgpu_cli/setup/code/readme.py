"""Finds the releases of TensorFlow that a project's README names."""

import os
import re
from pathlib import Path

from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location, real_path
from tfgpu_cli.text import decode

_README = re.compile(r"readme(\.(md|markdown|rst|txt))?", re.IGNORECASE)
# A link's text is read, and its address is not.
_ADDRESS = re.compile(r"\]\([^()\s]{0,500}\)|<?https?://[^\s)]{0,500}")
_BADGE = re.compile(r"/badge/(tensorflow)-(?:%3E%3D|v)?([\d.x]{1,10})", re.IGNORECASE)
_NUMBER = r"[vr]?([012](?:\.\d{1,2}){0,2})(?:\.[x*]|\.?-?(?:rc|a|b)\d*)?(?![\w%]|\.\d|-bit)"
_RELEASE = re.compile(
    rf"""
    (?<![\w/.-]) (?: tensorflow(?:[-_](?:gpu|cpu)|\[and-cuda\])? | tf )
    (?: [ \t\xa0*_`'"():|\[\]=~>\u2265-] | &gt; | versions? | ver\. | release ){{0,12}}
    {_NUMBER}
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ANOTHER = re.compile(rf"\+?(?:[ ,/&`*-]|and|or|to|through){{1,6}}(?=[vr]?\d\.\d){_NUMBER}")


def releases_named(folder: Path) -> list[tuple[str, Location]]:
    """Returns each version as it is written, such as "1.14" or "2", where it is first named."""
    named: dict[str, Location] = {}
    for name, text in _readmes(real_path(folder)).items():
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            for version in _versions(line):
                named.setdefault(version, Location(name, number))
    return list(named.items())


def _readmes(folder: Path) -> dict[str, str]:
    texts = {}
    try:
        for name in sorted(filter(_README.fullmatch, os.listdir(folder))):
            path = real_path(folder / name)
            if path.is_relative_to(folder) and path.is_file():
                with path.open("rb") as stream:
                    texts[name] = decode(stream.read(limits.FILE_BYTES.most))
    except OSError:
        pass  # The README is only a hint.
    return texts


def _versions(line: str) -> list[str]:
    badges = [" ".join(badge) for badge in _BADGE.findall(line)]
    line = " ; ".join([*badges, _ADDRESS.sub(" ", line)])
    versions = []
    for first in _RELEASE.finditer(line):
        match: re.Match[str] | None = first
        while match:
            versions.append(match[1])
            match = _ANOTHER.match(line, match.end())
    return [version for version in versions if version != "0"]
