"""Which of TensorFlow's patch releases an export or a venv allows. One CUDA serves a whole series."""

import re
from typing import Dict, Iterable, List, Mapping, NamedTuple

from tfgpu_cli.projects.package import Package
from tfgpu_cli.releases import Release

_NAMES = ("tensorflow", "tensorflow-gpu")


class Allowed(NamedTuple):
    """`specifier` is TensorFlow's, as pip spells it. `bounds` are for other packages."""

    specifier: str
    bounds: List[str]
    pythons: List[str]


def one(stack: Package, version: str, releases: Mapping[str, Release]) -> Allowed:
    bounds = stack.description["constraints"]
    if version == stack.description["tensorflow"]:
        return Allowed(f"=={version}", bounds, stack.pythons)
    return Allowed(
        f"=={version}", _merged([*bounds, *releases[version].bounds]), releases[version].pythons
    )


def series(stack: Package, cards: Iterable[str], releases: Mapping[str, Release]) -> Allowed:
    """Every patch but those that fail on these cards. A stack that serves no others keeps to its own release."""
    name, locked = stack.description["id"], stack.description["tensorflow"]
    patches = [release for release in releases.values() if name in release.stacks]
    if not patches:
        return one(stack, locked, releases)
    served = [each for each in patches if each.version == locked or _serves(each, name, cards)]
    clauses = [
        f"=={patches[0].series}.*",
        *(f"!={each.version}" for each in patches if each not in served),
    ]
    # The locked patch has each of these ceilings already, and a project may pin any other.
    bounds = [
        *stack.description["constraints"],
        *(bound for each in served for bound in each.bounds),
    ]
    return Allowed(",".join(clauses), _merged(bounds), stack.pythons)


def constraints(stack: Package, allowed: Allowed) -> List[str]:
    """Both names install the same module. Beside a single release the other name would only overwrite it."""
    package = stack.description["package"]
    if (
        stack.constraints == allowed.bounds
    ):  # A compiled wheel is not pinned: its version has a suffix of its own.
        return allowed.bounds
    other = allowed.specifier if "*" in allowed.specifier else "<0"
    return [
        *(name + (allowed.specifier if name == package else other) for name in _NAMES),
        *allowed.bounds,
    ]


def _serves(release: Release, stack: str, cards: Iterable[str]) -> bool:
    differing = release.stacks[stack].get("verdicts", {})
    return not release.left_out and not any(
        {"why", "warning"} & set(differing.get(card, ())) for card in cards
    )


def _merged(bounds: Iterable[str]) -> List[str]:
    """One requirement for each package."""
    clauses: Dict[str, List[str]] = {}
    for bound in dict.fromkeys(bounds):
        name, clause = re.findall(r"([\w.-]+)(.*)", bound)[0]
        clauses.setdefault(name, []).append(clause)
    return [name + ",".join(each) for name, each in clauses.items()]
