"""Every compatibility rule, as pure functions. A rule that says no gives its reason as a sentence, with a code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tfgpu.judging.sentences import Sentence, say
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name, Virtual
from tfgpu.model.lockfile import Kernels, Lock
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import ADAPTED_FOR, ADAPTED_FROM, Evidence, Level, Route, Stack, System
from tfgpu.model.version import Version


@dataclass(frozen=True)
class Serves:
    """From this driver on. With a `warning`, only for a user who names the release."""

    driver: Version | None
    warning: str | None = None


@dataclass(frozen=True)
class Declines:
    """`code` is that of the first reason."""

    reasons: tuple[str, ...]
    code: str = ""


Verdict = Serves | Declines


def cards(matrix: Matrix) -> list[Capability]:
    """The capabilities that a stack could serve at all."""
    return sorted(
        capability for capability, card in matrix.capabilities.items() if not card.instead
    )


def last_driver(matrix: Matrix, capability: Capability) -> int | None:
    architecture = matrix.capabilities[capability].architecture
    return next(
        (branch for branch, facts in matrix.drivers.items() if architecture in facts.last_for), None
    )


def in_order_of_preference(matrix: Matrix) -> list[Name]:
    """Wheels before source builds, newer releases before older, and then as the matrix lists them."""
    newest_first = sorted(
        matrix.stacks, key=lambda name: matrix.stacks[name].tensorflow, reverse=True
    )
    return sorted(newest_first, key=lambda name: matrix.stacks[name].route is Route.SOURCE)


def needs_avx(matrix: Matrix, stack: Stack) -> bool:
    return stack.route is Route.WHEEL and matrix.tensorflow[stack.tensorflow].avx


def evidence(stack: Stack, lock: Lock) -> Evidence:
    """What the matrix records; failing that, what the lock itself shows."""
    measured = stack.route is Route.WHEEL and lock.kernels
    return stack.evidence or Evidence(level=Level.INSPECTED if measured else Level.DOCUMENTED)


def level(stack: Stack, lock: Lock, capability: Capability) -> Level:
    """A rehearsal stands in for CUDA's libraries, so it counts only once the real ones have been loaded."""
    recorded = evidence(stack, lock).level
    runs = [
        run
        for run in lock.current_rehearsals
        if run.capability == capability and run.virtual_memory
    ]
    passed = runs and not any(run.failure for run in runs)
    return Level.REHEARSED if passed and recorded is Level.INSTALLED else recorded


def is_adapted(stack: Stack, capability: Capability) -> bool:
    return stack.adapted and capability == ADAPTED_FOR


def needed_kernels(
    matrix: Matrix, stack: Stack, kernels: Iterable[Kernels], capability: Capability
) -> list[Kernels]:
    """The parts that have to serve the card, as they are once the stack is installed for it."""
    needed = []
    for part in kernels:
        if part.package == "TensorFlow":
            if not part.ptx and matrix.tensorflow[stack.tensorflow].nccl_lacks_ptx:
                continue
            if is_adapted(stack, capability):
                ptx = [
                    replace(each, capability=capability)
                    for each in part.ptx
                    if each.capability == ADAPTED_FROM
                ]
                part = replace(part, ptx=tuple(ptx))
        needed.append(part)
    return needed


def compiles_at_first_use(kernels: Iterable[Kernels], capability: Capability) -> bool:
    return not all(_has_machine_code(part, capability) for part in kernels)


def on_virtual_machines(matrix: Matrix, stack: Stack, lock: Lock) -> dict[str, str]:
    """How the stack fails on each kind of machine where it does. There it is only for a user who names it."""
    reported = matrix.tensorflow[stack.tensorflow].reported_failure
    kinds = reported.virtual if reported and stack.route is Route.WHEEL else ()
    failures = {
        kind.value: say("reported_on", place=say(kind), what=reported.what)
        for kind in kinds
        if reported
    }
    if any(run.failure and not run.virtual_memory for run in lock.current_rehearsals):
        failures[Virtual.VGPU.value] = say("needs_virtual_memory")
    return dict(failures)


def judge_locked(matrix: Matrix, stack: Stack, lock: Lock, capability: Capability) -> Verdict:
    """As `judge`, and also by the lock's packages and rehearsals."""
    verdict = judge(matrix, stack, lock.kernels, capability)
    if isinstance(verdict, Declines):
        return verdict
    return (
        _declines(
            [*_faulty_packages(matrix, lock, capability), *_failed_rehearsals(lock, capability)]
        )
        or verdict
    )


