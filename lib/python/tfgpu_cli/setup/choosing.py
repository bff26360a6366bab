"""Chooses the release and the Pythons for a project and the cards. Nothing is downloaded."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace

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
from tfgpu_cli.setup.pins import Pins
from tfgpu_cli.setup.reading.listing import Change, Wanted
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.versions import in_order, numbers


@dataclass(frozen=True)
class Selection:
    """`candidates` has the project's pins on each Python that would do, the best first.

    `asked` is what the project says of TensorFlow, and `changes` where that or its Python was not followed.
    `oldest` is the first series that runs in a range with no ceiling, if that is not the plan's.
    """

    plan: Plan
    candidates: list[Pins]
    asked: list[Wanted]
    changes: list[Change]
    oldest: str | None = None

    @property
    def request(self) -> Request:
        """The request for which the search gives this plan and no newer one."""
        request = self.plan.request
        if Search(self.plan.table, request).plan == self.plan:
            return request
        return request._replace(release=f"=={self.plan.stack.tensorflow}")


class Chooser:
    """`python` is that of --python, and `again` the arguments that repeat the command."""

    def __init__(
        self, project: Project, planner: Planner, python: str | None, again: list[str]
    ) -> None:
        self._project, self._planner, self._python, self._again = project, planner, python, again
        self._releases = planner.table.releases()
        self._tensorflows = [each for each in project.wanted if each.is_tensorflow]
        measured = [python for release in self._releases.values() for python in release.pythons]
        pythons = in_order([*measured, *(stack.python for stack in planner.table.stacks)])[::-1]
        self._all_pythons = pythons
        # Where markers ask for TensorFlow on some Pythons only, those are the ones to use.
        self._pythons = (
            [python] if python else [each for each in pythons if self._asked(each)] or pythons
        )

    def choose(self, nearest: bool) -> Selection:
        """Returns the best selection, or raises a Refusal."""
        named = self._planner.request.release
        by_specifier: dict[str, list[str]] = {}
        for python in self._pythons:
            by_specifier.setdefault(named or str(self._specifier(python)), []).append(python)
        fitting = [
            each for text, pythons in by_specifier.items() for each in self._fitting(text, pythons)
        ]
        fitting.sort(key=lambda each: numbers(each[0].stack.series), reverse=True)
        why = "--tensorflow asks for another"
        if not fitting:
            text = next(iter(by_specifier))
            refusal, fitting = self._refusal(text), self._nearest(text)
            if not (nearest and fitting):
                raise self._offering(refusal, fitting)
            why = " ".join(refusal.reasons[:1]).rstrip(".")
        selections = (self._selection(plan, pythons, why) for plan, pythons in fitting)
        best = self._best(selections)
        clauses = [clause for each in best.asked for clause in each.requirement.specifier]
        is_open = (
            clauses and not named and all(clause.operator in (">", ">=") for clause in clauses)
        )
        oldest = fitting[-1][0].stack.series
        return (
            replace(best, oldest=oldest) if is_open and oldest != best.plan.stack.series else best
        )

    def _best(self, selections: Iterator[Selection]) -> Selection:
        """As pip would, it goes back to an earlier release where that suits the project's Python and other pins."""
        seen: list[tuple[bool, bool, int, Selection]] = []
        conflicts = False
        for selection in selections:
            # A release whose needs have not been measured is taken to be like the one after it.
            if (pins := selection.candidates[0]).release.date:
                conflicts = bool(pins.conflicts)
            seen.append((bool(selection.changes), conflicts, len(seen), selection))
            if not any(seen[-1][:2]):
                break
        return min(seen)[-1]

    def _asked(self, python: str) -> list[Wanted]:
        return [each for each in self._tensorflows if each.applies_on(python)]

    def _specifier(self, python: str) -> SpecifierSet:
        asked = self._asked(python)
        specifier = functools.reduce(
            operator.and_, (each.requirement.specifier for each in asked), SpecifierSet()
        )
        lines = [f"  {each.place}: {each}" for each in asked]
        try:
            releases.Specifier(str(specifier) or "0")
        except ValueError:
            raise InputError(
                "\n".join(["This names no public release:", *lines, "Name one with --tensorflow."])
            ) from None
        if specifier.is_unsatisfiable():
            raise InputError(
                "\n".join(
                    [
                        "No release of TensorFlow meets all of:",
                        *lines,
                        "Name one with --tensorflow.",
                    ]
                )
            )
        return specifier

    def _search(self, text: str) -> Search:
        return Search(self._planner.table, self._planner.request._replace(release=text or None))

    def _fitting(self, text: str, pythons: list[str]) -> list[tuple[Plan, list[str]]]:
        """Each plan that setup can install, with those of the Pythons that it has a wheel for."""
        found = []
        for stack in self._search(text).fitting:
            plan = Plan(
                self._planner.table, stack, self._planner.request._replace(release=text or None)
            )
            if not plan.needs_homebrew and (
                usable := [each for each in self._pythons_of(plan) if each in pythons]
            ):
                found.append((plan, usable))
        return found

    def _pythons_of(self, plan: Plan) -> list[str]:
        """The stack's own first. Only that Python's wheel can be adapted."""
        others = [] if plan.adapted else self._release(plan).pythons[::-1]
        return list(dict.fromkeys([plan.stack.python, *others]))

    def _release(self, plan: Plan) -> releases.Release:
        """One that has not been measured yet has no date, and its needs are left to uv."""
        stack = plan.stack
        name = package.find(stack.id).description["package"]
        unmeasured = releases.Release(
            stack.tensorflow, name, [stack.python], "", None, False, 0, [], [], None, {}
        )
        return self._releases.get(stack.tensorflow, unmeasured)

    def _selection(self, plan: Plan, pythons: list[str], why: str) -> Selection:
        release, changes = self._release(plan), []
        for specifier, place in self._project.pythons:
            if allowed := [
                each for each in pythons if not (specifier & f"=={each}.*").is_unsatisfiable()
            ]:
                pythons = allowed
            else:
                cause = f"TensorFlow {release.version} is served on Python {', '.join(in_order(pythons))}"
                changes.append(
                    Change(
                        f"python{specifier}",
                        place,
                        "--python asks for another" if self._python else cause,
                    )
                )
        asked = self._asked(pythons[0])
        pin = f"{release.package}=={release.version}"
        changes += [
            Change(str(each), each.place, why, pin)
            for each in asked
            if release.version not in each.requirement.specifier
        ]
        moved = any(
            (each.requirement.specifier & f"=={release.series}.*").is_unsatisfiable()
            for each in asked
        )
        stack_bounds = package.find(plan.stack.id).constraints[1:]
        candidates = [
            Pins(self._project.wanted, release, python, stack_bounds, moved) for python in pythons
        ]
        return Selection(plan, candidates, asked, changes)

    def _nearest(self, text: str) -> list[tuple[Plan, list[str]]]:
        """Code that was written for one release runs best on the next: its series, a later one, else an earlier."""
        pool = self._fitting("", [self._python] if self._python else self._all_pythons)
        asked = numbers(releases.Specifier(text).anchor)[:2] if text else []
        later = [each for each in pool if numbers(each[0].stack.series) >= asked]
        return sorted(later, key=lambda each: numbers(each[0].stack.series))[:1] or pool[:1]

    def _refusal(self, text: str) -> Refusal:
        search, say = self._search(text), self._planner.table.say
        if not (plan := search.plan):
            return search.refusal()
        if plan.needs_homebrew:
            code, reason = (
                "needs_homebrew",
                f"{plan.title} is installed only by Homebrew: {plan.brew_command}",
            )
        else:
            have, wanted = (
                ", ".join(in_order(each)) for each in (self._pythons_of(plan), self._pythons)
            )
            code, reason = (
                "other_python",
                f"{plan.title} is served on Python {have}, and not on {wanted}.",
            )
        return Refusal(say("refusal"), [Sentence(reason, code)])

    def _offering(self, refusal: Refusal, nearest: list[tuple[Plan, list[str]]]) -> Refusal:
        offers = [
            f"{plan.title}: {reader.command('setup', *self._again, '--nearest')}"
            for plan, _ in nearest
        ]
        asked = [] if self._planner.request.release else self._asked(self._pythons[0])
        heading = "".join(f"{each.place} asks for {each}. " for each in asked) + refusal.heading
        return Refusal(heading, refusal.reasons, offers or refusal.nearest, source_of(asked))


def source_of(asked: list[Wanted]) -> dict[str, object]:
    """The keys `requirement` and `source` of the JSON. Of several lines, the first exact pin speaks for all."""
    line = max(asked, key=lambda each: "==" in str(each.requirement.specifier), default=None)
    return {"requirement": line and str(line), "source": line and str(line.place)}
