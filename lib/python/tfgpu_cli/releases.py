"""TensorFlow's published releases, and the specifiers that choose among them."""

import functools
import re
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Tuple

from tfgpu_cli import data

_NUMBERS = r"[0-9]{1,6}(?:\.[0-9]{1,6}){0,3}"
_VERSION = re.compile(
    rf"v?(?P<numbers>{_NUMBERS})"
    r"(?P<pre>[-_.]?(?:alpha|a|beta|b|preview|pre|c|rc)[-_.]?[0-9]{0,9})?"
    r"(?:[-_.]?post[-_.]?(?P<post>[0-9]{1,9}))?"
    r"(?P<dev>[-_.]?dev[-_.]?[0-9]{0,9})?"
)
_CLAUSE = re.compile(r"(===|==|!=|~=|<=|>=|<|>|)\s*(\S+)")
_EQUALITY_OPERATORS = ("", "==", "===")
# Where a version stands among those with the same numbers. Post-releases count up from 0.
_PRE_RELEASE = -2.0
_FINAL_RELEASE = -1.0


class Release(NamedTuple):
    """An entry of lib/data/releases.json."""

    version: str
    package: str
    pythons: List[str]
    date: str
    until: Optional[str]
    yanked: bool
    size: int
    requires: List[str]
    bounds: List[str]
    left_out: Optional[str]
    stacks: Mapping[str, Mapping[str, Any]]
    # For each of `pythons`, the checksums of its x86_64 Linux wheels. Empty if none is recorded.
    sha256: Mapping[str, List[str]] = {}

    @property
    def series(self) -> str:
        return ".".join(self.version.split(".")[:2])


@functools.lru_cache(maxsize=None)
def load() -> Dict[str, Release]:
    """Returns the tap's releases. They are read once, so do not change the result."""
    return parse(data.load("releases"))


def parse(content: Mapping[str, Any]) -> Dict[str, Release]:
    """Returns the releases of such a file by version, oldest first."""
    return {version: Release(version, **entry) for version, entry in content["releases"].items()}


def sort_key(version: str) -> Tuple[Tuple[int, ...], float]:
    """Orders releases and post-releases as pip does, and a pre-release before its release."""
    match = _VERSION.fullmatch(version)
    if not match:
        raise ValueError(f"{version!r} is not a version")
    numbers = [int(part) for part in match["numbers"].split(".")]
    padded = tuple(numbers + [0] * (4 - len(numbers)))
    if match["pre"]:
        return padded, _PRE_RELEASE
    stage = float(match["post"] or _FINAL_RELEASE)
    if match["dev"]:
        stage -= 0.5
    return padded, stage


class _Clause(NamedTuple):
    """One comparison of a specifier, such as >=2.4."""

    operator: str
    version: str

    @classmethod
    def parse(cls, text: str) -> "_Clause":
        match = _CLAUSE.fullmatch(text)
        if not match or not _can_follow(match[1], match[2]):
            raise ValueError(f"{text!r} is not a version specifier")
        return cls(match[1], match[2].lstrip("v"))

    @property
    def is_prefix(self) -> bool:
        """Whether it stands for all the releases that start with its numbers."""
        is_bare_series = not self.operator and re.fullmatch(r"[0-9]+(\.[0-9]+)?", self.version)
        return self.version.endswith(".*") or bool(is_bare_series)

    def allows(self, release: str) -> bool:
        numbers = _numbers(self.version)
        if self.is_prefix and self.operator == "!=":
            return not _starts_with(release, numbers)
        if self.is_prefix:
            return _starts_with(release, numbers)

        given = sort_key(release)
        asked = sort_key(self.version)
        # PEP 440: >2.15.0 leaves out 2.15.0.post1 too.
        is_post_release_of_asked = given[0] == asked[0] and asked[1] == _FINAL_RELEASE
        outcomes = {
            "": given == asked,
            "==": given == asked,
            "===": release == self.version,
            "!=": given != asked,
            "~=": given >= asked and _starts_with(release, numbers[:-1]),
            "<=": given <= asked,
            ">=": given >= asked,
            "<": given < asked,
            ">": given > asked and not is_post_release_of_asked,
        }
        return outcomes[self.operator]


class Specifier:
    """Says which releases will do, as pip writes it: `==2.8.0`, `>=2.4,<2.11`, `~=2.6.0`.

    Without an operator, 2.8 means the whole series, as in tensorflow-gpu@2.8, and 2.8.0 that one
    release. Raises ValueError for a text that is none of these.
    """

    def __init__(self, text: str) -> None:
        parts = [part.strip() for part in text.lower().split(",")]
        self._clauses = [_Clause.parse(part) for part in parts if part]
        has_bare_version = any(not clause.operator for clause in self._clauses)
        if not self._clauses or (has_bare_version and len(self._clauses) > 1):
            raise ValueError(f"{text!r} is not a version specifier")

    @property
    def is_range(self) -> bool:
        """Whether it leaves the series open, so that the user has not named the chosen release."""
        return not any(clause.operator in _EQUALITY_OPERATORS for clause in self._clauses)

    @property
    def is_exact(self) -> bool:
        """Whether it names one release."""
        return any(
            clause.operator in _EQUALITY_OPERATORS and not clause.is_prefix
            for clause in self._clauses
        )

    @property
    def anchor(self) -> str:
        """Where to look if none of its releases will do: its upper bound, or its first version."""
        upper_bounds = [clause for clause in self._clauses if clause.operator.startswith("<")]
        clause = (upper_bounds or self._clauses)[0]
        return ".".join(_numbers(clause.version))

    def __contains__(self, release: str) -> bool:
        return all(clause.allows(release) for clause in self._clauses)

    def __str__(self) -> str:
        return ",".join(clause.operator + clause.version for clause in self._clauses)


def _can_follow(operator: str, version: str) -> bool:
    """Whether PEP 440 allows this text after that operator."""
    if re.fullmatch(rf"v?{_NUMBERS}\.\*", version):
        return operator in ("", "==", "!=")
    if not _VERSION.fullmatch(version):
        return False
    return operator != "~=" or len(_numbers(version)) >= 2


def _numbers(version: str) -> List[str]:
    return str(re.findall(_NUMBERS, version)[0]).split(".")


def _starts_with(release: str, numbers: List[str]) -> bool:
    release_numbers, _ = sort_key(release)
    return release_numbers[: len(numbers)] == tuple(map(int, numbers))
