"""Chooses the release and the Pythons for a project and the cards. Nothing is downloaded."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from tfgpu_cli import reader, releases
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.planner import Planner
from tfgpu_cli.choice.refusal import Refusal
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Sentence
from tfgpu_cli.errors import InputError
from tfgpu_cli.projects import package
from tfgpu_cli.setup import keras_2
from tfgpu_cli.setup.pins import Pins
from tfgpu_cli.setup.reading.listing import Change, ProjectRequirement
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.versions import in_order, numbers

_NAME_ONE = "Name one with --tensorflow."


@dataclass(frozen=True)
class Selection:
    """A plan, and how well it suits the project."""

    plan: Plan
    # The project's pins on each Python that would do, the best first.
    candidates: list[Pins]
    # What the project says of TensorFlow.
    asked: list[ProjectRequirement]
    # Where that, or what it says of Python, is not followed.
    changes: list[Change]
    # The first series that runs in a range with no upper bound, if that is not the plan's.
    oldest: str | None = None

    @property
    def request(self) -> Request:
        """The request for which the search gives this plan and no newer one."""
        request = self.plan.request
        if Search(self.plan.table, request).plan == self.plan:
            return request
        return request._replace(release=f"=={self.plan.stack.tensorflow}")


class NearestRefusal(Refusal):
    """A refusal of which --nearest would make `plan`."""

    plan: Plan


class _Installable(NamedTuple):
    """A plan that setup can install, with the Pythons that it has a wheel for."""

    plan: Plan
    pythons: list[str]


class Chooser:
    """`python` is that of --python, and `again` the arguments that repeat the command."""

    def __init__(
        self, project: Project, planner: Planner, python: str | None, again: list[str]
    ) -> None:
        self._project = project
        self._table = planner.table
        self._request = planner.request
        self._python = python
        self._again = again
        self._releases = self._table.releases()

        known = [stack.python for stack in self._table.stacks]
        for release in self._releases.values():
            known += release.pythons
        # The Pythons that the user allows, the newest first.
        self._allowed_pythons = in_order(known)[::-1]
        if python:
            self._allowed_pythons = [python]
        # Where markers ask for TensorFlow on some Pythons only, those are the ones to use.
        with_tensorflow = [python for python in self._allowed_pythons if self._asked(python)]
        self._pythons = with_tensorflow or self._allowed_pythons

    def choose(self, nearest: bool) -> Selection:
        """Returns the best selection, or raises a Refusal."""
        pythons_by_range: dict[str, list[str]] = {}
        for python in self._pythons:
            pythons_by_range.setdefault(self._range(python), []).append(python)
        fitting = []
        for release_range, pythons in pythons_by_range.items():
            fitting += self._installable(release_range, pythons)
        fitting.sort(key=_series, reverse=True)

        why = "--tensorflow asks for another"
        if not fitting:
            release_range = self._range(self._pythons[0])
            refusal = self._refusal(release_range)
            fitting = self._nearest(release_range)
            if not (nearest and fitting):
                raise self._with_offers(refusal, fitting)
            why = " ".join(refusal.reasons[:1]).rstrip(".")

        best = _best(self._selection(installable, why) for installable in fitting)
        oldest = fitting[-1].plan.stack.series
        is_open = not self._request.release and _has_only_lower_bounds(best.asked)
        if is_open and oldest != best.plan.stack.series:
            return replace(best, oldest=oldest)
        return best

    def _asked(self, python: str) -> list[ProjectRequirement]:
        """Returns the project's lines that ask for TensorFlow on this Python."""
        lines = self._project.requirements
        return [line for line in lines if line.is_tensorflow and line.applies_on(python)]

    def _range(self, python: str) -> str:
        """Returns the releases that the user or else the project asks for. Empty means any."""
        if self._request.release:
            return self._request.release
        asked = self._asked(python)
        specifier = SpecifierSet()
        for line in asked:
            specifier &= line.requirement.specifier
        shown = "".join(f"  {line.location}: {line}\n" for line in asked)
        try:
            releases.Specifier(str(specifier) or "0")
        except ValueError:
            raise InputError(f"This names no public release:\n{shown}{_NAME_ONE}") from None
        if specifier.is_unsatisfiable():
            raise InputError(f"No release of TensorFlow meets all of:\n{shown}{_NAME_ONE}")
        return str(specifier)

    def _request_for(self, release_range: str) -> Request:
        return self._request._replace(release=release_range or None)

    def _installable(self, release_range: str, pythons: list[str]) -> list[_Installable]:
        """Returns the plans in a range that setup can install on one of these Pythons."""
        request = self._request_for(release_range)
        found = []
        for stack in Search(self._table, request).fitting:
            plan = Plan(self._table, stack, request)
            if plan.needs_homebrew:
                continue
            usable = [python for python in self._pythons_of(plan) if python in pythons]
            if usable:
                found.append(_Installable(plan, usable))
        return found

    def _pythons_of(self, plan: Plan) -> list[str]:
        """Returns the Pythons that a plan has a wheel for, the stack's own first."""
        if plan.adapted or plan.stack.runtime:
            # Only that Python's wheel can be adapted, or has its runtime locked.
            return [plan.stack.python]
        newest_first = self._release(plan).pythons[::-1]
        return list(dict.fromkeys([plan.stack.python, *newest_first]))

    def _release(self, plan: Plan) -> releases.Release:
        """A release that has not been measured yet has no date, and its needs are left to uv."""
        stack = plan.stack
        if stack.tensorflow in self._releases:
            return self._releases[stack.tensorflow]
        name = package.find(stack.id).description["package"]
        return releases.Release(
            stack.tensorflow, name, [stack.python], "", None, False, 0, [], [], None, {}
        )

    def _selection(self, installable: _Installable, why: str) -> Selection:
        """`why` is given as the reason for each line on TensorFlow that the plan does not meet."""
        plan = installable.plan
        release = self._release(plan)
        pythons, changes = self._narrow_pythons(installable.pythons, release)
        asked = self._asked(pythons[0])
        if plan.stands_in and not self._request.release:
            why = f"of its series only {release.version} runs on this card"
        is_other_series = False
        for line in asked:
            specifier = line.requirement.specifier
            if release.version not in specifier:
                instead = f"{release.package}=={release.version}"
                changes.append(Change(str(line), line.location, why, instead))
            if not _allows_series(specifier, release.series):
                is_other_series = True
        # The first constraint is on TensorFlow itself.
        stack_bounds = package.find(plan.stack.id).constraints[1:]
        keeps_keras_2 = self._keeps_keras_2(release, pythons[0])
        lines = self._project.requirements
        candidates = [
            Pins(lines, release, python, stack_bounds, is_other_series, keeps_keras_2)
            for python in pythons
        ]
        return Selection(plan, candidates, asked, changes)

    def _keeps_keras_2(self, release: releases.Release, python: str) -> bool:
        ranges = [self._request.release or ""]
        for line in self._asked(python):
            # --tensorflow may have overruled a line that names no public release.
            with contextlib.suppress(ValueError):
                ranges.append(str(releases.Specifier(str(line.requirement.specifier))))
        lines = [line for line in self._project.requirements if line.applies_on(python)]
        return keras_2.is_kept(release, self._releases.values(), ranges, lines)

    def _narrow_pythons(
        self, pythons: list[str], release: releases.Release
    ) -> tuple[list[str], list[Change]]:
        """Returns the Pythons that the project allows, and its lines that would leave none."""
        changes = []
        for specifier, location in self._project.pythons:
            allowed = [python for python in pythons if _allows_series(specifier, python)]
            if allowed:
                pythons = allowed
                continue
            served = ", ".join(in_order(pythons))
            why = f"TensorFlow {release.version} is served on Python {served}"
            if self._python:
                why = "--python asks for another"
            changes.append(Change(f"python{specifier}", location, why))
        return pythons, changes

    def _nearest(self, release_range: str) -> list[_Installable]:
        """Returns the one plan that is nearest to a range in which none runs, if there is any.

        Code for one release runs best on its own series, then on the next, then on an earlier one.
        """
        newest_first = self._installable("", self._allowed_pythons)
        asked = []
        if release_range:
            asked = numbers(releases.Specifier(release_range).anchor)[:2]
        later = [installable for installable in newest_first if _series(installable) >= asked]
        if later:
            return [min(later, key=_series)]
        return newest_first[:1]

    def _refusal(self, release_range: str) -> Refusal:
        search = Search(self._table, self._request_for(release_range))
        plan = search.plan
        if not plan:
            return search.refusal()
        if plan.needs_homebrew:
            text = f"{plan.title} is installed only by Homebrew: {plan.brew_command}"
            reasons = [*self._why_no_wheel(search), Sentence(text, "needs_homebrew")]
        else:
            served = ", ".join(in_order(self._pythons_of(plan)))
            asked = ", ".join(in_order(self._pythons))
            text = f"{plan.title} is served on Python {served}, and not on {asked}."
            reasons = [Sentence(text, "other_python")]
        return Refusal(self._table.say("refusal"), reasons)

    def _why_no_wheel(self, search: Search) -> list[Sentence]:
        """Returns what rules out the preferred wheel of a range that has only other stacks left."""
        for passed_over in search.to_json()["passed_over"]:
            stack = self._table.stack(passed_over["id"])
            if stack and not stack.build:
                text = f"{passed_over['stack']} does not fit: {passed_over['why']}."
                return [Sentence(text, passed_over["code"])]
        return []

    def _with_offers(self, refusal: Refusal, nearest: list[_Installable]) -> Refusal:
        """Returns the refusal with the project's lines, and the command that takes the nearest."""
        command = reader.command("setup", *self._again, "--nearest")
        offers = [f"{installable.plan.title}: {command}" for installable in nearest]
        asked = []
        if not self._request.release:
            asked = self._asked(self._pythons[0])
        heading = "".join(f"{line.location} asks for {line}. " for line in asked) + refusal.heading
        if not nearest:
            return Refusal(heading, refusal.reasons, refusal.nearest, source_of(asked))
        with_offer = NearestRefusal(heading, refusal.reasons, offers, source_of(asked))
        with_offer.plan = nearest[0].plan
        return with_offer


