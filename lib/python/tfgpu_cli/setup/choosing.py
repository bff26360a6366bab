"""Chooses the release and the Pythons for a project and the cards. Nothing is downloaded."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet

from tfgpu_cli import reader, releases
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.refusal import Refusal
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Sentence, Table
from tfgpu_cli.errors import InputError
from tfgpu_cli.projects import package
from tfgpu_cli.setup import keras_2
from tfgpu_cli.setup.catalogue import Catalogue, Installable
from tfgpu_cli.setup.dates import first_day_of
from tfgpu_cli.setup.pins import Pins
from tfgpu_cli.setup.reading.listing import Change, ProjectRequirement
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.setup.signs import Fit
from tfgpu_cli.versions import in_order, numbers

_NAME_ONE = "Name one with --tensorflow."
# The code of the reason which says that --forward-compatible would help.
_ON_REQUEST = "on_request"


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
    # Sentences on why this release was taken, where the project left that open.
    reasons: list[str] = field(default_factory=list)
    # Every series that setup can install for these cards.
    runnable: list[str] = field(default_factory=list)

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


class Chooser:
    """`python` is that of --python, and `again` the arguments that repeat the command."""

    def __init__(
        self,
        project: Project,
        fit: Fit,
        table: Table,
        request: Request,
        python: str | None,
        again: list[str],
    ) -> None:
        self._project = project
        self._fit = fit
        self._table = table
        self._request = request
        self._python = python
        self._again = again
        self._catalogue = Catalogue(table, request)
        self._releases = self._catalogue.releases

        # The Pythons that the user allows, the newest first.
        self._allowed_pythons = self._catalogue.pythons()
        if python:
            self._allowed_pythons = [python]
        # Where markers ask for TensorFlow on some Pythons only, those are the ones to use.
        with_tensorflow = [python for python in self._allowed_pythons if self._asked(python)]
        self._pythons = with_tensorflow or self._allowed_pythons

    def choose(self, nearest: bool) -> Selection:
        """Returns the best selection, or raises a Refusal."""
        if self._request.forward_compatible:
            # The option must not change what a project gets that runs without it.
            with contextlib.suppress(Refusal):
                return self._with(forward_compatible=False)._choose(nearest=False)
        return self._choose(nearest)

    def _with(self, forward_compatible: bool) -> "Chooser":
        request = self._request._replace(forward_compatible=forward_compatible)
        return Chooser(self._project, self._fit, self._table, request, self._python, self._again)

    def _choose(self, nearest: bool) -> Selection:
        pythons_by_range: dict[str, list[str]] = {}
        for python in self._pythons:
            pythons_by_range.setdefault(self._range(python), []).append(python)
        fitting = []
        for release_range, pythons in pythons_by_range.items():
            fitting += self._catalogue.installable(release_range, pythons)
        fitting.sort(key=_series, reverse=True)

        release_range = self._range(self._pythons[0])
        why = "--tensorflow asks for another"
        if fitting:
            suited = self._suited(fitting)
            refusal = self._refusal_for_code(release_range, suited[0])
        else:
            suited = self._nearest(release_range)
            refusal = self._catalogue.refusal(release_range, self._pythons)
        if refusal:
            if not (nearest and suited):
                raise self._with_offers(refusal, next(iter(suited), None))
            why = " ".join(refusal.reasons[:1]).rstrip(".")

        selections = (self._selection(installable, why) for installable in suited)
        best = _best(selections, trusts_date=bool(self._fit.date))
        runnable = [found.series for found in self._installable_at_all()]
        reasons = self._reasons(best, fitting)
        if refusal:
            reasons += [reason for reason in refusal.reasons if reason.code == _ON_REQUEST]
        return replace(best, reasons=reasons, runnable=runnable)

    def _suited(self, installables: list[Installable]) -> list[Installable]:
        """Returns those that have the most of the code's names, the nearest to its time first."""
        least = min(self._fit.shortfall(found.series) for found in installables)
        suited = [found for found in installables if self._fit.shortfall(found.series) == least]
        return sorted(suited, key=lambda found: self._fit.rank(found.series))

    def _refusal_for_code(self, release_range: str, best: Installable) -> Refusal | None:
        """Returns a refusal if the code needs a release that is allowed and does not run here."""
        if self._request.release or not self._fit.shortfall(best.series):
            return None
        allowed = releases.Specifier(release_range or ">=0")
        known = [
            release.series for release in self._releases.values() if release.version in allowed
        ]
        least = min(map(self._fit.shortfall, known), default=0)
        if not known or least >= self._fit.shortfall(best.series):
            return None
        needed = [series for series in known if self._fit.shortfall(series) == least][-1]
        refusal = self._catalogue.refusal(needed, self._pythons)
        lacking = [
            use for use in self._fit.lacks(best.series) if use not in self._fit.lacks(needed)
        ]
        heading = f"{self._fit.sentence_on(lacking[0])} {refusal.heading}"
        return Refusal(heading, refusal.reasons, refusal.nearest)

    def _reasons(self, best: Selection, fitting: list[Installable]) -> list[str]:
        """Returns why this series was taken, if the project's files allow others that run."""
        series = best.plan.stack.series
        others = {found.series for found in fitting} - {series}
        if not others:
            return []
        if signs := self._fit.explain(series, others):
            return [*signs, f"So setup takes TensorFlow {series}. --tensorflow chooses another."]
        oldest = fitting[-1].series
        if self._request.release or oldest == series or not _has_only_lower_bounds(best.asked):
            return []
        return [
            "The project sets no upper bound on TensorFlow, and old code often fails on a new "
            f"release. If it does, --tensorflow {oldest} takes the oldest that it allows and the "
            "card runs."
        ]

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

    def _installable_at_all(self) -> list[Installable]:
        return self._catalogue.installable("", self._allowed_pythons)

    def _selection(self, installable: Installable, why: str) -> Selection:
        """`why` is given as the reason for each line on TensorFlow that the plan does not meet."""
        plan = installable.plan
        release = installable.release
        pythons, changes = self._narrow_pythons(installable.pythons, release)
        if date := self._fit.date:
            pythons = sorted(pythons, key=lambda python: max(first_day_of(python), date))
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
        code_wants_it = self._fit.wants_keras_2(release.series)
        return keras_2.is_kept(release, self._releases.values(), ranges, lines, code_wants_it)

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

    def _nearest(self, release_range: str) -> list[Installable]:
        """Returns the one plan that is nearest to a range in which none runs, if there is any.

        It has the most of the code's names. Among such, code for one release runs best on its own
        series, then on the next, then on an earlier one.
        """
        newest_first = self._installable_at_all()
        if newest_first:
            suited = self._suited(newest_first)
            newest_first = [found for found in newest_first if found in suited]
        asked = []
        if release_range:
            asked = numbers(releases.Specifier(release_range).anchor)[:2]
        later = [installable for installable in newest_first if _series(installable) >= asked]
        if later:
            return [min(later, key=_series)]
        return newest_first[:1]

    def _with_offers(self, refusal: Refusal, nearest: Installable | None) -> Refusal:
        """Returns the refusal with the project's lines, and the command that takes the nearest."""
        asked = []
        if not self._request.release:
            asked = self._asked(self._pythons[0])
        heading = "".join(f"{line.location} asks for {line}. " for line in asked) + refusal.heading
        if not nearest:
            return Refusal(heading, refusal.reasons, refusal.nearest, source_of(asked))

        offers = []
        if any(reason.code == _ON_REQUEST for reason in refusal.reasons):
            offers = self._offers_on_request()
        command = reader.command("setup", *self._again, "--nearest")
        if lacks := self._fit.cannot_do_without(nearest.series):
            text = (
                f"{nearest.plan.title} runs on this card, but lacks {lacks[0].name} "
                f"({lacks[0].location}). To take it all the same: {command}"
            )
            reasons = [*refusal.reasons, Sentence(text, "lacks_names")]
            return Refusal(heading, reasons, offers, source_of(asked))
        offers.append(f"{nearest.plan.title}: {command}")
        with_offer = NearestRefusal(heading, refusal.reasons, offers, source_of(asked))
        with_offer.plan = nearest.plan
        return with_offer

    def _offers_on_request(self) -> list[str]:
        """Returns the command that would serve the project by forward compatibility, if any."""
        if self._request.forward_compatible:
            return []
        accepting = self._with(forward_compatible=True)
        for more in ([], ["--nearest"]):
            with contextlib.suppress(Refusal):
                plan = accepting._choose(nearest=bool(more)).plan
                if plan.forward_compatible:
                    command = reader.command("setup", *self._again, "--forward-compatible", *more)
                    return [f"{plan.title}, unsupported: {command}"]
        return []


