"""lib/data/releases.json: each release, and how it differs from the one that its stacks lock."""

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
    """Return the generated files, by their path in the tap."""
    return {"lib/data/releases.json": output.json_file(_content(folder, matrix, table, problems))}


def reader(
    folder: Path, matrix: Matrix, table: Table
) -> Callable[[], Mapping[str, rendered.Release]]:
    """Return a function that reads an unrendered matrix's releases when the search needs them."""

    @functools.cache
    def read() -> Mapping[str, rendered.Release]:
        problems = Problems()
        content = _content(folder, matrix, table, problems)
        problems.raise_any()
        return rendered.parse(content)

    return read


def _content(folder: Path, matrix: Matrix, table: Table, problems: Problems) -> dict[str, Any]:
    # What is wrong with the locks was reported when the table was made.
    locks = matrices.load_locks(folder, matrix, Problems())
    patches = releases.load(folder, problems)
    rows = [row for row in table.stacks if releases.serves_patches(matrix.stacks[Name(row.id)])]
    entries = {}
    for number, patch in patches.items():
        serving = [row for row in rows if row.series == number.base.series]
        if not serving:
            continue
        preferred = Name(serving[0].id)
        locked_release = matrix.stacks[preferred].tensorflow
        locked_number = Number(locked_release.text)
        left_out = None
        if number != locked_number:
            left_out = _why_left_out(matrix, number, patch, locks[preferred])
        entries[number] = {
            "package": matrix.tensorflow[locked_release].package,
            "pythons": [str(python) for python in patch.pythons],
            "date": patch.date,
            "until": _day_before_next_series(number, patches),
            "yanked": patch.yanked,
            "size": patch.size,
            "requires": list(patch.requires),
            "bounds": list(_missing_upper_bounds(patch, patches.get(locked_number, patch))),
            "left_out": left_out,
            "sha256": {str(python): list(sums) for python, sums in patch.sha256.items()},
            "stacks": {
                row.id: _differences(matrix, row, locks[Name(row.id)], number, patch)
                for row in serving
            },
        }
    return {"releases": entries}


def _why_left_out(matrix: Matrix, number: Number, patch: Patch, lock: Lock) -> str | None:
    facts = matrix.tensorflow.get(number.base)
    if number.is_final and facts and facts.left_out:
        return facts.left_out
    if not releases.is_measured(patch, lock):
        return (
            "it has not been measured since its stack changed; "
            "a maintainer has to run `tfgpu releases`"
        )
    if others := sorted(set(patch.libraries) - set(lock.libraries)):
        return f"it opens {', '.join(others)}, which the release that its stack locks does not"
    return None


def _day_before_next_series(number: Number, patches: Mapping[Number, Patch]) -> str | None:
    series = number.base.parts[:2]
    later_dates = [patch.date for other, patch in patches.items() if other.base.parts[:2] > series]
    if not later_dates:
        return None
    return str(date.fromisoformat(min(later_dates)) - timedelta(days=1))


def _missing_upper_bounds(patch: Patch, locked: Patch) -> Iterator[str]:
    """Yield the upper bounds that the locked patch has, and this earlier one lacks.

    A later patch often does no more than cap a dependency that has since broken the earlier ones.
    """
    if patch.date >= locked.date:
        return
    own = {needed.name: needed.specifier for needed in map(Requirement, patch.requires)}
    for requirement in map(Requirement, locked.requires):
        if requirement.marker:
            continue
        upper_bounds = [clause for clause in requirement.specifier if clause.operator[0] == "<"]
        only_caps = len(upper_bounds) == len(requirement.specifier)
        if requirement.name not in own and not only_caps:
            continue  # It is a new dependency, rather than a cap on an old one.
        allowed = own.get(requirement.name, SpecifierSet())
        for bound in upper_bounds:
            just_past_bound = f"{bound.version}.post1"
            if allowed.contains(just_past_bound):
                yield f"{requirement.name}{bound}"


def _differences(
    matrix: Matrix, row: Row, lock: Lock, number: Number, patch: Patch
) -> dict[str, Any]:
    """Return the fields of the stack's row that the patch changes.

    It can do so by its own kernels, or by its own entry in the matrix.
    """
    name = Name(row.id)
    stack = matrix.stacks[name]
    changes: dict[str, Any] = {}
    if number.is_final and number.base in matrix.tensorflow:
        stack = dataclasses.replace(stack, tensorflow=number.base)
    locked_kernels = releases.own_kernels(lock)
    if patch.kernels and patch.kernels != locked_kernels:
        changes["other_kernels"] = True
        nvidia_kernels = tuple(part for part in lock.kernels if part not in locked_kernels)
        lock = dataclasses.replace(lock, kernels=patch.kernels + nvidia_kernels)
        stack = dataclasses.replace(stack, evidence=Evidence(level=Level.INSPECTED))

    only_this_stack = dataclasses.replace(matrix, stacks={name: stack})
    (patched,) = verdicts.tabulate(only_this_stack, {name: lock}, Problems()).stacks
    if patched.virtual != row.virtual:
        changes["virtual"] = patched.virtual
    if patched.evidence != row.evidence:
        changes["evidence"] = patched.evidence
    changed_cells = {
        card: dataclasses.asdict(cell, dict_factory=verdicts.without_none)
        for card, cell in patched.verdicts.items()
        if cell != row.verdicts[card]
    }
    if changed_cells:
        changes["verdicts"] = changed_cells
    return changes