def source_of(asked: list[ProjectRequirement]) -> dict[str, object]:
    """Returns the JSON's `requirement` and `source`. An exact pin speaks for all the lines."""
    if not asked:
        return {"requirement": None, "source": None}
    exact = [line for line in asked if "==" in str(line.requirement.specifier)]
    line = (exact or asked)[0]
    return {"requirement": str(line), "source": str(line.location)}


def _best(newest_first: Iterable[Selection]) -> Selection:
    """Returns the newest selection that suits the project's Python and its other pins.

    As pip would, it goes back to an earlier release for that. If none suits both, following what
    the project says of TensorFlow and Python counts for more than its other pins.
    """
    best_by_flaws: dict[tuple[bool, bool], Selection] = {}
    has_conflicts = False
    for selection in newest_first:
        pins = selection.candidates[0]
        # A release whose needs have not been measured is taken to be like the one after it.
        if pins.release.date:
            has_conflicts = bool(pins.conflicts)
        has_changes = bool(selection.changes)
        if not (has_changes or has_conflicts):
            return selection
        best_by_flaws.setdefault((has_changes, has_conflicts), selection)
    return best_by_flaws[min(best_by_flaws)]


def _series(installable: _Installable) -> list[int]:
    return numbers(installable.plan.stack.series)


def _allows_series(specifier: SpecifierSet, series: str) -> bool:
    return not (specifier & f"=={series}.*").is_unsatisfiable()


def _has_only_lower_bounds(asked: list[ProjectRequirement]) -> bool:
    operators = {clause.operator for line in asked for clause in line.requirement.specifier}
    return bool(operators) and operators <= {">", ">="}
