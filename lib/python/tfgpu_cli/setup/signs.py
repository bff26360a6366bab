"""What a project's code, history and README tell of the release that it was written for."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tfgpu_cli.releases import Release
from tfgpu_cli.setup import keras_2
from tfgpu_cli.setup.code import api
from tfgpu_cli.setup.code.model import Code, Use
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.versions import numbers

_FRAMEWORKS = ("tensorflow", "keras")
# Up to this series, `keras` was a library of its own that ran on TensorFlow 1 and 2 alike. The next
# ones made it TensorFlow's, and at first left out names as common as keras.optimizers.Adam.
_LAST_WITH_STANDALONE_KERAS = "2.2"


@dataclass(frozen=True)
class Signs:
    """`date` is the day on which the code last changed, and `readme` the releases named there."""

    # The names of TensorFlow and Keras that the main code cannot do without.
    names: list[Use] = field(default_factory=list)
    date: datetime.date | None = None
    readme: list[tuple[str, Location]] = field(default_factory=list)
    # The project's lock says that it is for Keras 2.
    keras_2: bool = False
    # Main code imports tf_keras, if only in a branch on the version.
    knows_tf_keras: bool = False
    # Those of the names that are imported, and so are reached whatever the program does.
    imports: frozenset[str] = frozenset()


def is_tensorflows(name: str) -> bool:
    """Returns whether a dotted name is one of TensorFlow's or Keras's."""
    return name.partition(".")[0] in _FRAMEWORKS


def of_code(code: Code) -> Signs:
    """Returns the signs that the code itself gives."""
    main = [use for use in [*code.imports, *code.names] if use.is_main]
    required = {use.name: use for use in main if not use.is_optional}
    return Signs(
        names=[use for use in required.values() if is_tensorflows(use.name)],
        knows_tf_keras=any(use.name.partition(".")[0] == "tf_keras" for use in main),
        imports=frozenset(use.name for use in code.imports if use.name in required),
    )


class Fit:
    """How well each series of TensorFlow suits the signs."""

    def __init__(self, signs: Signs, releases: Mapping[str, Release]) -> None:
        self._signs = signs
        # Each series, oldest first, with its first release.
        self._series: dict[str, Release] = {}
        for release in releases.values():
            self._series.setdefault(release.series, release)
        self._lacking: dict[tuple[str, bool], list[Use]] = {}
        self.date = signs.date
        self.era, self._why_era = self._find_era()

    @property
    def series(self) -> list[str]:
        """Every series, oldest first."""
        return list(self._series)

    def lacks(self, series: str) -> list[Use]:
        """Returns the names that a series lacks with the better Keras, the most used first."""
        return self._lacks(series, self.wants_keras_2(series))

    def cannot_do_without(self, series: str) -> list[Use]:
        """Like `lacks`, without names that no release has. Those failed for the author too."""
        return [
            use
            for use in self.lacks(series)
            if use.name in self._signs.imports or self.series_with(use.name)
        ]

    def shortfall(self, series: str) -> int:
        """Returns a measure of `lacks`, in which a name counts once for each file that uses it."""
        return _weight(self.lacks(series))

    def rank(self, series: str) -> tuple[bool, bool, int]:
        """Returns a key that sorts the era's series first, then later ones, then earlier ones.

        Code for standalone Keras has the series that run it before all others. Without an era,
        the newest is first.
        """
        position = _position(series)
        if not self.era:
            return False, False, -position
        has_wrong_keras = self._is_for_standalone_keras() and not _has_standalone_keras(series)
        distance = position - _position(self.era)
        return has_wrong_keras, distance < 0, abs(distance)

    def wants_keras_2(self, series: str) -> bool:
        """Returns whether the series has Keras 3, and the code was written for Keras 2."""
        if not self._has_keras_3(series):
            return False
        if self._signs.keras_2:
            return True
        with_keras_2 = _weight(self._lacks(series, True))
        with_keras_3 = _weight(self._lacks(series, False))
        if with_keras_2 != with_keras_3:
            return with_keras_2 < with_keras_3
        if self._signs.knows_tf_keras:
            return True
        uses_keras = any("keras" in use.name.split(".") for use in self._signs.names)
        return uses_keras and self.era is not None and not self._has_keras_3(self.era)

    def series_with(self, name: str) -> list[str]:
        """Returns the series that are known to have a name, with either Keras, oldest first."""
        return [
            series
            for series in self._series
            if api.has(series, name)
            or (self._has_keras_3(series) and api.has(series, name, keras_2=True))
        ]

    def explain(self, series: str, passed_over: Iterable[str]) -> list[str]:
        """Returns sentences on why this series was taken, and not those that were passed over."""
        sentences = []
        own_lacks = self.lacks(series)
        nearest_first = sorted(passed_over, key=self.rank)
        lacks = [use for other in nearest_first for use in self.lacks(other)]
        if telling := next((use for use in lacks if use not in own_lacks), None):
            sentences.append(self.sentence_on(telling))
        if self._why_era:
            sentences.append(self._why_era)
        if self.era and self._is_for_standalone_keras() and _position(series) < _position(self.era):
            sentences.append("It uses standalone Keras, which ran on TensorFlow 1 as well.")
        return sentences

    def sentence_on(self, use: Use) -> str:
        """Returns a sentence that says where a name is used, and which releases have it."""
        return f"{use.location} uses {use.name}, which is in {self.span_of(use.name)}."

    def span_of(self, name: str) -> str:
        """Returns the releases that have a name, as in "TensorFlow 1.13 to 1.15"."""
        having = self.series_with(name)
        if not having:
            return "no release that tfgpu serves"
        if len(having) == 1:
            return f"TensorFlow {having[0]} alone"
        return f"TensorFlow {having[0]} to {having[-1]}"

    def _lacks(self, series: str, with_keras_2: bool) -> list[Use]:
        key = (series, with_keras_2)
        if key not in self._lacking:
            names = self._signs.names
            lacking = [use for use in names if api.has(series, use.name, with_keras_2) is False]
            self._lacking[key] = sorted(lacking, key=lambda use: -use.files)
        return self._lacking[key]

    def _is_for_standalone_keras(self) -> bool:
        uses_it = any(use.name.partition(".")[0] == "keras" for use in self._signs.names)
        return uses_it and self.era is not None and _has_standalone_keras(self.era)

    def _has_keras_3(self, series: str) -> bool:
        return series in self._series and keras_2.has_keras_3(self._series[series])

    def _find_era(self) -> tuple[str | None, str | None]:
        """Returns the series that the code was probably written for, and a sentence on why."""
        date = self._signs.date
        if date and self._series:
            came_out = [name for name, first in self._series.items() if first.date <= str(date)]
            sentence = f"The project's code last changed on {date}"
            if came_out:
                return came_out[-1], f"{sentence}, when TensorFlow {came_out[-1]} was the newest."
            oldest = next(iter(self._series))
            return oldest, f"{sentence}, before TensorFlow {oldest}."

        # A bare 1 or 2 says nothing that the names do not.
        named = [(version, where) for version, where in self._signs.readme if "." in version]
        if named:
            version, location = max(named, key=lambda found: numbers(found[0]))
            series = ".".join(version.split(".")[:2])
            return series, f"{location} names TensorFlow {version}."
        return None, None


def _weight(uses: list[Use]) -> int:
    return sum(max(use.files, 1) for use in uses)


def _has_standalone_keras(series: str) -> bool:
    return _position(series) <= _position(_LAST_WITH_STANDALONE_KERAS)


def _position(series: str) -> int:
    major, minor = numbers(series)[:2]
    return 1000 * major + minor
