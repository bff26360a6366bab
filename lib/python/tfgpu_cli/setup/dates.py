"""The day as of which packages are taken, so that they fit an old TensorFlow."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from tfgpu_cli.releases import Release
from tfgpu_cli.setup.pins import Pins, is_companion
from tfgpu_cli.setup.reading.listing import ProjectRequirement

Date = datetime.date
_HALF_A_YEAR = datetime.timedelta(days=183)


@dataclass
class Dates:
    """Packages are from before the end of `as_of`, or of their day in `own`. None is today."""

    as_of: Date | None = None
    why: str = ""
    own: dict[str, Date | None] = field(default_factory=dict)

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

    def options(self) -> list[str]:
        """Returns uv's options for these dates."""
        if not self.as_of:
            return []
        options = [f"--exclude-newer={_end_of(self.as_of)}"]
        # The pip of the time would not know today's wheels.
        for name, day in {**self.own, "pip": None}.items():
            options.append(f"--exclude-newer-package={name}={_end_of(day)}")
        return options

    def fit_to(
        self, asked: list[ProjectRequirement], uploads: Mapping[str, Date | None], pins: Pins
    ) -> None:
        """Moves the dates so that the project's packages exist.

        `uploads` has the day of the oldest version that each requirement allows. A pin moves the
        date of all. An unpinned package that is younger than the date gets one of its own.
        """
        assert self.as_of
        dated = [(pin, day) for pin in asked if (day := uploads.get(pin.name))]
        for pin, day in dated:
            if day > self.as_of and _has_lower_bound(pin):
                self.as_of = day
                self.why = f"since {pin} ({pin.location}) needs that"

        end_of_series = Date.fromisoformat(pins.release.until or str(self.as_of))
        has_moved = self.as_of != end_of_series
        needed = {canonicalize_name(need.name) for need in pins.needs}
        for pin, day in dated:
            is_free = "==" not in str(pin) and pin.name not in needed
            if day > self.as_of:
                self.own[pin.name] = None
            elif has_moved and is_free and is_companion(pin.name) and day <= end_of_series:
                self.own[pin.name] = end_of_series

    def exempt_undated(self, uploads: Mapping[str, Date | None]) -> None:
        """Lets the packages whose index gives no dates be of any day."""
        for name, day in uploads.items():
            if not day:
                self.own[name] = None

    def allow_later(self, name: str) -> bool:
        """Gives a package half a year more. Returns False if it may already be today's."""
        day = self.own.get(name, self.as_of)
        if not day:
            return False
        day += _HALF_A_YEAR
        self.own[name] = day if day < Date.today() else None
        return True


def _has_lower_bound(pin: ProjectRequirement) -> bool:
    return any(clause.operator not in ("<", "<=", "!=") for clause in pin.requirement.specifier)


def _end_of(day: Date | None) -> str:
    """Returns the day's last second in UTC, as the index has it. uv takes a bare date as local."""
    if not day:
        return "false"
    return f"{day}T23:59:59Z"
