"""Which series of TensorFlow have which names, as `tfgpu names` measured it from their wheels."""

import functools
import re
from collections.abc import Mapping

from tfgpu_cli import data
from tfgpu_cli.versions import numbers

# Ends the name of a module whose own names were not measured.
UNMEASURED = "?"
# Is among the names of a module that may have more than those listed.
MORE = "*"

# Each compat module holds both of them again.
_NESTED_COMPAT = re.compile(r"^tensorflow(?:\.compat\.v\d)+(?=\.compat\.v\d(\.|$))")


def has(series: str, name: str, keras_2: bool = False) -> bool | None:
    """Returns whether a series, such as "2.8", has a dotted name, or None if that is not known.

    `keras` is the Keras of that series' time, and with `keras_2` the series' tf-keras. An attribute
    of a class or a value counts as there if that is.
    """
    module, *parts = _NESTED_COMPAT.sub("tensorflow", name).split(".")
    if series not in data.load("names")["series"] or not _names(series, module, keras_2):
        return None
    for index, part in enumerate(parts, 1):
        names = _names(series, module, keras_2)
        if not names:
            return True
        if part + UNMEASURED in names:
            return index == len(parts) or None
        if part not in names:
            if MORE in names or part.startswith("_"):
                return None
            return False
        module += f".{part}"
    return True


def names_in(rows: Mapping[str, str], series: str) -> frozenset[str]:
    """Returns a module's names in one series, from its rows in the table."""
    present = [names for ranges, names in rows.items() if _includes(ranges, series)]
    return frozenset(" ".join(present).split())


@functools.cache
def _names(series: str, module: str, keras_2: bool) -> frozenset[str]:
    """Returns the names of a module, or none for what is no module."""
    table = data.load("names")
    if keras_2 and (names := names_in(table["with_keras_2"].get(module, {}), series)):
        return names
    return names_in(table["modules"].get(module, {}), series)


@functools.cache
def _includes(ranges: str, series: str) -> bool:
    for text in ranges.split():
        first, dash, last = text.partition("-")
        if not dash:
            last = first
        if numbers(first) <= numbers(series) <= numbers(last or series):
            return True
    return False
