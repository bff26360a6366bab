"""What the installed TensorFlow requires of other packages, and whether this Python still has that."""

import operator
import os
import re
import sys
from typing import Iterator, List, Tuple

from . import packages
from .packages import Package

# With another release of one of these, TensorFlow fails at its import or soon after, with no word of the cause.
FRAGILE = ("numpy", "protobuf")
# Where a package's module has another name.
MODULES = {
    "absl-py": "absl",
    "google-pasta": "pasta",
    "grpcio": "grpc",
    "protobuf": "google/protobuf",
}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CLAUSE = r"""([<>]=?|[=!~]=)\s*["']?(\d+(?:\.\d+)*)(\.\*)?"""


def unmet(requirements: List[str]) -> Iterator[Tuple[Package, str]]:
    """Each fragile package that does not fit, with all that is asked of it. `hidden` reports those on PYTHONPATH."""
    present = packages.installed()
    for package in (present[name] for name in FRAGILE if name in present):
        asked = [
            clause
            for name, clauses in _read(requirements)
            if name == package.name
            for clause in clauses
        ]
        if os.path.dirname(package.info) not in _pythonpath() and not _fits(package.version, asked):
            yield package, ",".join(dict.fromkeys(map("".join, asked)))


def hidden(requirements: List[str]) -> List[str]:
    """The files on PYTHONPATH that are imported in place of installed packages that TensorFlow needs."""
    found = []
    for name in sorted({"tensorflow", *(name for name, _ in _read(requirements))}):
        module = MODULES.get(name, name.replace("-", "_"))
        copies = [
            os.path.join(folder, module + end)
            for folder in sys.path
            for end in ("/__init__.py", ".py")
        ]
        first, *others = [path for path in copies if os.path.isfile(path)] or [""]
        if others and any(
            first.startswith(os.path.join(folder, module)) for folder in _pythonpath()
        ):
            found.append(first)
    return found


def _pythonpath() -> List[str]:
    return [
        os.path.abspath(folder)
        for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if folder
    ]


def _read(requirements: List[str]) -> Iterator[Tuple[str, List[Tuple[str, str, str]]]]:
    """Those for this Python. TensorFlow's other markers are for extras and other systems."""
    for text in requirements:
        wanted, _, marker = text.partition(";")
        for_python = re.fullmatch(rf"""\s*python_version\s*{CLAUSE}["']\s*""", marker)
        if not marker or (
            for_python and _fits("{}.{}".format(*sys.version_info), re.findall(CLAUSE, marker))
        ):
            yield (
                re.split(r"[^\w.-]", wanted)[0].lower().replace("_", "-"),
                re.findall(CLAUSE, wanted),
            )


def _fits(version: str, clauses: List[Tuple[str, str, str]]) -> bool:
    """By the release numbers alone."""

    def holds(sign: str, bound: str, wildcard: str) -> bool:
        have, asked = (packages.numbers(each) for each in (version, bound))
        given = bound.count(".") + 1
        if sign == "~=":
            return have >= asked and have[: given - 1] == asked[: given - 1]
        if sign in COMPARISONS:
            return bool(COMPARISONS[sign](have, asked))
        return (have[:given] == asked[:given] if wildcard else have == asked) == (sign == "==")

    return all(holds(*clause) for clause in clauses)