def source_of(asked: list[ProjectRequirement]) -> dict[str, object]:
    """Returns the JSON's `requirement` and `source`. An exact pin speaks for all the lines."""
    if not asked:
        return {"requirement": None, "source": None}
    exact = [line for line in asked if "==" in str(line.requirement.specifier)]
    line = (exact or asked)[0]
    return {"requirement": str(line), "source": str(line.location)}


def _best(selections: Iterable[Selection], trusts_date: bool) -> Selection:
    """Returns the first selection that suits the project's Python and its other pins.

    As pip would, it goes on to another release for that. If none suits both, following what the
    project says of TensorFlow and Python counts for more than its other pins. A name that later
    packages have removed counts as a pin only where the code's date is not known.
    """
    best_by_flaws: dict[tuple[bool, bool], Selection] = {}
    has_conflicts = False
    for selection in selections:
        pins = selection.candidates[0]
        # A release whose needs have not been measured is taken to be like the one after it.
        if pins.release.date:
            has_conflicts = bool(pins.conflicts or (pins.code_conflicts and not trusts_date))
        has_changes = bool(selection.changes)
        if not (has_changes or has_conflicts):
            return selection
        best_by_flaws.setdefault((has_changes, has_conflicts), selection)
    return best_by_flaws[min(best_by_flaws)]


def _series(installable: Installable) -> list[int]:
    return numbers(installable.series)


def _allows_series(specifier: SpecifierSet, series: str) -> bool:
    return not (specifier & f"=={series}.*").is_unsatisfiable()


def _has_only_lower_bounds(asked: list[ProjectRequirement]) -> bool:
    operators = {clause.operator for line in asked for clause in line.requirement.specifier}
    return bool(operators) and operators <= {">", ">="}
