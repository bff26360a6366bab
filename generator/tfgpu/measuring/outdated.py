"""Finds TensorFlow releases that the matrix lacks, and judges each as if it were added."""

import dataclasses
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass

from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import rules, verdicts
from tfgpu.judging.choice import Choice
from tfgpu.judging.request import Request
from tfgpu.judging.verdicts import Table
from tfgpu.measuring import clients, inspection
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Kernels, Lock, Package
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Route, Stack, System
from tfgpu.model.version import Version

# A new release may have dropped the Python of the last one.
_LATER_PYTHONS = 4


@dataclass(frozen=True)
class Effect:
    """What one capability gets by default `now` and would get `then`; and `why` the release does not serve it."""

    now: str | None
    then: str | None
    why: str | None


@dataclass(frozen=True)
class Newer:
    """`like` names the stacks whose CUDA and cuDNN it was judged with."""

    tensorflow: str
    python: str
    like: tuple[str, ...]
    cards: Mapping[str, Effect]


def newer_releases(
    matrix: Matrix,
    locks: Mapping[Name, Lock],
    tell: Callable[[str], None],
    recorded: Container[str] = (),
) -> list[Newer]:
    """A later patch of each series, unless it is `recorded` already, and the last patch of each later series."""
    wheels = {
        n: s
        for n, s in matrix.stacks.items()
        if s.route is Route.WHEEL and s.system is System.LINUX
    }
    models = {
        stack.tensorflow.series: stack
        for stack in sorted(wheels.values(), key=lambda stack: stack.tensorflow)
    }
    found = []
    for number, model in enumerate(models.values(), 1):
        like = {
            name: stack for name, stack in wheels.items() if stack.tensorflow == model.tensorflow
        }
        for version, (stack, wheel) in sorted(
            _successors(matrix, model, number == len(models)).items()
        ):
            left_out = version in matrix.tensorflow and matrix.tensorflow[version].left_out
            if not left_out and str(version) not in recorded:
                tell(f"reading the kernels of TensorFlow {version}")
                with clients.unpacked(stack, [wheel], matrix.baseline) as folder:
                    cards = _effects(
                        matrix, locks, like, version, inspection.tensorflow_kernels(folder)
                    )
                found.append(Newer(str(version), str(stack.python), tuple(like), cards))
    return found


def _successors(
    matrix: Matrix, model: Stack, is_newest: bool
) -> dict[Version, tuple[Stack, Package]]:
    asked = f"{matrix.tensorflow[model.tensorflow].package}>{model.tensorflow}"
    asked += "" if is_newest else f",=={model.tensorflow.series}.*"
    found: dict[Version, tuple[Stack, Package]] = {}
    for step in range(_LATER_PYTHONS if is_newest else 1):
        stack = dataclasses.replace(
            model, python=Version.parse(f"{model.python.major}.{model.python.parts[1] + step}")
        )
        for version, wheel in _last_of_each_series(matrix, asked, stack):
            found.setdefault(version, (stack, wheel))
    return found


def _last_of_each_series(
    matrix: Matrix, requirement: str, stack: Stack
) -> Iterator[tuple[Version, Package]]:
    while True:
        try:
            wheel = clients.newest_pip_package(requirement, stack, matrix.baseline)
            version = Version.parse(wheel.version)
        except clients.UnsatisfiableError:
            return
        except ValueError:  # a pre-release or a post-release
            requirement += f",!={wheel.version}"
        else:
            requirement += f",!={version.series}.*"
            yield version, wheel


def _effects(
    matrix: Matrix,
    locks: Mapping[Name, Lock],
    like: Mapping[Name, Stack],
    version: Version,
    own: tuple[Kernels, ...],
) -> dict[str, Effect]:
    stacks, with_it, releases = dict(matrix.stacks), dict(locks), dict(matrix.tensorflow)
    for name, stack in like.items():
        kernels = own + tuple(
            part for part in locks[name].kernels if part.package != own[0].package
        )
        stacks[Name(f"{name}+")] = dataclasses.replace(stack, tensorflow=version)
        with_it[Name(f"{name}+")] = dataclasses.replace(locks[name], kernels=kernels, rehearsals=())
        # What is reported of the last release is taken to hold until someone shows otherwise.
        releases.setdefault(version, releases[stack.tensorflow])
    before = verdicts.tabulate(matrix, locks, Problems())
    after = verdicts.tabulate(
        dataclasses.replace(matrix, tensorflow=releases, stacks=stacks), with_it, Problems()
    )
    effects = {}
    for card in map(str, rules.cards(matrix)):
        whys = [
            row.verdicts[card].why or row.verdicts[card].warning
            for row in after.stacks
            if row.id.endswith("+")
        ]
        effects[card] = Effect(
            _default(before, card), _default(after, card), whys[-1] if all(whys) else None
        )
    return effects


def _default(table: Table, card: str) -> str | None:
    plan = Choice(table, Request(capabilities=(card,))).plan
    return plan.stack.tensorflow + " from source" * bool(plan.stack.build) if plan else None
