"""What the installed TensorFlow requires of other packages, and whether this Python has that."""

import operator
import os
import re
import sys
from typing import Dict, Iterator, List, NamedTuple, Tuple

from . import packages
from .packages import Package

# With another release of one of these, TensorFlow fails with no word of the cause.
FRAGILE = ("numpy", "protobuf")
# The packages whose module has another name.
MODULES = {
    "absl-py": "absl",
    "google-pasta": "pasta",
    "grpcio": "grpc",
    "protobuf": "google/protobuf",
}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CLAUSE = r"""([<>]=?|[=!~]=)\s*["']?(\d+(?:\.\d+)*)(\.\*)?"""


class Clause(NamedTuple):
    """One part of a version specifier, such as `>=1.26` or `==3.19.*`."""

    operator: str
    version: str
    wildcard: str

    def allows(self, version: str) -> bool:
        """Compares the release numbers alone."""
        found = packages.numbers(version)
        bound = packages.numbers(self.version)
        length = len(self.version.split("."))
        if self.operator in COMPARISONS:
            return bool(COMPARISONS[self.operator](found, bound))
        if self.operator == "~=":
            return found >= bound and found[: length - 1] == bound[: length - 1]
        is_equal = found == bound
        if self.wildcard:
            is_equal = found[:length] == bound[:length]
        if self.operator == "!=":
            return not is_equal
        return is_equal


def unmet(requirements: List[str]) -> Iterator[Tuple[Package, str]]:
    """Yields each fragile package that does not fit, with the specifier that it has to meet."""
    installed = packages.installed()
    clauses_by_name = _parse(requirements)
    for name in FRAGILE:
        package = installed.get(name)
        # `hidden` reports those that are on PYTHONPATH.
        if not package or os.path.dirname(package.info) in _pythonpath():
            continue
        clauses = clauses_by_name.get(name, [])
        if not all(clause.allows(package.version) for clause in clauses):
            yield package, ",".join("".join(clause) for clause in dict.fromkeys(clauses))


def hidden(requirements: List[str]) -> List[str]:
    """Returns the files on PYTHONPATH that are imported in place of packages of TensorFlow's."""
    found = []
    for name in sorted({"tensorflow", *_parse(requirements)}):
        module = MODULES.get(name, name.replace("-", "_"))
        copies = _copies_on_path(module)
        from_pythonpath = tuple(os.path.join(folder, module) for folder in _pythonpath())
        if len(copies) > 1 and copies[0].startswith(from_pythonpath):
            found.append(copies[0])
    return found


def _copies_on_path(module: str) -> List[str]:
    """Returns the files that could be imported as `module`, in Python's order."""
    candidates = [
        os.path.join(folder, module + suffix)
        for folder in sys.path
        for suffix in ("/__init__.py", ".py")
    ]
    return [path for path in candidates if os.path.isfile(path)]


def _pythonpath() -> List[str]:
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return [os.path.abspath(folder) for folder in folders if folder]


def _parse(requirements: List[str]) -> Dict[str, List[Clause]]:
    """Returns the clauses that apply to this Python, by the package's name."""
    by_name: Dict[str, List[Clause]] = {}
    for text in requirements:
        requirement, _, marker = text.partition(";")
        if _applies(marker):
            name = re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")
            by_name.setdefault(name, []).extend(_clauses(requirement))
    return by_name


def _applies(marker: str) -> bool:
    """Apart from python_version, TensorFlow's markers are for extras and other systems."""
    if not marker:
        return True
    if not re.fullmatch(rf"""\s*python_version\s*{CLAUSE}["']\s*""", marker):
        return False
    (clause,) = _clauses(marker)
    return clause.allows("{}.{}".format(*sys.version_info))


def _clauses(text: str) -> List[Clause]:
    return [Clause(*parts) for parts in re.findall(CLAUSE, text)]
