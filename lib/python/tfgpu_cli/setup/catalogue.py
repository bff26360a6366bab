"""The plans that setup can install for some cards, and why there is none where there is none."""

from typing import NamedTuple

from tfgpu_cli import releases
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.refusal import Refusal
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Sentence, Table
from tfgpu_cli.projects import package
from tfgpu_cli.versions import in_order


class Installable(NamedTuple):
    """A plan that setup can install, with the Pythons that it has a wheel for."""

    plan: Plan
    release: releases.Release
    pythons: list[str]

    @property
    def series(self) -> str:
        return self.plan.stack.series


class Catalogue:
    """A `release_range` is a specifier for TensorFlow. An empty one allows any release."""

    def __init__(self, table: Table, request: Request) -> None:
        self._table = table
        self._request = request
        self.releases = table.releases()

    def pythons(self) -> list[str]:
        """Returns every Python that any release is served on, the newest first."""
        known = [stack.python for stack in self._table.stacks]
        for release in self.releases.values():
            known += release.pythons
        return in_order(known)[::-1]

    def installable(self, release_range: str, pythons: list[str]) -> list[Installable]:
        """Returns the plans in a range that setup can install on one of these Pythons."""
        request = self._request_for(release_range)
        found = []
        for stack in Search(self._table, request).fitting:
            plan = Plan(self._table, stack, request)
            if plan.needs_homebrew:
                continue
            usable = [python for python in self._pythons_of(plan) if python in pythons]
            if usable:
                found.append(Installable(plan, self._release(plan), usable))
        return found

    def refusal(self, release_range: str, pythons: list[str]) -> Refusal:
        """Returns why nothing in a range is installable on these Pythons."""
        search = Search(self._table, self._request_for(release_range))
        plan = search.plan
        if not plan:
            return search.refusal()
        if plan.needs_homebrew:
            text = f"{plan.title} is installed only by Homebrew: {plan.brew_command}"
            reasons = [*self._why_no_wheel(search), Sentence(text, "needs_homebrew")]
        else:
            served = ", ".join(in_order(self._pythons_of(plan)))
            asked = ", ".join(in_order(pythons))
            text = f"{plan.title} is served on Python {served}, and not on {asked}."
            reasons = [Sentence(text, "other_python")]
        return Refusal(self._table.say("refusal"), reasons)

    def _request_for(self, release_range: str) -> Request:
        return self._request._replace(release=release_range or None)

    def _pythons_of(self, plan: Plan) -> list[str]:
        """Returns the Pythons that a plan has a wheel for, the stack's own first."""
        if plan.has_one_python:
            return [plan.stack.python]
        newest_first = self._release(plan).pythons[::-1]
        return list(dict.fromkeys([plan.stack.python, *newest_first]))

    def _release(self, plan: Plan) -> releases.Release:
        """A release that has not been measured yet has no date, and its needs are left to uv."""
        stack = plan.stack
        if stack.tensorflow in self.releases:
            return self.releases[stack.tensorflow]
        name = package.find(stack.id).description["package"]
        return releases.Release(
            stack.tensorflow, name, [stack.python], "", None, False, 0, [], [], None, {}
        )

    def _why_no_wheel(self, search: Search) -> list[Sentence]:
        """Returns what rules out the preferred wheel of a range that has only other stacks left."""
        for passed_over in search.to_json()["passed_over"]:
            stack = self._table.stack(passed_over["id"])
            if stack and not stack.build:
                text = f"{passed_over['stack']} does not fit: {passed_over['why']}."
                return [Sentence(text, passed_over["code"])]
        return []
