"""Every compatibility rule, as pure functions.

A rule that says no gives its reason as a sentence, which has a code.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tfgpu.judging.sentences import say
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name, ReportedFailure, Virtual
from tfgpu.model.lockfile import Kernels, Lock, Rehearsal
from tfgpu.model.matrix import Matrix
from tfgpu.model.releases import own_kernels
from tfgpu.model.stack import ADAPTED_FOR, ADAPTED_FROM, Evidence, Level, Route, Stack, System
from tfgpu.model.version import Version
from tfgpu_cli.choice.table import Sentence


@dataclass(frozen=True)
class Serves:
    """The stack runs on the card, from this `driver` on.

    With a `warning`, it is only for a user who names the release.
    """

    driver: Version | None
    warning: str | None = None


@dataclass(frozen=True)
class Declines:
    """The stack does not run on the card. `code` is that of the first reason."""

    reasons: tuple[str, ...]
    code: str


Verdict = Serves | Declines


def cards(matrix: Matrix) -> list[Capability]:
    """Return the capabilities that a stack could serve at all."""
    return sorted(
        capability for capability, card in matrix.capabilities.items() if not card.instead
    )


def last_driver(matrix: Matrix, capability: Capability) -> int | None:
    """Return the last driver branch for a card, or None while new ones still drive it."""
    architecture = matrix.capabilities[capability].architecture
    for branch, facts in matrix.drivers.items():
        if architecture in facts.last_for:
            return branch
    return None


def dropped_by(matrix: Matrix, capability: Capability) -> int | None:
    """Return the first driver branch that no longer drives a card, or None if there is none."""
    last = last_driver(matrix, capability)
    if last is None:
        return None
    return matrix.drivers[last].dropped_by or last + 1


def in_order_of_preference(matrix: Matrix) -> list[Name]:
    """Return the stacks: wheels before source builds, newer before older, then as listed."""
    newest_first = sorted(
        matrix.stacks, key=lambda name: matrix.stacks[name].tensorflow, reverse=True
    )
    wheels = [name for name in newest_first if matrix.stacks[name].route is Route.WHEEL]
    builds = [name for name in newest_first if matrix.stacks[name].route is Route.SOURCE]
    return wheels + builds


def needs_avx(matrix: Matrix, stack: Stack) -> bool:
    return stack.route is Route.WHEEL and matrix.tensorflow[stack.compiled_release].avx


def evidence(stack: Stack, lock: Lock) -> Evidence:
    """Return the evidence that the matrix records, or else what the lock itself shows."""
    if stack.evidence:
        return stack.evidence
    if stack.route is Route.WHEEL and lock.kernels:
        return Evidence(level=Level.INSPECTED)
    return Evidence(level=Level.DOCUMENTED)


def level(stack: Stack, lock: Lock, capability: Capability) -> Level:
    """Return the level of evidence for one card.

    A rehearsal stands in for CUDA's libraries, so it counts only once the real ones have loaded.
    """
    recorded = evidence(stack, lock).level
    runs = _rehearsals_on(lock, capability)
    passed = bool(runs) and not any(run.failure for run in runs)
    if passed and recorded is Level.INSTALLED:
        return Level.REHEARSED
    return recorded


def is_adapted(stack: Stack, capability: Capability) -> bool:
    return stack.adapted and capability == ADAPTED_FOR


def needed_kernels(
    matrix: Matrix, stack: Stack, kernels: Iterable[Kernels], capability: Capability
) -> list[Kernels]:
    """Return the parts that have to serve the card, as they are once installed for it."""
    excuses_nccl = matrix.tensorflow[stack.compiled_release].nccl_lacks_ptx
    needed = []
    for part in kernels:
        is_tensorflows = part.package == "TensorFlow"
        if is_tensorflows and excuses_nccl and not part.ptx:
            continue
        if is_tensorflows and is_adapted(stack, capability):
            needed.append(_as_adapted(part))
        else:
            needed.append(part)
    return needed


def compiles_at_first_use(kernels: Iterable[Kernels], capability: Capability) -> bool:
    return not all(_has_machine_code(part, capability) for part in kernels)


def runs_from_ptx(matrix: Matrix, stack: Stack, lock: Lock, capability: Capability) -> bool:
    """Return whether the wheel runs on a card that is too new for it, and so for its NCCL."""
    excuses_nccl = matrix.tensorflow[stack.compiled_release].nccl_lacks_ptx
    return excuses_nccl and is_past_machine_code(lock, capability)


def is_past_machine_code(lock: Lock, capability: Capability) -> bool:
    """Return whether the card is of a later generation than all of TensorFlow's machine code."""
    targets = [target for part in own_kernels(lock) for target in part.sm]
    return bool(targets) and capability.major > max(targets).major


