"""lib/data/releases.json: each published release, and how it differs from the one that its series' stacks lock."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tfgpu.files import output
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import verdicts
from tfgpu.judging.verdicts import Row, Table
from tfgpu.model import matrix as matrices
from tfgpu.model import releases
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock
from tfgpu.model.matrix import Matrix
from tfgpu.model.releases import Number, Patch
from tfgpu.model.stack import Evidence, Level
from tfgpu_cli import releases as rendered


def files(folder: Path, matrix: Matrix, table: Table, problems: Problems) -> dict[str, str]:
    """The generated files, by their path in the tap."""
    return {"lib/data/releases.json": output.json_file(_content(folder, matrix, table, problems))}


def reader(
    folder: Path, matrix: Matrix, table: Table
) -> Callable[[], Mapping[str, rendered.Release]]:
    """Reads the releases of a matrix that is not rendered, when the search first needs them."""

    @functools.cache
    def read() -> Mapping[str, rendered.Release]:
        problems = Problems()
        content = _content(folder, matrix, table, problems)
        problems.raise_any()
        return rendered.parse(content)

    return read


def _content(folder: Path, matrix: Matrix, table: Table, problems: Problems) -> dict[str, Any]:
    locks = matrices.load_locks(
        folder, matrix, Problems()
    )  # The table's maker has reported on them.
    patches, entries = releases.load(folder, problems), {}
    rows = [row for row in table.stacks if releases.serves_patches(matrix.stacks[Name(row.id)])]
    for number, patch in patches.items():
        if serving := [row for row in rows if row.series == number.base.series]:
            name = Name(serving[0].id)
            locked = patches.get(Number(serving[0].tensorflow), patch)
            left_out = (
                None
                if number == serving[0].tensorflow
                else _why_left_out(matrix, number, patch, locks[name])
            )
            entries[number] = {
                "package": matrix.tensorflow[matrix.stacks[name].tensorflow].package,
                "pythons": [str(each) for each in patch.pythons],
                "date": patch.date,
                "until": _eve_of_next_series(number, patches),
                "yanked": patch.yanked,
                "size": patch.size,
                "requires": list(patch.requires),
                "bounds": list(_missing_ceilings(patch, locked)),
                "left_out": left_out,
                "sha256": {str(python): list(sums) for python, sums in patch.sha256.items()},
                "stacks": {
                    row.id: _differences(matrix, row, locks[Name(row.id)], number, patch)
                    for row in serving
                },
            }
    return {"releases": entries}


def _why_left_out(matrix: Matrix, number: Number, patch: Patch, lock: Lock) -> str | None:
    facts = matrix.tensorflow.get(number.base) if number.is_final else None
    if facts and facts.left_out:
        return facts.left_out
    if not releases.is_measured(patch, lock):
        return "it has not been measured since its stack changed; a maintainer has to run `tfgpu releases`"
    if others := sorted(set(patch.libraries) - set(lock.libraries)):
        return f"it opens {', '.join(others)}, which the release that its stack locks does not"
    return None


def _eve_of_next_series(number: Number, patches: Mapping[Number, Patch]) -> str | None:
    later = [
        patch.date for each, patch in patches.items() if each.base.parts[:2] > number.base.parts[:2]
    ]
    return str(date.fromisoformat(min(later)) - timedelta(days=1)) if later else None


def _missing_ceilings(patch: Patch, locked: Patch) -> Iterator[str]:
    """A later patch often does no more than cap a dependency that has since broken the earlier ones."""
    if patch.date >= locked.date:
        return
    own = {each.name: each.specifier for each in map(Requirement, patch.requires)}
    for each in map(Requirement, locked.requires):
        ceilings = [
            clause
            for clause in each.specifier
            if clause.operator.startswith("<") and not each.marker
        ]
        # With a floor as well, a package that the patch does not name is a new dependency rather than a cap.
        if each.name in own or len(ceilings) == len(each.specifier):
            allowed = own.get(each.name, SpecifierSet())
            yield from (
                f"{each.name}{c}" for c in ceilings if allowed.contains(f"{c.version}.post1")
            )


def _differences(
    matrix: Matrix, row: Row, lock: Lock, number: Number, patch: Patch
) -> dict[str, Any]:
    """The fields of the stack's row that the patch changes, by its own kernels or its own entry in the matrix."""
    stack = matrix.stacks[Name(row.id)]
    if number.is_final and number.base in matrix.tensorflow:
        stack = dataclasses.replace(stack, tensorflow=number.base)
    changes: dict[str, Any] = {}
    if patch.kernels and patch.kernels != releases.own_kernels(lock):
        changes["other_kernels"] = True
        nvidias = tuple(part for part in lock.kernels if part not in releases.own_kernels(lock))
        lock = dataclasses.replace(lock, kernels=patch.kernels + nvidias)
        stack = dataclasses.replace(stack, evidence=Evidence(level=Level.INSPECTED))
    alone = dataclasses.replace(matrix, stacks={Name(row.id): stack})
    (new,) = verdicts.tabulate(alone, {Name(row.id): lock}, Problems()).stacks
    cells = {card: cell for card, cell in new.verdicts.items() if cell != row.verdicts[card]}
    changes |= {
        key: getattr(new, key)
        for key in ("virtual", "evidence")
        if getattr(new, key) != getattr(row, key)
    }
    return changes | (
        {"verdicts": {card: _present(cell) for card, cell in cells.items()}} if cells else {}
    )


def _present(cell: verdicts.Cell) -> dict[str, Any]:
    return {key: value for key, value in dataclasses.asdict(cell).items() if value is not None}
