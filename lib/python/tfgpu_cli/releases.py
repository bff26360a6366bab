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


class Release(NamedTuple):
    """An entry of lib/data/releases.json. docs/releases.md describes the fields."""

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
    """The tap's releases. They are read once, so do not change the result."""
    return parse(data.load("releases"))


def parse(content: Mapping[str, Any]) -> Dict[str, Release]:
    """By version, oldest first."""
    return {version: Release(version, **entry) for version, entry in content["releases"].items()}


def sort_key(version: str) -> Tuple[Tuple[int, ...], float]:
    """Orders releases and post-releases as pip does. A pre-release only has to come before its release."""
    match = _VERSION.fullmatch(version)
    if not match:
        raise ValueError(f"{version!r} is not a version")
    numbers = tuple(int(part) for part in match["numbers"].split("."))
    stage = -2.0 if match["pre"] else int(match["post"] or -1) - bool(match["dev"]) / 2
    return (*numbers, 0, 0, 0)[:4], stage


class Specifier:
    """Which releases will do, as pip spells it: `==2.8.0`, `>=2.4,<2.11`, `~=2.6.0`.

    Without an operator, 2.8 means the whole series, as in tensorflow-gpu@2.8, and 2.8.0 that one release.
    ValueError says that the text is none of these.
    """

    def __init__(self, text: str) -> None:
        self._clauses = [_clause(part.strip()) for part in text.lower().split(",") if part.strip()]
        if not self._clauses or (
            len(self._clauses) > 1 and not all(operator for operator, _ in self._clauses)
        ):
            raise ValueError(f"{text!r} is not a version specifier")

    @property
    def is_range(self) -> bool:
        """Whether it leaves the series open, so that the user has not named the release that is chosen."""
        return not any(operator in ("", "==", "===") for operator, _ in self._clauses)

    @property
    def is_exact(self) -> bool:
        return any(
            sign in ("", "==", "===") and not _is_prefix(sign, version)
            for sign, version in self._clauses
        )

    @property
    def anchor(self) -> str:
        """The numbers to start from when none of its releases will do: its ceiling, or else its first version."""
        ceilings = [version for operator, version in self._clauses if operator.startswith("<")]
        return ".".join(_numbers((ceilings or [self._clauses[0][1]])[0]))

    def __contains__(self, release: str) -> bool:
        return all(_holds(operator, version, release) for operator, version in self._clauses)

    def __str__(self) -> str:
        return ",".join(operator + version for operator, version in self._clauses)


def _clause(text: str) -> Tuple[str, str]:
    match = _CLAUSE.fullmatch(text)
    operator, version = match.groups() if match else ("", "")
    wildcard = operator in ("", "==", "!=") and re.fullmatch(rf"v?{_NUMBERS}\.\*", version)
    if not (wildcard or _VERSION.fullmatch(version)) or (
        operator == "~=" and len(_numbers(version)) < 2
    ):
        raise ValueError(f"{text!r} is not a version specifier")
    return operator, version.lstrip("v")


def _numbers(version: str) -> List[str]:
    return str(re.findall(_NUMBERS, version)[0]).split(".")


def _is_prefix(operator: str, version: str) -> bool:
    return version.endswith(".*") or (
        not operator and bool(re.fullmatch(r"[0-9]+(\.[0-9]+)?", version))
    )


def _starts_with(release: str, numbers: List[str]) -> bool:
    return sort_key(release)[0][: len(numbers)] == tuple(map(int, numbers))


def _holds(operator: str, version: str, release: str) -> bool:
    numbers = _numbers(version)
    if _is_prefix(operator, version):
        return _starts_with(release, numbers) != (operator == "!=")
    have, asked = sort_key(release), sort_key(version)
    return {
        "": have == asked,
        "==": have == asked,
        "===": release == version,
        "!=": have != asked,
        "~=": have >= asked and _starts_with(release, numbers[:-1]),
        "<=": have <= asked,
        ">=": have >= asked,
        "<": have < asked,
        # PEP 440: >2.15.0 leaves out 2.15.0.post1 too.
        ">": have > asked and not (have[0] == asked[0] and asked[1] == -1),
    }[operator]
