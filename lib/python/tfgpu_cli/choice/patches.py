"""Stacks with another patch of their TensorFlow.

`setup` and `export` install those. A keg holds only the patch that the stack locks.
"""

import itertools
from typing import List

from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Cell, Stack, Table
from tfgpu_cli.releases import Release, Specifier
from tfgpu_cli.versions import numbers


def others(table: Table, request: Request, stack: Stack) -> List[Release]:
    """Returns the stack's other patches, newest first."""
    if not request.release or request.formula != "tensorflow-gpu":
        return []
    newest_first = reversed(list(table.releases().values()))
    return [
        patch
        for patch in newest_first
        if stack.id in patch.stacks and patch.version != stack.locked
    ]


def with_patches(table: Table, request: Request, stack: Stack) -> List[Stack]:
    """Returns the stack, and then a copy for each other patch that the request allows."""
    stacks = [stack]
    if not request.release:
        return stacks
    wanted = Specifier(request.release)
    for patch in others(table, request, stack):
        if patch.left_out or patch.version not in wanted:
            continue
        # As with pip, a yanked release has to be asked for by its number.
        if wanted.is_exact or not patch.yanked:
            stacks.append(_patched(table, stack, patch))
    return stacks


def best_of_each_stack(stacks: List[Stack]) -> List[Stack]:
    """Keeps the first of the patches that `with_patches` gave for each stack."""
    return [next(copies) for _, copies in itertools.groupby(stacks, lambda stack: stack.id)]


def _patched(table: Table, stack: Stack, patch: Release) -> Stack:
    changes = dict(patch.stacks[stack.id])
    verdicts = dict(stack.verdicts)
    for card, cell in changes.pop("verdicts", {}).items():
        verdicts[card] = Cell(**cell)
    for card in stack.cells(stack.verdicts, "adapted"):
        why = table.say("only_locked_is_adapted", card=card, locked=stack.locked)
        verdicts[card] = Cell(why=why, code=why.code)

    python = stack.python
    if python not in patch.pythons:
        python = max(patch.pythons, key=numbers)

    titles = {
        edition: title.replace(stack.locked, patch.version, 1)
        for edition, title in stack.titles.items()
    }
    extra_bytes = patch.size - table.releases().get(stack.locked, patch).size
    downloads = {
        edition: {**download, "bytes": download["bytes"] + extra_bytes}
        for edition, download in stack.downloads.items()
    }
    return stack._replace(
        tensorflow=patch.version,
        python=python,
        titles=titles,
        downloads=downloads,
        verdicts=verdicts,
        **changes,
    )