def needs_forward_compatibility(matrix: Matrix, stack: Stack, capability: Capability) -> bool:
    """Return whether the card is later than the stack's CUDA, which may be tried there anyway."""
    is_later = capability > matrix.cuda[stack.cuda].newest
    # The oldest driver for a card is that of the first CUDA release that knows it.
    is_known = any(cuda.targets(capability) for cuda in matrix.cuda.values())
    return stack.forward_compatible and is_later and is_known


def on_virtual_machines(matrix: Matrix, stack: Stack, lock: Lock) -> dict[str, str]:
    """Return how the stack fails on each kind of machine where it does.

    There it is only for a user who names it.
    """
    failures: dict[str, str] = {}
    if reported := _reported_failure(matrix, stack):
        for kind in reported.virtual:
            failures[kind.value] = say("reported_on", place=say(kind), what=reported.what)
    if any(run.failure and not run.virtual_memory for run in lock.current_rehearsals):
        failures[Virtual.VGPU.value] = say("needs_virtual_memory")
    return failures


def judge_locked(
    matrix: Matrix, stack: Stack, lock: Lock, capability: Capability, forward: bool = False
) -> Verdict:
    """Return the verdict of `judge`, unless the lock's packages or rehearsals speak against it."""
    verdict = judge(matrix, stack, lock.kernels, capability, forward)
    if isinstance(verdict, Declines):
        return verdict
    reasons = [*_faulty_packages(matrix, lock, capability), *_failed_rehearsals(lock, capability)]
    if reasons:
        return _declines(reasons)
    return verdict


def judge(
    matrix: Matrix,
    stack: Stack,
    kernels: Iterable[Kernels],
    capability: Capability,
    forward: bool = False,
) -> Verdict:
    """Return whether the stack runs on such a card, and from which driver.

    With `forward`, the answer is for a user who has asked for forward compatibility.
    """
    is_excused = forward and needs_forward_compatibility(matrix, stack, capability)
    if not is_excused and (reasons := list(_out_of_range(matrix, stack, capability))):
        return _declines(reasons)
    parts = needed_kernels(matrix, stack, kernels, capability)
    if reasons := list(_missing_kernels(parts, capability)):
        return _declines(reasons)
    if stack.system is System.MACOS:
        return Serves(driver=None)

    driver = max(_driver_minimums(matrix, stack, parts, capability))
    too_new = dropped_by(matrix, capability)
    if too_new and driver.major >= too_new:
        last = last_driver(matrix, capability)
        return _declines([say("past_last_driver", oldest=driver, card=capability, last=last)])
    failure = _reported_failure(matrix, stack)
    if failure and failure.oldest and capability >= failure.oldest:
        return Serves(driver, warning=failure.what)
    return Serves(driver)


def _declines(reasons: list[Sentence]) -> Declines:
    return Declines(tuple(dict.fromkeys(reasons)), reasons[0].code)


def _reported_failure(matrix: Matrix, stack: Stack) -> ReportedFailure | None:
    """Return what users report of the official wheel, if the stack installs that."""
    if stack.route is not Route.WHEEL:
        return None
    return matrix.tensorflow[stack.compiled_release].reported_failure


def _rehearsals_on(lock: Lock, capability: Capability) -> list[Rehearsal]:
    """Return the current runs on a card, without those that played it as a vGPU."""
    runs = lock.current_rehearsals
    return [run for run in runs if run.capability == capability and run.virtual_memory]


