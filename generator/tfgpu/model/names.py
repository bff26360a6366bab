"""matrix/names.json: the names that each series and its Keras have, as `tfgpu names` measured them.

Most names last for many series, so the file lists each once, under its module and the series that
have it. tfgpu_cli/setup/code/api.py reads the same form.
"""

import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pydantic

from tfgpu.files import output, tap
from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.code import api
from tfgpu_cli.versions import numbers

FILE = "names.json"

# The names of each module, by the module's dotted name.
Modules = Mapping[str, frozenset[str]]

_Series = Annotated[str, pydantic.Field(pattern=r"^\d+\.\d+$")]
_Ranges = Annotated[str, pydantic.Field(pattern=r"^(\d+\.\d+(-(\d+\.\d+)?)?( |$))+$")]


@dataclass(frozen=True)
class Measurement:
    """One series. `with_keras_2` has only the modules that differ under tf-keras."""

    wheels: tuple[str, ...]
    modules: Modules
    with_keras_2: Modules


class Table(pydantic.BaseModel, extra="forbid"):
    """The file. `wheels` says what was read for each series."""

    format: Literal[1] = 1
    wheels: dict[_Series, str] = {}
    modules: dict[str, dict[_Ranges, str]] = {}
    with_keras_2: dict[str, dict[_Ranges, str]] = {}

    def measurements(self) -> dict[str, Measurement]:
        return {
            series: Measurement(
                tuple(wheels.split()),
                _of_series(self.modules, series),
                _of_series(self.with_keras_2, series),
            )
            for series, wheels in self.wheels.items()
        }


def load(matrix: Path) -> Table:
    """Return the table of a matrix. One without the file has no names."""
    path = matrix / FILE
    if not path.is_file():
        return Table()
    try:
        # The matrix's own reader keeps line numbers, and is too slow for a file of this size.
        return Table.model_validate(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged, or in a later format. Restore it, or delete it and run "
            f"`tfgpu names`.\n{str(error)[:500]}"
        ) from None


def save(matrix: Path, measurements: Mapping[str, Measurement]) -> None:
    ordered = {series: measurements[series] for series in sorted(measurements, key=numbers)}
    table = Table(
        wheels={series: " ".join(entry.wheels) for series, entry in ordered.items()},
        modules=_by_ranges({series: entry.modules for series, entry in ordered.items()}),
        with_keras_2=_by_ranges({series: entry.with_keras_2 for series, entry in ordered.items()}),
    )
    tap.write_file(matrix / FILE, output.json_lines(table.model_dump(), levels=3))


def _of_series(modules: Mapping[str, Mapping[str, str]], series: str) -> Modules:
    names = {module: api.names_in(rows, series) for module, rows in modules.items()}
    return {module: found for module, found in names.items() if found}


def _by_ranges(by_series: Mapping[str, Modules]) -> dict[str, dict[str, str]]:
    all_series = list(by_series)
    table = {}
    for module in sorted(set().union(*by_series.values())):
        series_with: dict[str, list[str]] = {}
        for series, modules in by_series.items():
            for name in modules.get(module, ()):
                series_with.setdefault(name, []).append(series)
        rows: dict[tuple[str, ...], list[str]] = {}
        for name in sorted(series_with):
            rows.setdefault(tuple(series_with[name]), []).append(name)
        table[module] = {
            _ranges(having, all_series): " ".join(rows[having])
            for having in sorted(rows, key=lambda having: list(map(all_series.index, having)))
        }
    return table


def _ranges(having: tuple[str, ...], all_series: list[str]) -> str:
    """Return text such as "1.13-1.15 2.3 2.9-". The open end keeps a new series' diff small."""
    ranges = []
    for has_it, group in itertools.groupby(all_series, key=having.__contains__):
        run = list(group)
        if not has_it:
            continue
        if run[-1] == all_series[-1]:
            ranges.append(f"{run[0]}-")
        elif len(run) == 1:
            ranges.append(run[0])
        else:
            ranges.append(f"{run[0]}-{run[-1]}")
    return " ".join(ranges)
