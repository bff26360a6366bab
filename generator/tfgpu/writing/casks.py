"""The casks of the Mac's CUDA toolkits, and the table of facts that an install on a Mac checks."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.templating import fill
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model.macos import FILE, Clang, Platform
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import System
from tfgpu.model.version import Version


def files(folder: Path, matrix: Matrix, problems: Problems) -> dict[str, str]:
    """The generated files, by their path in the tap. A matrix without macOS stacks needs none."""
    stacks = [stack for stack in matrix.stacks.values() if stack.system is System.MACOS]
    platform = (
        document.read(folder / FILE, Platform, problems)
        if stacks or (folder / FILE).exists()
        else None
    )
    if platform is None:
        return {}
    faults = list(_faults(platform))
    faults += [
        (stack.where, f"CUDA {stack.cuda} has no macOS toolkit; add it under `toolkits` in {FILE}")
        for stack in stacks
        if stack.cuda not in platform.toolkits
    ]
    for where, cause in faults:
        problems.add(where, cause)
    if faults:
        return {}
    casks = {
        f"Casks/{_token(cuda)}.rb": fill(
            "cask.rb.j2",
            token=_token(cuda),
            cuda=cuda,
            toolkit=toolkit,
            platform=platform,
            others=[
                f"{matrix.tap}/{_token(other)}" for other in platform.toolkits if other != cuda
            ],
            systems=_span(toolkit.macos),
        )
        for cuda, toolkit in platform.toolkits.items()
    }
    return {**casks, "lib/data/macos.json": output.json_file(_table(platform))}


def _token(cuda: Version) -> str:
    return f"nvidia-cuda@{cuda}"


def _span(releases: tuple[Version, ...]) -> str:
    return " to ".join(dict.fromkeys(map(str, (min(releases), max(releases)))))


def _faults(platform: Platform) -> Iterator[tuple[Location, str]]:
    for toolkit in platform.toolkits.values():
        if not toolkit.macos:
            yield toolkit.where, "macos is empty; list the releases that the toolkit installs on"
        for unknown in sorted(set(toolkit.macos) - set(platform.releases)):
            yield (
                toolkit.where,
                f"macOS {unknown} is not under `releases`; add it there, or remove it here",
            )


def _table(platform: Platform) -> dict[str, object]:
    return {
        "releases": [str(release) for release in sorted(platform.releases)],
        "driver": {
            "library": platform.driver.library,
            "kernel_extension": platform.driver.kernel_extension,
        },
        "toolkits": {
            str(cuda): {
                "cask": _token(cuda),
                "folder": toolkit.folder,
                "macos": [str(release) for release in sorted(toolkit.macos)],
                "clang": {
                    key.name: str(getattr(toolkit.clang, key.name))
                    for key in dataclasses.fields(Clang)
                },
            }
            for cuda, toolkit in platform.toolkits.items()
        },
    }
