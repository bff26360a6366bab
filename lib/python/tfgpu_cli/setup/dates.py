"""The day as of which packages are taken, so that they fit old code and an old TensorFlow."""

import datetime
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from tfgpu_cli import releases
from tfgpu_cli.releases import Release
from tfgpu_cli.setup.keras_2 import PACKAGE as KERAS_2_PACKAGE
from tfgpu_cli.setup.pins import Pins, is_companion
from tfgpu_cli.setup.reading.listing import ProjectRequirement

Date = datetime.date
_HALF_A_YEAR = datetime.timedelta(days=183)
# Other packages are compiled against this one, so it is of their time and not of TensorFlow's.
_WITH_THE_PROJECTS = "numpy"


@dataclass
class Dates:
    """Packages are from before the end of `as_of`, or of their day in `own`. None is today."""

    as_of: Date | None = None
    why: str = ""
    own: dict[str, Date | None] = field(default_factory=dict)
    # The day of each package that TensorFlow needs, where the project's code is older.
    of_stack: dict[str, Date | None] = field(default_factory=dict)

    @classmethod
    def of_release(cls, release: Release) -> "Dates":
        """Returns the date as far as the release alone decides it."""
        if not release.until:
            return cls()
        if release.date > release.until:
            why = f"when TensorFlow {release.version} came out"
            return cls(Date.fromisoformat(release.date), why)
        why = f"the last day on which TensorFlow {release.series} was the newest"
        return cls(Date.fromisoformat(release.until), why)

    @classmethod
    def of_code(cls, changed: Date, pins: Pins, locked: Collection[str]) -> "Dates":
        """Returns the dates for code that last changed on a day. `locked` is what TensorFlow needs.

        Code that changed after its series' time is taken to be older than its date.
        """
        release = pins.release
        of_release = cls.of_release(release)
        series = [other for other in releases.load().values() if other.series == release.series]
        if not series:
            return of_release
        series_began = Date.fromisoformat(series[0].date)
        if changed >= (of_release.as_of or series_began):
            return of_release

        as_of, why = max(
            (changed, "when the project's code last changed"),
            (first_day_of(pins.python), f"when TensorFlow first ran on Python {pins.python}"),
            (series_began - 2 * _HALF_A_YEAR, f"a year before TensorFlow {release.series}"),
        )
        needed = {release.package, *locked, *(canonicalize_name(need.name) for need in pins.needs)}
        if pins.keras_2:
            needed.add(KERAS_2_PACKAGE)
        needed.discard(_WITH_THE_PROJECTS)
        return cls(as_of, why, of_stack=dict.fromkeys(sorted(needed), of_release.as_of))

    def day_of(self, name: str) -> Date | None:
        """Returns the last day from which a package may be."""
        if name in self.own or not self.as_of:
            return self.own.get(name)
        day = self.of_stack.get(name, self.as_of)
        return day and max(day, self.as_of)

    def is_too_young(self, name: str, upload: Date | None) -> bool:
        """Returns whether a file that was uploaded on that day is ruled out."""
        day = self.day_of(name)
        return bool(upload and day and upload > day)

    def options(self) -> list[str]:
        """Returns uv's options for these dates."""
        if not self.as_of:
            return []
        options = [f"--exclude-newer={_end_of(self.as_of)}"]
        # The pip of the time would not know today's wheels.
        days = {name: self.day_of(name) for name in [*self.of_stack, *self.own]}
        for name, day in (days | {"pip": None}).items():
            options.append(f"--exclude-newer-package={name}={_end_of(day)}")
        return options

    def fit_to(
        self, asked: list[ProjectRequirement], uploads: Mapping[str, Date | None], pins: Pins
    ) -> None:
        """Moves the dates so that the project's packages exist.

        `uploads` has the day of the first upload that each requirement allows. A pin moves the
        date of all. An unpinned package that is younger than the date gets one of its own.
        """
        assert self.as_of
        dated = [(pin, day) for pin in asked if (day := uploads.get(pin.name))]
        for pin, day in dated:
            if self.is_too_young(pin.name, day) and _has_lower_bound(pin):
                self.as_of = day
                self.why = f"since {pin} ({pin.location}) needs that"

        until = pins.release.until
        end_of_series = Date.fromisoformat(until) if until else None
        has_moved = self.as_of != end_of_series
        needed = {canonicalize_name(need.name) for need in pins.needs}
        for pin, day in dated:
            is_free = "==" not in str(pin) and pin.name not in needed
            is_of_series = is_free and is_companion(pin.name) and day <= (end_of_series or day)
            if has_moved and is_of_series:
                self.own[pin.name] = end_of_series
            elif self.is_too_young(pin.name, day):
                self.own[pin.name] = None

    def keep_with_series(self, dependencies: Iterable[str], release: Release) -> bool:
        """Gives the series' date to dependencies that are made for one. Returns whether any is."""
        if not (self.as_of and release.until) or str(self.as_of) == release.until:
            return False
        names = [name for name in dependencies if is_companion(name) and name not in self.own]
        self.own |= dict.fromkeys(names, Date.fromisoformat(release.until))
        return bool(names)

    def exempt_undated(self, uploads: Mapping[str, Date | None]) -> None:
        """Lets the packages whose index gives no dates be of any day."""
        for name, day in uploads.items():
            if not day:
                self.own[name] = None

    def allow_later(self, name: str) -> bool:
        """Gives a package half a year more. Returns False if it may already be today's."""
        day = self.day_of(name)
        if not day:
            return False
        day += _HALF_A_YEAR
        self.own[name] = day if day < Date.today() else None
        return True

    def allow_today(self, name: str) -> bool:
        """Lets a package be today's. Returns False if it already may."""
        if not self.day_of(name):
            return False
        self.own[name] = None
        return True


def first_day_of(python: str) -> Date:
    """Returns the day of the first release with a wheel for a Python. Others had wheels by then."""
    days = [release.date for release in releases.load().values() if python in release.pythons]
    return min(map(Date.fromisoformat, days), default=Date.min)


def _has_lower_bound(pin: ProjectRequirement) -> bool:
    return any(clause.operator not in ("<", "<=", "!=") for clause in pin.requirement.specifier)


def _end_of(day: Date | None) -> str:
    """Returns the day's last second in UTC, as the index has it. uv takes a bare date as local."""
    if not day:
        return "false"
    return f"{day}T23:59:59Z"
