"""Releases, drivers and compute capabilities compare as numbers: 2.10 is after 2.9."""

from typing import Iterable, List


def numbers(version: str) -> List[int]:
    """Returns the parts of a version, which sort as the version should."""
    return [int(part) for part in version.split(".")]


def in_order(versions: Iterable[str]) -> List[str]:
    """Returns each of the versions once, the oldest first."""
    return sorted(dict.fromkeys(versions), key=numbers)
