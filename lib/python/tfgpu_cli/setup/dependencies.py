"""What installed packages require of each other, read from their metadata."""

import re
from collections.abc import Iterable, Iterator, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfgpu_cli.setup.reading.listing import applies
from tfgpu_stack.packages import Package


def name_of(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def of(package: Package, python: str, extras: Iterable[str] = ()) -> list[Requirement]:
    """Returns what a package requires on this Python, when it is asked for with these extras."""
    found = []
    headers = package.text("METADATA").partition("\n\n")[0]
    for line in re.findall(r"(?m)^Requires-Dist: (.+)", headers):
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            # Old packages have ranges that today's rules do not allow.
            continue
        if any(applies(requirement.marker, python, extra) for extra in ("", *extras)):
            found.append(requirement)
    return found


def walk(
    roots: Iterable[Requirement], installed: Mapping[str, Package], python: str
) -> Iterator[tuple[Package, Requirement]]:
    """Yields every package that the roots lead to, with each of its requirements."""
    waiting = list(roots)
    seen = set()
    while waiting:
        asked = waiting.pop()
        package = installed.get(name_of(asked))
        key = (name_of(asked), frozenset(asked.extras))
        if package and key not in seen:
            seen.add(key)
            for requirement in of(package, python, asked.extras):
                waiting.append(requirement)
                yield package, requirement


def allow(requirements: Iterable[Requirement], name: str, version: str) -> bool:
    """Whether none of the requirements rules out this version of a package."""
    return all(
        requirement.specifier.contains(version, prereleases=True)
        for requirement in requirements
        if name_of(requirement) == name
    )
