"""What a stack can install, and which part of its lock each of those needs."""

import re

from tfgpu.model.lockfile import Lock, Package, PinnedArchive
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import WITHOUT_CUDA, Family, Route, Stack

Parts = dict[str, dict[str, Package | PinnedArchive]]


def families(matrix: Matrix, stack: Stack) -> list[Family]:
    if stack.recipe:
        return [family for family in Family if family in matrix.recipes[stack.recipe].targets]
    return list(Family) if stack.c_library else [Family.PYTHON]


def editions(matrix: Matrix, stack: Stack) -> list[str]:
    """What the stack can install: its formulae, and perhaps libtensorflow for the CPU alone."""
    offered = [family.value for family in families(matrix, stack)]
    if stack.recipe:
        can_omit_cuda = matrix.recipes[stack.recipe].without_cuda is not None
    else:
        can_omit_cuda = not matrix.tensorflow[stack.tensorflow].needs_cuda
    return [*offered, WITHOUT_CUDA] if Family.LIBRARY in offered and can_omit_cuda else offered


def parts(matrix: Matrix, stack: Stack, lock: Lock, edition: str) -> Parts:
    """For each section of the lock, the files that the edition downloads, by name or role."""
    pip = list(lock.pip)
    if edition != Family.PYTHON and stack.route is Route.WHEEL:
        wheel = str(matrix.tensorflow[stack.tensorflow].package)
        pip = [package for package in pip if package.name == wheel or _is_nvidias(package.name)]
    sections: Parts = {
        "conda": {package.name: package for package in lock.conda},
        "toolchain": {package.name: package for package in lock.toolchain},
        "pip": {package.name: package for package in pip},
        "headers": {package.name: package for package in lock.headers if edition != Family.PYTHON},
        "archives": {str(role): archive for role, archive in lock.archives.items()},
    }
    return {
        section: {
            name: file
            for name, file in files.items()
            if edition != WITHOUT_CUDA or not _is_nvidias(name)
        }
        for section, files in sections.items()
    }


def fetched(
    matrix: Matrix, stack: Stack, lock: Lock, edition: str
) -> list[Package | PinnedArchive]:
    """Each file once."""
    sections = parts(matrix, stack, lock, edition).values()
    return list({file.sha256: file for files in sections for file in files.values()}.values())


def _is_nvidias(name: str) -> bool:
    return bool(re.match(r"nvidia-|cuda|cudnn|libcu(blas|fft|rand|solver|sparse)|libnv", name))
