"""A stack with another patch of its TensorFlow. `setup` and `export` install those; a keg holds the locked one."""

from typing import List

from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Cell, Stack, Table
from tfgpu_cli.releases import Release, Specifier
from tfgpu_cli.versions import numbers


def others(table: Table, request: Request, stack: Stack) -> List[Release]:
    """The stack's other patches, newest first."""
    if not request.release or request.formula != "tensorflow-gpu":
        return []
    releases = reversed(list(table.releases().values()))
    return [each for each in releases if stack.id in each.stacks and each.version != stack.locked]


def with_patches(table: Table, request: Request, stack: Stack) -> List[Stack]:
    """The stack, and then once for each other patch that the request allows. As with pip, a yanked one has to be
    asked for by its number."""
    wanted = Specifier(request.release or "0")
    allowed = [
        each
        for each in others(table, request, stack)
        if each.version in wanted and not each.left_out
    ]
    return [
        stack,
        *(_patched(table, stack, each) for each in allowed if not each.yanked or wanted.is_exact),
    ]


def _patched(table: Table, stack: Stack, patch: Release) -> Stack:
    changes = dict(patch.stacks[stack.id])
    cells = {
        **stack.verdicts,
        **{card: Cell(**cell) for card, cell in changes.pop("verdicts", {}).items()},
    }
    for card in stack.cells(stack.verdicts, "adapted"):
        why = table.say("only_locked_is_adapted", card=card, locked=stack.locked)
        cells[card] = Cell(why=why, code=why.code)
    growth = patch.size - table.releases().get(stack.locked, patch).size
    return stack._replace(
        tensorflow=patch.version,
        python=stack.python if stack.python in patch.pythons else max(patch.pythons, key=numbers),
        titles={
            edition: title.replace(stack.locked, patch.version, 1)
            for edition, title in stack.titles.items()
        },
        downloads={
            edition: {**size, "bytes": size["bytes"] + growth}
            for edition, size in stack.downloads.items()
        },
        verdicts=cells,
        **changes,
    )
