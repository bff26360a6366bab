"""Every compatibility rule, as pure functions. A rule that says no gives its reason as a sentence."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Kernels, Lock, Package, PinnedArchive
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import WITHOUT_CUDA, Evidence, Family, Level, Route, Stack, System
from tfgpu.model.version import Version


@dataclass(frozen=True)
class Serves:
    """From this driver on. With a `warning`, only for a user who names the release."""

    driver: Version | None
    warning: str | None = None


@dataclass(frozen=True)
class Declines:
    reasons: tuple[str, ...]


Verdict = Serves | Declines


def cards(matrix: Matrix) -> list[Capability]:
    """The capabilities that a stack could serve at all."""
    return sorted(capability for capability, card in matrix.capabilities.items() if not card.instead)


def last_driver(matrix: Matrix, capability: Capability) -> int | None:
    architecture = matrix.capabilities[capability].architecture
    return next((branch for branch, facts in matrix.drivers.items() if architecture in facts.last_for), None)


def in_order_of_preference(matrix: Matrix) -> list[Name]:
    """Wheels before source builds, newer releases before older, and then as the matrix lists them."""
    newest_first = sorted(matrix.stacks, key=lambda name: matrix.stacks[name].tensorflow, reverse=True)
    return sorted(newest_first, key=lambda name: matrix.stacks[name].route is Route.SOURCE)


def families(matrix: Matrix, stack: Stack) -> list[Family]:
    if stack.recipe:
        return [family for family in Family if family in matrix.recipes[stack.recipe].targets]
    return list(Family) if stack.c_library else [Family.PYTHON]


def editions(matrix: Matrix, stack: Stack) -> list[str]:
    """What the stack can install: its formulae, and perhaps libtensorflow for the CPU alone."""
    offered = [family.value for family in families(matrix, stack)]
    can_omit_cuda = not stack.recipe or matrix.recipes[stack.recipe].without_cuda is not None
    return [*offered, WITHOUT_CUDA] if Family.LIBRARY in offered and can_omit_cuda else offered


def fetched(matrix: Matrix, stack: Stack, lock: Lock, edition: str) -> list[Package | PinnedArchive]:
    """The part of the lock that an edition downloads. lib/tfgpu/install/library_keg.rb takes the same part."""
    pip = list(lock.pip)
    if edition != Family.PYTHON and stack.route is Route.WHEEL:
        wheel = str(matrix.tensorflow[stack.tensorflow].package)
        pip = [package for package in pip if package.name == wheel or _is_nvidias(package.name)]
    named: list[tuple[str, Package | PinnedArchive]] = [(p.name, p) for p in (*lock.conda, *lock.toolchain, *pip)]
    named += lock.archives.items()
    kept = [file for name, file in named if edition != WITHOUT_CUDA or not _is_nvidias(name)]
    return list({file.sha256: file for file in kept}.values())


def needs_avx(matrix: Matrix, stack: Stack) -> bool:
    return stack.route is Route.WHEEL and matrix.tensorflow[stack.tensorflow].avx


def evidence(stack: Stack, lock: Lock) -> Evidence:
    """What the matrix records; failing that, what the lock itself shows."""
    measured = stack.route is Route.WHEEL and lock.kernels
    return stack.evidence or Evidence(level=Level.INSPECTED if measured else Level.DOCUMENTED)


def judge(matrix: Matrix, stack: Stack, kernels: Iterable[Kernels], capability: Capability) -> Verdict:
    """Whether the stack runs on such a card, and from which driver."""
    parts = list(kernels)
    if reasons := [*_out_of_range(matrix, stack, capability)] or [*_without_kernels(parts, capability)]:
        return Declines(tuple(dict.fromkeys(reasons)))
    if stack.system is System.MACOS:
        return Serves(None)
    driver, last = max(_driver_floors(matrix, stack, parts, capability)), last_driver(matrix, capability)
    if last and driver.major > last:
        return Declines((f"it would need driver {driver}, and the last driver for {capability} is {last}",))
    failure = matrix.tensorflow[stack.tensorflow].reported_failure
    if stack.route is Route.WHEEL and failure and failure.oldest and capability >= failure.oldest:
        return Serves(driver, failure.what)
    return Serves(driver)


def has_kernels(part: Kernels, capability: Capability) -> bool:
    return _has_machine_code(part, capability) or bool(_usable_ptx(part, capability))


def _is_nvidias(name: str) -> bool:
    return bool(re.match(r"nvidia-|cuda|cudnn|libcu(blas|fft|rand|solver|sparse)|libnv", name))


def _out_of_range(matrix: Matrix, stack: Stack, capability: Capability) -> Iterator[str]:
    if not matrix.cuda[stack.cuda].targets(capability):
        fitting = [version for version, cuda in matrix.cuda.items() if cuda.targets(capability)]
        if not fitting:
            yield f"no CUDA release supports {capability}"
        elif max(fitting) < stack.cuda:
            yield f"{capability} needs CUDA {max(fitting)} or older"
        else:
            yield f"{capability} needs CUDA {min(fitting)} or newer"
    if capability < (oldest := matrix.cudnn[stack.cudnn.major].oldest):
        yield f"cuDNN {stack.cudnn.major} needs {oldest} or newer"


def _without_kernels(parts: list[Kernels], capability: Capability) -> Iterator[str]:
    for part in parts:
        if not has_kernels(part, capability):
            yield f"the {part.package} binary has no kernels for {capability}"


def _has_machine_code(part: Kernels, capability: Capability) -> bool:
    return capability in part.exact_sm or any(capability.runs_machine_code_for(target) for target in part.sm)


def _usable_ptx(part: Kernels, capability: Capability) -> list[Version]:
    return [
        ptx.version
        for ptx in part.ptx
        if ptx.capability == capability or (ptx.capability < capability and not ptx.exact)
    ]


def _driver_floors(matrix: Matrix, stack: Stack, parts: list[Kernels], capability: Capability) -> Iterator[Version]:
    cuda = matrix.cuda[stack.cuda]
    yield cuda.oldest_driver
    yield min(each.full_driver for each in matrix.cuda.values() if each.targets(capability))
    floor = matrix.tensorflow[stack.tensorflow].driver_floor
    if floor and stack.route is Route.WHEEL:
        yield floor.driver
    for part in parts:
        if not _has_machine_code(part, capability):
            version = min(_usable_ptx(part, capability))
            knowing = [each.full_driver for each in matrix.cuda.values() if each.ptx and each.ptx >= version]
            # Where the stack's CUDA has no PTX version on record, its own driver is taken to know its PTX.
            yield min(knowing if cuda.ptx and knowing else [*knowing, cuda.full_driver])
