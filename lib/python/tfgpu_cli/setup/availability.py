"""Asks the index about the project's own pins: their dates, and the Pythons that they have wheels for.

Only the index's lists are read. Nothing is downloaded or built.
"""

import datetime
import re
import sys
import tomllib
from dataclasses import dataclass, field
from typing import Any

from packaging.utils import canonicalize_name

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup.clients import Clients, UnresolvedError
from tfgpu_cli.setup.pins import Pins, is_companion
from tfgpu_cli.setup.reading.listing import Wanted

Date = datetime.date


@dataclass
class Dates:
    """Packages are taken from before the end of `as_of`, or of their day in `own`. None is today."""

    as_of: Date | None = None
    why: str = ""
    own: dict[str, Date | None] = field(default_factory=dict)

    def options(self) -> list[str]:
        if not self.as_of:
            return []
        # The pip of the time would not know today's wheels.
        own = [
            f"--exclude-newer-package={name}={_end(day)}"
            for name, day in {**self.own, "pip": None}.items()
        ]
        return [f"--exclude-newer={_end(self.as_of)}", *own]


@dataclass(frozen=True)
class Availability:
    """`missing` pins have no file for this Python, and those in `source_only` no wheel."""

    pins: Pins
    dates: Dates
    missing: list[Wanted] = field(default_factory=list)
    source_only: list[str] = field(default_factory=list)


def best(
    candidates: list[Pins], as_of: Date | None, automatic: bool, clients: Clients
) -> Availability:
    """Of the same requirements on several Pythons, the first with the fewest packages missing or to be compiled."""
    tried = []
    for pins in candidates:
        tried.append(
            found := _look_up(pins, release_dates(pins, as_of, automatic), automatic, clients)
        )
        if not found.missing and not found.source_only:
            break
    return min(tried, key=lambda each: (len(each.missing), len(each.source_only)))


def release_dates(pins: Pins, as_of: Date | None, automatic: bool) -> Dates:
    """As far as the release alone decides."""
    release = pins.release
    if not automatic:
        return Dates(as_of, "as --as-of says")
    if not release.until:
        return Dates()
    if release.date > release.until:
        return Dates(
            Date.fromisoformat(release.date), f"when TensorFlow {release.version} came out"
        )
    return Dates(
        Date.fromisoformat(release.until),
        f"the last day on which TensorFlow {release.series} was the newest",
    )


def named_in(message: str, wanted: list[Wanted]) -> list[Wanted]:
    """Those that uv blames, in the order in which it names them."""
    text = " ".join(message.partition("hint:")[0].split())
    blamed = re.findall(
        r"(?:[Yy]ou require|Failed to (?:download and )?build `)\s*([A-Za-z0-9][\w.-]*)", text
    )
    blamed += re.findall(r"[Yy]ou require \S+ and ([A-Za-z0-9][\w.-]*)", text)
    blamed += re.findall(r"([A-Za-z0-9][\w.-]*)(?:\[[^]]*\])?[=<>]", text)
    order = dict.fromkeys(canonicalize_name(name.rstrip(".")) for name in blamed)
    return [each for name in order for each in wanted if each.name == name]


def _look_up(pins: Pins, dates: Dates, automatic: bool, clients: Clients) -> Availability:
    asked = [each for each in pins.wanted if not each.constraint and not each.requirement.url]
    if not asked and not dates.as_of:
        return Availability(pins, dates)
    tensorflow = f"{pins.release.package}=={pins.release.version}"
    missing: list[Wanted] = []
    while True:
        try:
            oldest = _ask(
                [tensorflow, *map(str, asked)], pins, clients, "--resolution=lowest-direct"
            )
            break
        except UnresolvedError as error:
            if not (blamed := named_in(str(error), asked)):
                raise TfgpuError(
                    f"The Python index lacks {tensorflow}. Check your mirror.\n{error}"
                ) from None
            missing.append(blamed[0])
            asked.remove(blamed[0])
    if dates.as_of:
        uploads = {name: _first_upload(package) for name, package in oldest.items()}
        if not uploads[pins.release.package]:
            raise TfgpuError(
                f"Your Python index gives no upload dates, so packages cannot be taken as of {dates.as_of}. Use an "
                "index that has them, or take the newest with --as-of today, though some may not fit this TensorFlow."
            )
        _allow_for(asked, uploads, dates, pins, automatic)
    try:
        newest = _ask([*map(str, asked)], pins, clients, *dates.options()) if asked else {}
    except UnresolvedError:  # Resolving says more about it.
        newest = {}
    return Availability(
        pins,
        dates,
        missing,
        [name for name, package in newest.items() if not package.get("wheels")],
    )


def _allow_for(
    asked: list[Wanted], uploads: dict[str, Date | None], dates: Dates, pins: Pins, automatic: bool
) -> None:
    """A pin moves the date of all. An unpinned package that is younger than the date gets one of its own."""
    for each in asked if automatic else ():
        has_floor = any(
            clause.operator not in ("<", "<=", "!=") for clause in each.requirement.specifier
        )
        if has_floor and (day := uploads[each.name]) and dates.as_of and day > dates.as_of:
            dates.as_of, dates.why = day, f"since {each} ({each.place}) needs that"
    until = Date.fromisoformat(pins.release.until) if automatic and pins.release.until else None
    needed = {canonicalize_name(need.name) for need in pins.needs}
    for each in asked:
        day = uploads[each.name]
        if not day or (automatic and dates.as_of and day > dates.as_of):
            dates.own[each.name] = None
        elif (
            until
            and "==" not in str(each)
            and day <= until != dates.as_of
            and is_companion(each.name)
            and each.name not in needed
        ):
            dates.own[each.name] = until


def _ask(
    requirements: list[str], pins: Pins, clients: Clients, *options: str
) -> dict[str, dict[str, Any]]:
    target = [
        f"--python-version={pins.python}.99",
        "--no-deps",
        "--format=pylock.toml",
        "--no-header",
    ]
    answer = tomllib.loads(clients.pip("compile", requirements, sys.executable, *target, *options))
    return {package["name"]: package for package in answer.get("packages", [])}


def _first_upload(package: dict[str, Any]) -> Date | None:
    """Of its first wheel for this Python, if it has any: some came long after the source."""
    files = package.get("wheels") or [package.get("sdist", {})]
    return min(
        (file["upload-time"].date() for file in files if "upload-time" in file), default=None
    )


def _end(day: Date | None) -> str:
    """In UTC, as the index's dates are. uv would take a bare date as local."""
    return f"{day}T23:59:59Z" if day else "false"
