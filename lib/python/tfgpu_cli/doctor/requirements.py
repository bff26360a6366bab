"""Enough of PEP 508 to tell whether two requirements on a package can both be met.

`packaging` would do it, but the doctor runs on the standard library alone.
"""

import functools
import re
from typing import Iterable, List, NamedTuple, Optional, Sequence

from tfgpu_cli.releases import Specifier

_LINE = re.compile(r"([\w.-]+) *(?:\[.*?\])? *\(?([^;()]*)\)? *(?:;(.*))?")
_PYTHON_MARKER = re.compile(r""" *python_version *([<>=!]=?) *["'](\d\.\d+)["'] *""")


class Requirement(NamedTuple):
    """A package's normalised name, and its clauses, such as "<2"."""

    name: str
    clauses: Sequence[str]

    @classmethod
    @functools.lru_cache(maxsize=None)
    def parse(cls, line: str, python: Optional[str] = None) -> Optional["Requirement"]:
        """Returns None for a line that is no requirement, or is not sure to hold on this Python."""
        match = _LINE.fullmatch(line.strip())
        if not match or (match[3] and not _holds(match[3], python)):
            return None
        clauses = [clause for clause in match[2].replace(" ", "").split(",") if clause]
        try:
            for clause in clauses:
                Specifier(clause)
        except ValueError:
            return None
        return cls(re.sub(r"[_.]+", "-", match[1]).lower(), clauses)

    def agrees_with(self, others: Iterable["Requirement"]) -> bool:
        """Returns whether some version meets it and all those others that are on its package."""
        clauses = [*self.clauses, *self._clauses_of(others)]
        return any(_meets(version, clauses) for version in _versions_around(clauses))

    def capped_by(self, others: Iterable["Requirement"]) -> "Requirement":
        """Returns it with the others' upper bounds, less the clauses that say nothing more."""
        caps = [clause for clause in self._clauses_of(others) if clause.startswith(("<", "~="))]
        clauses = [*self.clauses, *caps]
        for position in reversed(range(len(clauses))):
            rest = clauses[:position] + clauses[position + 1 :]
            if _follows_from(clauses[position], rest):
                clauses = rest
        return self._replace(clauses=clauses)

    def _clauses_of(self, others: Iterable["Requirement"]) -> List[str]:
        return [clause for other in others if other.name == self.name for clause in other.clauses]

    def __str__(self) -> str:
        return self.name + ",".join(self.clauses)


def parse_all(lines: Iterable[str], python: Optional[str] = None) -> List[Requirement]:
    """Returns the requirements among these lines that hold on a Python."""
    parsed = (Requirement.parse(line, python) for line in lines)
    return [requirement for requirement in parsed if requirement]


def _holds(marker: str, python: Optional[str]) -> bool:
    match = _PYTHON_MARKER.fullmatch(marker)
    return bool(match and python and python in Specifier(match[1] + match[2]))


def _meets(version: str, clauses: Iterable[str]) -> bool:
    return all(_allows(clause, version) for clause in clauses)


@functools.lru_cache(maxsize=None)
def _allows(clause: str, version: str) -> bool:
    return version in Specifier(clause)


def _follows_from(clause: str, others: List[str]) -> bool:
    allowed = [
        version for version in _versions_around([clause, *others]) if _meets(version, others)
    ]
    return all(_meets(version, [clause]) for version in allowed)


def _versions_around(clauses: Iterable[str]) -> List[str]:
    """Returns a version from every stretch into which the clauses divide all versions."""
    versions = ["0.0.1"]
    for clause in clauses:
        numbers = [int(part) for part in Specifier(clause).anchor.split(".")]
        major, minor, patch = [*numbers, 0, 0][:3]
        versions += [
            f"{major}.{minor}.{patch}",
            f"{major}.{minor}.{patch + 1}",
            f"{major}.{minor + 1}",
            f"{major + 1}",
        ]
    return versions
