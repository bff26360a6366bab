"""What a stack can install, and which part of its lock each of those editions needs."""

import re
from collections.abc import Iterable

from tfgpu.model.lockfile import Lock, Package, PinnedArchive
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import WITHOUT_CUDA, Family, Route, Stack

Files = dict[str, Package | PinnedArchive]

_NVIDIA_NAME = re.compile(r"nvidia-|cuda|cudnn|libcu(blas|fft|rand|solver|sparse)|libnv")


def editions(matrix: Matrix, stack: Stack) -> list[str]:
    """Return what the stack can install: its formulae, and perhaps libtensorflow without CUDA."""
    offered = [family.value for family in _families(matrix, stack)]
    if Family.LIBRARY in offered and _can_omit_cuda(matrix, stack):
        offered.append(WITHOUT_CUDA)
    return offered


def parts(matrix: Matrix, stack: Stack, lock: Lock, edition: str) -> dict[str, Files]:
    """Return, for each section of the lock, the files that the edition takes, by name or role."""
    pip = list(lock.pip)
    headers: list[Package] = []
    if edition != Family.PYTHON:
        headers += lock.headers
        if stack.route is Route.WHEEL:
            wheel_name = str(matrix.tensorflow[stack.tensorflow].package)
            pip = [pin for pin in pip if pin.name == wheel_name or _is_from_nvidia(pin.name)]
    sections: dict[str, Files] = {
        "conda": _by_name(lock.conda),
        "toolchain": _by_name(lock.toolchain),
        "pip": _by_name(pip),
        "runtime": _by_name(lock.runtime),
        "headers": _by_name(headers),
        "archives": {str(role): archive for role, archive in lock.archives.items()},
    }
    if edition == WITHOUT_CUDA:
        return {section: _without_nvidia(files) for section, files in sections.items()}
    return sections


def fetched(
    matrix: Matrix, stack: Stack, lock: Lock, edition: str
) -> list[Package | PinnedArchive]:
    """Return the files that the edition downloads, each once."""
    sections = parts(matrix, stack, lock, edition).values()
    by_checksum = {file.sha256: file for files in sections for file in files.values()}
    return list(by_checksum.values())


def _families(matrix: Matrix, stack: Stack) -> list[Family]:
    if stack.recipe:
        return [family for family in Family if family in matrix.recipes[stack.recipe].targets]
    if stack.c_library:
        return list(Family)
    return [Family.PYTHON]


def _can_omit_cuda(matrix: Matrix, stack: Stack) -> bool:
    if stack.recipe:
        return matrix.recipes[stack.recipe].without_cuda is not None
    return not matrix.tensorflow[stack.tensorflow].needs_cuda


def _by_name(packages: Iterable[Package]) -> Files:
    return {package.name: package for package in packages}


def _without_nvidia(files: Files) -> Files:
    return {name: file for name, file in files.items() if not _is_from_nvidia(name)}


def _is_from_nvidia(name: str) -> bool:
    return bool(_NVIDIA_NAME.match(name))
