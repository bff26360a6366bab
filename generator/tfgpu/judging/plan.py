"""A plan from a matrix's table. tfgpu_cli.choice.plan works out its facts."""

from dataclasses import dataclass
from typing import Any

from tfgpu.judging.request import Request, searchable
from tfgpu.judging.verdicts import Row, Table
from tfgpu_cli.choice import patches, plan, request


def title(stack: Row) -> str:
    return next(iter(stack.titles.values()))


def _fact(key: str) -> Any:
    return property(lambda self: self.facts()[key])


@dataclass(frozen=True)
class Plan:
    table: Table
    stack: Row
    request: Request

    title, evidence, notes = _fact("title"), _fact("evidence"), _fact("notes")
    oldest_driver, warnings, command = _fact("oldest_driver"), _fact("warnings"), _fact("command")

    def facts(self) -> dict[str, Any]:
        table, asked = searchable(self.table), request.Request(**vars(self.request))
        stacks = patches.with_patches(
            table, asked, next(each for each in table.stacks if each.id == self.stack.id)
        )
        stack = next(each for each in stacks if each.tensorflow == self.stack.tensorflow)
        return plan.Plan(table, stack, asked).facts()
