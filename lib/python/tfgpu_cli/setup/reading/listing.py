"""What one file of a project asks for, and where it says so."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup import names
from tfgpu_cli.text import decode


@dataclass(frozen=True)
class Place:
    """`file` is relative to the project. An option of the command has no line."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Wanted:
    """A constraint bounds a package without asking for it. What is `from_conda` may be missing from the index."""

    requirement: Requirement
    place: Place
    hashes: tuple[str, ...] = ()
    constraint: bool = False
    from_conda: bool = False

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def is_tensorflow(self) -> bool:
        return self.name in names.TENSORFLOWS

    def __str__(self) -> str:
        """Without its marker."""
        return str(self.requirement).removesuffix(f"; {self.requirement.marker}").strip()

    def applies_on(self, python: str) -> bool:
        return applies(self.requirement.marker, python)


@dataclass(frozen=True)
class Change:
    """A requirement that was not followed. `instead` is what was asked for in its place, if anything."""

    requirement: str
    place: Place
    why: str
    instead: str | None = None


@dataclass
class Listing:
    """`groups` are the extras and dependency groups. `options` are for uv, and `addresses` name no package.

    `included` has each requirements file that was read, with its group. `folders` are packages, as in `-e .`.
    """

    project: Path
    path: Path
    wanted: list[Wanted] = field(default_factory=list)
    groups: dict[str, list[Wanted]] = field(default_factory=dict)
    pythons: list[tuple[SpecifierSet, Place]] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    untranslated: list[Change] = field(default_factory=list)
    included: set[tuple[Path, str | None]] = field(default_factory=set)
    folders: list[Path] = field(default_factory=list)

    def group(self, name: str | None) -> list[Wanted]:
        return self.groups.setdefault(canonicalize_name(name), []) if name else self.wanted

    def skip(self, text: str, place: Place, why: str) -> None:
        self.untranslated.append(Change(" ".join(text.split()), place, why))

    def add_python(self, text: object, place: Place) -> None:
        """A bare 3.7 or 3.7.4 stands for every patch of that Python."""
        spelled = str(text).strip()
        try:
            bare = re.fullmatch(r"=*(\d+(\.\d+)?)(\.[\d*]+)?", spelled)
            self.pythons.append((SpecifierSet(f"=={bare[1]}.*" if bare else spelled), place))
        except InvalidSpecifier:
            raise InputError(
                f"{place}: `{spelled}` is no version of Python. Write it as 3.9 or >=3.9."
            ) from None


class Text:
    """A project's file. TOML and INI parsers keep no line numbers, so `find` looks for what they have read."""

    def __init__(self, path: Path, project: Path, named_at: Place | None = None) -> None:
        self.path, self.name = path, os.path.relpath(path, project)
        try:
            data = path.read_bytes()
        except OSError as error:
            where = f"{named_at}: " if named_at else ""
            raise InputError(f"{where}{self.name} cannot be read: {error.strerror}.") from None
        self.lines = re.split(r"\r\n?|\n", decode(data))
        self.text = "\n".join(self.lines)

    def at(self, line: int | None) -> Place:
        return Place(self.name, line)

    def find(self, *words: str) -> Place:
        """The line of the last word, each being looked for from the line of the one before."""
        line = 0
        for word in words:
            pattern = re.compile(rf"^[^#]*?(?<![\w-]){re.escape(word)}(?![\w-])")
            line = next(
                (n for n in range(line, len(self.lines)) if pattern.search(self.lines[n])), line
            )
        return self.at(line + 1)


def parse_requirement(text: object, place: Place) -> Requirement:
    try:
        requirement = Requirement(" ".join(str(text).split()))
        applies(requirement.marker, "3.0")  # Some markers can be parsed and not evaluated.
        return requirement
    except (ValueError, KeyError):
        advice = (
            "Write it as `name==1.2` or `name>=1.2,<2`, or name another file with --requirements."
        )
        raise InputError(
            f"{place}: `{str(text).strip()[:200]}` is not a requirement. {advice}"
        ) from None


def applies(marker: Marker | None, python: str) -> bool:
    """On the only kind of machine that setup serves. The Python is a late patch of its series."""
    machine = {
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": "x86_64",
        "os_name": "posix",
    }
    versions = dict.fromkeys(("python_full_version", "implementation_version"), f"{python}.99")
    return not marker or marker.evaluate({**machine, **versions, "python_version": python})
