"""Checks that PyTorch, JAX and other users of CUDA get the CUDA that they ask for."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from packaging.requirements import Requirement

from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import contents, dependencies, importing, names
from tfgpu_stack.packages import Package

# The packages that are imported as a last check. Each has a module of the same name.
_FRAMEWORKS = ("torch", "jax")
_ADVICE = (
    "One environment cannot hold both. Ask for that package's build for the CPU, or give it an "
    "environment of its own and name a file without it with --requirements."
)


def require_own_cuda(
    folder: Path, python: str, roots: Iterable[Requirement], stack_cuda: Collection[str], title: str
) -> None:
    """Raises, naming the conflict, if a package's CUDA cannot lie beside TensorFlow's.

    `roots` are the project's requirements, and `stack_cuda` names TensorFlow's NVIDIA packages.
    """
    installed = contents.installed(folder)
    conflicts = []
    needs_cuda = False
    for package, requirement in dependencies.walk(roots, installed, python):
        name = dependencies.name_of(requirement)
        if package.name in (*names.TENSORFLOWS, *stack_cuda) or not names.is_cuda(name):
            continue
        needs_cuda = True
        if conflict := _conflict(requirement, installed, stack_cuda):
            needs = f"{package.name} {package.version} needs {name}{requirement.specifier}"
            conflicts.append(f"  {needs}, {conflict}.")
    heading = f"A package's CUDA conflicts with that of {title}:"
    if conflicts:
        raise TfgpuError("\n".join([heading, *sorted(set(conflicts)), _ADVICE]))

    for framework in _FRAMEWORKS:
        if needs_cuda and framework in installed:
            failure = importing.failure(folder, framework)
            if failure:
                cause = f"  {framework} {installed[framework].version} does not import:"
                raise TfgpuError("\n".join([heading, cause, importing.ending(failure), _ADVICE]))


def _conflict(
    requirement: Requirement, installed: Mapping[str, Package], stack_cuda: Collection[str]
) -> str | None:
    """Returns what is wrong with one requirement on CUDA, as the end of a sentence."""
    name = dependencies.name_of(requirement)
    package = installed.get(name)
    if not package:
        return "which is left out beside TensorFlow"
    if not dependencies.allow([requirement], name, package.version):
        return f"and TensorFlow needs {package.version}"
    if name in stack_cuda:
        return None
    for other in stack_cuda:
        if other in installed and (shared := _libraries(package) & _libraries(installed[other])):
            return f"which would overwrite {os.path.basename(min(shared))} of TensorFlow's {other}"
    return None


def _libraries(package: Package) -> set[str]:
    return {path for path in package.files() if ".so" in os.path.basename(path)}
