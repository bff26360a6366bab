"""Runs the search of tfgpu_cli.choice on a matrix's table, before that is rendered."""

from dataclasses import replace
from typing import Any

from tfgpu.judging.plan import Plan
from tfgpu.judging.request import Request, searchable
from tfgpu.judging.verdicts import Table
from tfgpu_cli.choice import request as requests
from tfgpu_cli.choice import search


class Choice:
    """`plan` is the answer, or None with the `reasons`. `fitting` is every stack that would do, the best first."""

    def __init__(self, table: Table, request: Request) -> None:
        self._choice = search.Choice(searchable(table), requests.Request(**vars(request)))
        rows = {row.id: row for row in table.stacks}
        self.reasons = self._choice.reasons
        self.fitting = [
            replace(rows[stack.id], tensorflow=stack.tensorflow) for stack in self._choice.fitting
        ]
        self.plan = Plan(table, self.fitting[0], request) if self.fitting else None

    def answer(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._choice.answer()
