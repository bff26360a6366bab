"""Finds TensorFlow releases that the matrix lacks, and judges each as if it were added."""

import dataclasses
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass

from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import rules, verdicts
from tfgpu.judging.verdicts import Row, Table
from tfgpu.measuring import clients, inspection
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Kernels, Lock, Package
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Route, Stack, System
from tfgpu.model.version import Version
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search

# A new series may have dropped the Python of the last one.
_PYTHONS_TO_TRY = 4


@dataclass(frozen=True)
class Effect:
    """What one capability gets by default `now`, and would get `then`.

    `why` is the reason that the new release does not serve it.
    """

    now: str | None
    then: str | None
    why: str | None


@dataclass(frozen=True)
class Newer:
    """A release that the matrix lacks. It was judged with the CUDA of the stacks in `like`."""

    tensorflow: str
    python: str
    like: tuple[str, ...]
    cards: Mapping[str, Effect]


@dataclass(frozen=True)
class _Successor:
    """A later release than a stack's. `stack` has a Python that its wheel is for."""

    version: Version
    stack: Stack
    wheel: Package


def newer_releases(
    matrix: Matrix,
    locks: Mapping[Name, Lock],
    tell: Callable[[str], None],
    recorded: Container[str],
) -> list[Newer]:
    """Return the last patch of each series, later series too, unless it is known already."""
    wheel_stacks = {
        name: stack
        for name, stack in matrix.stacks.items()
        if stack.route is Route.WHEEL and stack.system is System.LINUX
    }
    oldest_first = sorted(wheel_stacks.values(), key=lambda stack: stack.tensorflow)
    newest_of_series = {stack.tensorflow.series: stack for stack in oldest_first}
    found = []
    for current in newest_of_series.values():
        like = {
            name: stack
            for name, stack in wheel_stacks.items()
            if stack.tensorflow == current.tensorflow
        }
        for successor in _successors(matrix, current, is_newest=current is oldest_first[-1]):
            version = successor.version
            is_left_out = version in matrix.tensorflow and matrix.tensorflow[version].left_out
            if is_left_out or str(version) in recorded:
                continue
            tell(f"reading the kernels of TensorFlow {version}")
            with clients.unpacked(successor.stack, [successor.wheel], matrix.baseline) as folder:
                kernels = inspection.tensorflow_kernels(folder)
            effects = _effects(matrix, locks, like, version, kernels)
            found.append(Newer(str(version), str(successor.stack.python), tuple(like), effects))
    return found


def _successors(matrix: Matrix, current: Stack, is_newest: bool) -> list[_Successor]:
    """Return the last patch of the stack's series and, for the newest stack, of later series."""
    requirement = f"{matrix.tensorflow[current.tensorflow].package}>{current.tensorflow}"
    pythons_to_try = _PYTHONS_TO_TRY
    if not is_newest:
        requirement += f",=={current.tensorflow.series}.*"
        pythons_to_try = 1

    major, minor = current.python.parts[:2]
    by_version: dict[Version, _Successor] = {}
    for step in range(pythons_to_try):
        stack = dataclasses.replace(current, python=Version.parse(f"{major}.{minor + step}"))
        for successor in _last_of_each_series(matrix, requirement, stack):
            by_version.setdefault(successor.version, successor)
    return [by_version[version] for version in sorted(by_version)]


def _last_of_each_series(matrix: Matrix, requirement: str, stack: Stack) -> Iterator[_Successor]:
    while True:
        try:
            wheel = clients.newest_pip_package(requirement, stack, matrix.baseline)
        except clients.UnsatisfiableError:
            return
        try:
            version = Version.parse(wheel.version)
        except ValueError:  # a pre-release or a post-release
            requirement += f",!={wheel.version}"
            continue
        requirement += f",!={version.series}.*"
        yield _Successor(version, stack, wheel)


def _effects(
    matrix: Matrix,
    locks: Mapping[Name, Lock],
    like: Mapping[Name, Stack],
    version: Version,
    kernels: tuple[Kernels, ...],
) -> dict[str, Effect]:
    """Return what would change for each card, if each stack in `like` had a copy for `version`."""
    releases = dict(matrix.tensorflow)
    new_stacks = {}
    new_locks = {}
    for name, stack in like.items():
        copy = Name(f"{name}+")
        nvidia_kernels = tuple(part for part in locks[name].kernels if part.package != "TensorFlow")
        new_stacks[copy] = dataclasses.replace(stack, tensorflow=version)
        new_locks[copy] = dataclasses.replace(
            locks[name], kernels=kernels + nvidia_kernels, rehearsals=()
        )
        # What is reported of the last release is taken to hold until someone shows otherwise.
        releases.setdefault(version, releases[stack.tensorflow])

    extended = dataclasses.replace(
        matrix, tensorflow=releases, stacks={**matrix.stacks, **new_stacks}
    )
    before = verdicts.tabulate(matrix, locks, Problems())
    after = verdicts.tabulate(extended, {**locks, **new_locks}, Problems())
    new_rows = [row for row in after.stacks if row.id in new_stacks]
    return {
        card: Effect(_default(before, card), _default(after, card), _objection(new_rows, card))
        for card in map(str, rules.cards(matrix))
    }


def _objection(rows: list[Row], card: str) -> str | None:
    """Return why none of the rows can be the card's default, or None if one can."""
    objections = [row.verdicts[card].why or row.verdicts[card].warning for row in rows]
    if all(objections):
        return objections[-1]
    return None


def _default(table: Table, card: str) -> str | None:
    plan = Search(table.searchable(), Request(capabilities=(card,))).plan
    if plan is None:
        return None
    if plan.stack.build:
        return f"{plan.stack.tensorflow} from source"
    return plan.stack.tensorflow
