"""Says how to meet a bound: with pip if TensorFlow and Python allow it, or else with setup."""

import re
from typing import Iterator, List, NamedTuple, Optional, Sequence

from tfgpu_cli import data, releases
from tfgpu_cli.bounds import Removal
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search
from tfgpu_cli.choice.table import Table
from tfgpu_cli.doctor.environment import Environment
from tfgpu_cli.doctor.requirements import Requirement, parse_all
from tfgpu_cli.releases import Release
from tfgpu_cli.versions import numbers


class _Target(NamedTuple):
    """A TensorFlow and a Python on which the code can have what it needs."""

    release: Release
    python: str


def advice(alternatives: Sequence[Removal], environment: Environment) -> str:
    """Returns the reason for the first of these bounds, and how to meet each of them."""
    sentences = [f"{alternatives[0].because}."]
    verb = "Run"
    for bound in alternatives:
        remedy = _Remedy(bound, environment)
        steps = remedy.steps()
        if steps:
            sentences.append(f"{verb} {steps}.")
            verb = "Or run"
        else:
            sentences.append(f"No TensorFlow that tfgpu has for this card goes with {remedy.wish}.")
    return " ".join(sentences)


class _Remedy:
    def __init__(self, bound: Removal, environment: Environment) -> None:
        self._bound = bound
        self._environment = environment
        self._needs = parse_all(bound.needs)
        self._has_fitting_python = not environment.python or bound.allows_python(environment.python)

    @property
    def wish(self) -> str:
        if self._needs:
            return str(self._needs[0])
        return f"Python{self._bound.python}"

    def steps(self) -> Optional[str]:
        """Returns the commands and why they are these, or None if nothing can help."""
        release = self._environment.release
        if not release:
            return self._steps_for_any_release()
        if self._needs and self._has_fitting_python and self._fits_here(release):
            return f"`{self._pip_here(release)}`{self._where()}"

        target = self._nearest_target(release)
        if not target:
            return None
        if target.release is release:
            return self._move(f"--python {target.python}", target.release)
        steps = self._move(
            f"--tensorflow {target.release.series} --python {target.python}", target.release
        )
        return f"{steps}, since TensorFlow {release.series} does not go with {self.wish}"

    def _steps_for_any_release(self) -> Optional[str]:
        targets = list(self._targets(_last_patches()))
        if not targets:
            return None
        newest_python = max((target.python for target in targets), key=numbers)
        limits = _limit_on_tensorflow(targets)
        if self._needs and self._has_fitting_python:
            steps = f"`{self._pip(None)}`{self._where()}"
            if self._bound.python and not self._environment.python:
                limits.append(f"Python {newest_python} or older")
        else:
            steps = self._move(f"--python {newest_python}", None)
        if limits:
            steps += f". That works only with {' and '.join(limits)}"
        return steps

    def _where(self) -> str:
        if self._environment.is_setups:
            return ""
        return " in that environment"

    def _move(self, options: str, release: Optional[Release]) -> str:
        steps = f"`tfgpu setup {options}` in your project"
        if not self._needs:
            return steps
        steps += f", and then `{self._pip(release)}`"
        if not self._environment.is_setups:
            steps += " in the environment that it makes"
        return steps

    def _pip(self, release: Optional[Release], more: Sequence[str] = ()) -> str:
        """Returns the command. pip itself takes no notice of what an installed TensorFlow needs."""
        if release:
            caps = parse_all(_constraints(release), self._environment.python)
            needs = [need.capped_by(caps) for need in self._needs]
        else:
            needs = [_below_any_gap(need) for need in self._needs]
        return " ".join([self._environment.pip, *map(_as_argument, needs), *more])

    def _pip_here(self, release: Release) -> str:
        """Also names each package that the change would break, so that pip finds one that fits."""
        in_the_way = []
        for package in self._environment.installed():
            lines = re.findall(r"(?m)^Requires-Dist: (.+)", package.text("METADATA"))
            requires = parse_all(lines, self._environment.python)
            is_plain_name = re.fullmatch(r"[a-z0-9][a-z0-9-]*", package.name)
            if is_plain_name and not all(need.agrees_with(requires) for need in self._needs):
                in_the_way.append(package.name)
        return self._pip(release, in_the_way)

    def _fits_here(self, release: Release) -> bool:
        constraints = [*_constraints(release), *self._environment.guarded()]
        python = self._environment.python
        if python:
            return self._fits(constraints, python)
        return any(self._fits(constraints, possible) for possible in release.pythons)

    def _fits(self, constraints: List[str], python: str) -> bool:
        requirements = parse_all(constraints, python)
        has_packages = all(need.agrees_with(requirements) for need in self._needs)
        return has_packages and self._bound.allows_python(python)

    def _targets(self, candidates: Sequence[Release]) -> Iterator[_Target]:
        """Yields those of the releases that fit, each with its best Python: the present one."""
        for release in candidates:
            constraints = _constraints(release)
            pythons = [python for python in release.pythons if self._fits(constraints, python)]
            present = self._environment.python
            if present in pythons and self._environment.release:
                yield _Target(release, str(present))
            elif pythons:
                yield _Target(release, max(pythons, key=numbers))

    def _nearest_target(self, release: Release) -> Optional[_Target]:
        """Returns the least change that fits, within the same major version of TensorFlow."""
        series = numbers(release.series)
        others = [other for other in _last_patches() if numbers(other.series)[0] == series[0]]
        older = [other for other in others if numbers(other.series) < series]
        newer = [other for other in others if numbers(other.series) > series]
        if any(clause.startswith(">") for need in self._needs for clause in need.clauses):
            # An older release may merely have failed to declare its limit.
            older = []
        for target in self._targets([release, *reversed(older), *newer]):
            if target.release is release:
                if target.python != self._environment.python:
                    return target
            elif self._serves_the_cards(target.release):
                return target
        return None

    def _serves_the_cards(self, release: Release) -> bool:
        cards = self._environment.capabilities
        if not cards:
            return True
        plan = Search(Table.default(), Request(cards, release=release.series)).plan
        return bool(plan and not plan.needs_homebrew)


def _last_patches() -> List[Release]:
    """Returns the release that `--tensorflow X.Y` takes of each series, the oldest first."""
    usable = [release for release in releases.load().values() if release.stacks]
    by_series = {release.series: release for release in usable if not release.yanked}
    return list(by_series.values())


def _constraints(release: Release) -> List[str]:
    """Returns what setup holds packages to beside this release, declared by it or not."""
    lines = [*release.requires, *release.bounds]
    stacks = data.load("packages")["stacks"]
    for name in release.stacks:
        # The first is the pin on TensorFlow itself.
        lines += stacks.get(name, {}).get("constraints", [])[1:]
    return lines


def _limit_on_tensorflow(targets: List[_Target]) -> List[str]:
    known = _last_patches()
    oldest = targets[0].release
    newest = targets[-1].release
    if newest is not known[-1]:
        return [f"TensorFlow {newest.series} or older"]
    if oldest is not known[0]:
        return [f"TensorFlow {oldest.series} or later"]
    return []


def _as_argument(need: Requirement) -> str:
    """Double quotes keep `<` from the shell on Windows too."""
    if need.clauses:
        return f'"{need}"'
    return need.name


def _below_any_gap(need: Requirement) -> Requirement:
    """Turns `!=1.24.*,!=1.25.*` into `<1.24`, since an old TensorFlow breaks beyond the gap."""
    gap = re.fullmatch(r"!=(.+)\.\*", next(iter(need.clauses), ""))
    if gap:
        return need._replace(clauses=[f"<{gap[1]}"])
    return need