def _as_adapted(part: Kernels) -> Kernels:
    rewritten = [
        replace(ptx, capability=ADAPTED_FOR) for ptx in part.ptx if ptx.capability == ADAPTED_FROM
    ]
    return replace(part, ptx=tuple(rewritten))


def _faulty_packages(matrix: Matrix, lock: Lock, capability: Capability) -> Iterator[Sentence]:
    for package in (*lock.pip, *lock.conda):
        fault = matrix.faulty.get(Name(package.name))
        if not fault or capability < fault.oldest:
            continue
        if fault.first <= Version.parse(package.version) < fault.mended:
            yield say(
                "faulty_package", package=package.name, version=package.version, what=fault.what
            )


def _failed_rehearsals(lock: Lock, capability: Capability) -> Iterator[Sentence]:
    for run in _rehearsals_on(lock, capability):
        if run.failure:
            yield say("rehearsal_failed", card=capability, error=run.failure.rstrip("."))


def _cuda_reaches(matrix: Matrix, stack: Stack, capability: Capability) -> bool:
    """Return whether the stack's CUDA works on the card.

    A later card of its newest architecture runs its machine code, and lacks only a ptxas.
    """
    cuda = matrix.cuda[stack.cuda]
    if cuda.targets(capability):
        return True
    has_ptxas = stack.ptxas is not None and matrix.cuda[stack.ptxas].targets(capability)
    return has_ptxas and capability.runs_machine_code_for(cuda.newest)


def _out_of_range(matrix: Matrix, stack: Stack, capability: Capability) -> Iterator[Sentence]:
    if not _cuda_reaches(matrix, stack, capability):
        fitting = [version for version, cuda in matrix.cuda.items() if cuda.targets(capability)]
        if not fitting:
            yield say("no_cuda", card=capability)
        elif max(fitting) < stack.cuda:
            yield say("cuda_too_new", card=capability, cuda=max(fitting))
        else:
            yield say("cuda_too_old", card=capability, cuda=min(fitting))
    if stack.oldest and capability < stack.oldest:
        yield say("for_later_cards", oldest=stack.oldest)
    cudnn = matrix.cudnn[stack.cudnn.major]
    if capability < cudnn.oldest:
        yield say("cudnn_too_new", cudnn=stack.cudnn.major, oldest=cudnn.oldest)


def _missing_kernels(parts: list[Kernels], capability: Capability) -> Iterator[Sentence]:
    for part in parts:
        if not _has_machine_code(part, capability) and not _usable_ptx(part, capability):
            yield say("no_kernels", package=part.package, card=capability)


def _has_machine_code(part: Kernels, capability: Capability) -> bool:
    if capability in part.exact_sm:
        return True
    return any(capability.runs_machine_code_for(target) for target in part.sm)


def _usable_ptx(part: Kernels, capability: Capability) -> list[Version]:
    """Return the language versions of the PTX that a driver could compile for the card."""
    return [
        ptx.version
        for ptx in part.ptx
        if ptx.capability == capability or (ptx.capability < capability and not ptx.exact)
    ]


def _driver_minimums(
    matrix: Matrix, stack: Stack, parts: list[Kernels], capability: Capability
) -> Iterator[Version]:
    """Yield the oldest driver for the CUDA, for the card, for the wheel and for each part's PTX."""
    yield matrix.cuda[stack.cuda].oldest_driver
    yield min(cuda.full_driver for cuda in matrix.cuda.values() if cuda.targets(capability))
    reported = matrix.tensorflow[stack.compiled_release].driver_floor
    if reported and stack.route is Route.WHEEL:
        yield reported.driver
    for part in parts:
        if not _has_machine_code(part, capability):
            yield _first_driver_for_ptx(matrix, stack, min(_usable_ptx(part, capability)))


def _first_driver_for_ptx(matrix: Matrix, stack: Stack, version: Version) -> Version:
    drivers = [
        cuda.full_driver for cuda in matrix.cuda.values() if cuda.ptx and cuda.ptx >= version
    ]
    own_cuda = matrix.cuda[stack.cuda]
    if not own_cuda.ptx or not drivers:
        # With no PTX version on record, a CUDA release's own driver is taken to know its PTX.
        drivers.append(own_cuda.full_driver)
    return min(drivers)
