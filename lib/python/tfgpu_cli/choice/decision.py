"""The earlier form of planner.py, until its callers have moved."""

from argparse import Namespace
from typing import Any, Dict, Optional

from tfgpu_cli.choice import refusal
from tfgpu_cli.choice.options import Options
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.table import Sentence, Table
from tfgpu_cli.machine.machine import Machine


class Refusal(refusal.Refusal):
    def __init__(self, answer: Dict[str, Any]) -> None:
        reasons = list(map(Sentence, answer["reasons"], answer["codes"]))
        super().__init__(answer["error"], reasons, answer["nearest"], answer)


class Decision:
    def __init__(
        self, arguments: Namespace, machine: Optional[Machine] = None, table: Optional[Table] = None
    ) -> None:
        self.table = table or Table.default()
        self._planner = Planner(self.table, Options.read(arguments), machine or Machine())
        self.request = self._planner.request

    def choose(self, request: Optional[Request] = None) -> "Decision":
        self.request = request or self.request
        self.plan = self._planner.plan(self.request)
        self.answer = self._planner.to_json(self.plan)
        return self
