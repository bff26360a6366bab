"""The casks of the Mac's CUDA toolkits, and the facts that an install on a Mac checks."""

from collections.abc import Iterator
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.templating import fill
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model.macos import FILE, Platform, Toolkit
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Stack, System
from tfgpu.model.version import Version


def files(folder: Path, matrix: Matrix, problems: Problems) -> dict[str, str]:
    """Return the generated files, by their path in the tap."""
    stacks = [stack for stack in matrix.stacks.values() if stack.system is System.MACOS]
    if not stacks and not (folder / FILE).exists():
        return {}
    platform = document.read(folder / FILE, Platform, problems)
    if platform is None:
        return {}
    if faults := list(_faults(platform, stacks)):
        for where, cause in faults:
            problems.add(where, cause)
        return {}
    casks = {
        f"Casks/{_token(cuda)}.rb": _cask(matrix, platform, cuda) for cuda in platform.toolkits
    }
    return {**casks, "lib/data/macos.json": output.json_file(_table(platform))}


def _cask(matrix: Matrix, platform: Platform, cuda: Version) -> str:
    toolkit = platform.toolkits[cuda]
    return fill(
        "cask.rb.j2",
        token=_token(cuda),
        cuda=cuda,
        toolkit=toolkit,
        platform=platform,
        others=[f"{matrix.tap}/{_token(other)}" for other in platform.toolkits if other != cuda],
        systems=_release_range(toolkit.macos),
    )


def _token(cuda: Version) -> str:
    """Return the name of a toolkit's cask."""
    return f"nvidia-cuda@{cuda}"


def _release_range(releases: tuple[Version, ...]) -> str:
    if min(releases) == max(releases):
        return str(releases[0])
    return f"{min(releases)} to {max(releases)}"


def _faults(platform: Platform, stacks: list[Stack]) -> Iterator[tuple[Location, str]]:
    for toolkit in platform.toolkits.values():
        if not toolkit.macos:
            yield toolkit.where, "macos is empty; list the releases that the toolkit installs on"
        for unknown in sorted(set(toolkit.macos) - set(platform.releases)):
            cause = f"macOS {unknown} is not under `releases`; add it there, or remove it here"
            yield toolkit.where, cause
    for stack in stacks:
        if stack.cuda not in platform.toolkits:
            cause = f"CUDA {stack.cuda} has no macOS toolkit; add it under `toolkits` in {FILE}"
            yield stack.where, cause


def _table(platform: Platform) -> dict[str, object]:
    return {
        "releases": [str(release) for release in sorted(platform.releases)],
        "driver": {
            "library": platform.driver.library,
            "kernel_extension": platform.driver.kernel_extension,
        },
        "toolkits": {
            str(cuda): _toolkit_entry(cuda, toolkit) for cuda, toolkit in platform.toolkits.items()
        },
    }


def _toolkit_entry(cuda: Version, toolkit: Toolkit) -> dict[str, object]:
    return {
        "cask": _token(cuda),
        "folder": toolkit.folder,
        "macos": [str(release) for release in sorted(toolkit.macos)],
        "clang": {key: str(value) for key, value in vars(toolkit.clang).items()},
    }