def judge(
    matrix: Matrix, stack: Stack, kernels: Iterable[Kernels], capability: Capability
) -> Verdict:
    """Whether the stack runs on such a card, and from which driver."""
    parts = needed_kernels(matrix, stack, kernels, capability)
    if declined := _declines(
        [*_out_of_range(matrix, stack, capability)] or [*_without_kernels(parts, capability)]
    ):
        return declined
    if stack.system is System.MACOS:
        return Serves(None)
    driver, last = (
        max(_driver_floors(matrix, stack, parts, capability)),
        last_driver(matrix, capability),
    )
    if last and driver.major > last:
        return Declines(
            (say("past_last_driver", oldest=driver, card=capability, last=last),),
            "past_last_driver",
        )
    failure = matrix.tensorflow[stack.tensorflow].reported_failure
    if stack.route is Route.WHEEL and failure and failure.oldest and capability >= failure.oldest:
        return Serves(driver, failure.what)
    return Serves(driver)


def has_kernels(part: Kernels, capability: Capability) -> bool:
    return _has_machine_code(part, capability) or bool(_usable_ptx(part, capability))


def _declines(reasons: list[Sentence]) -> Declines | None:
    return Declines(tuple(dict.fromkeys(reasons)), reasons[0].code) if reasons else None


def _faulty_packages(matrix: Matrix, lock: Lock, capability: Capability) -> Iterator[Sentence]:
    for package in lock.pip:
        fault = matrix.faulty.get(Name(package.name))
        if (
            fault
            and capability >= fault.oldest
            and fault.first <= Version.parse(package.version) < fault.mended
        ):
            yield say(
                "faulty_package", package=package.name, version=package.version, what=fault.what
            )


def _failed_rehearsals(lock: Lock, capability: Capability) -> Iterator[Sentence]:
    for run in lock.current_rehearsals:
        if run.capability == capability and run.virtual_memory and run.failure:
            yield say("rehearsal_failed", card=capability, error=run.failure.rstrip("."))


def _cuda_reaches(matrix: Matrix, stack: Stack, capability: Capability) -> bool:
    """A later card of the newest architecture runs the libraries' machine code, and lacks only a ptxas."""
    cuda = matrix.cuda[stack.cuda]
    assembles = stack.ptxas is not None and matrix.cuda[stack.ptxas].targets(capability)
    return cuda.targets(capability) or (assembles and capability.runs_machine_code_for(cuda.newest))


def _out_of_range(matrix: Matrix, stack: Stack, capability: Capability) -> Iterator[Sentence]:
    if not _cuda_reaches(matrix, stack, capability):
        fitting = [version for version, cuda in matrix.cuda.items() if cuda.targets(capability)]
        if not fitting:
            yield say("no_cuda", card=capability)
        elif max(fitting) < stack.cuda:
            yield say("cuda_too_new", card=capability, cuda=max(fitting))
        else:
            yield say("cuda_too_old", card=capability, cuda=min(fitting))
    if capability < (oldest := matrix.cudnn[stack.cudnn.major].oldest):
        yield say("cudnn_too_new", cudnn=stack.cudnn.major, oldest=oldest)


def _without_kernels(parts: list[Kernels], capability: Capability) -> Iterator[Sentence]:
    for part in parts:
        if not has_kernels(part, capability):
            yield say("no_kernels", package=part.package, card=capability)


def _has_machine_code(part: Kernels, capability: Capability) -> bool:
    return capability in part.exact_sm or any(
        capability.runs_machine_code_for(target) for target in part.sm
    )


def _usable_ptx(part: Kernels, capability: Capability) -> list[Version]:
    return [
        ptx.version
        for ptx in part.ptx
        if ptx.capability == capability or (ptx.capability < capability and not ptx.exact)
    ]


def _driver_floors(
    matrix: Matrix, stack: Stack, parts: list[Kernels], capability: Capability
) -> Iterator[Version]:
    cuda = matrix.cuda[stack.cuda]
    yield cuda.oldest_driver
    yield min(each.full_driver for each in matrix.cuda.values() if each.targets(capability))
    floor = matrix.tensorflow[stack.tensorflow].driver_floor
    if floor and stack.route is Route.WHEEL:
        yield floor.driver
    for part in parts:
        if not _has_machine_code(part, capability):
            version = min(_usable_ptx(part, capability))
            knowing = [
                each.full_driver
                for each in matrix.cuda.values()
                if each.ptx and each.ptx >= version
            ]
            # Where the stack's CUDA has no PTX version on record, its own driver is taken to know its PTX.
            yield min(knowing if cuda.ptx and knowing else [*knowing, cuda.full_driver])
