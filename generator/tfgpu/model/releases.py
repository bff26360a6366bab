"""matrix/releases.json: every release of each series, as `tfgpu releases` measured it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import packaging.version

from tfgpu.files import document, tap
from tfgpu.files.document import Count, Entries, Items, Record, Text
from tfgpu.files.yaml_tree import NOWHERE, Location, Problems
from tfgpu.model.facts import Name, Sha256
from tfgpu.model.lockfile import Kernels, Lock, Word, as_json
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Route, Stack, Supplier, System
from tfgpu.model.version import Version

FILE = "releases.json"
# Format 1 had no checksums.
FORMAT = 2
# What runs beside TensorFlow, in lib/python, needs this Python or a later one.
OLDEST_PYTHON = Version.parse("3.6")


class Number(Text):
    pattern = r"[0-9]{1,6}(\.[0-9]{1,6}){2}(\.post[0-9]{1,6})?"
    form = "a release; write it as in 2.8.0 or 2.15.0.post1"

    @property
    def order(self) -> packaging.version.Version:
        return packaging.version.Version(self)

    @property
    def is_final(self) -> bool:
        return not self.order.is_postrelease

    @property
    def base(self) -> Version:
        """The release without its suffix: 2.15.0 for 2.15.0.post1."""
        return Version.parse(self.order.base_version)


class Day(Text):
    pattern = r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
    form = "a date; write it as in 2022-02-02"


@dataclass(frozen=True, kw_only=True)
class Patch(Record):
    """One release.

    `digest` stands for its kernels and CUDA libraries, which are listed only where they differ
    from its stack's. `sha256` has the checksums of each Python's wheels, as the index states them.
    """

    date: Day
    yanked: bool = False
    pythons: Items[Version]
    size: Count
    digest: Word
    kernels: Items[Kernels] = ()
    libraries: Items[Word] = ()
    requires: Items[str] = ()
    sha256: Entries[Version, Items[Sha256]] = field(default_factory=dict)
    where: Location = field(default=NOWHERE, compare=False)


@dataclass(frozen=True)
class Patches(Record):
    releases: Entries[Number, Patch] = field(default_factory=dict)


def load(folder: Path, problems: Problems) -> Mapping[Number, Patch]:
    """Return the recorded releases, oldest first.

    A matrix without the file serves only the releases that its stacks lock.
    """
    patches = document.read_if_present(folder / FILE, Patches, problems, newest_format=FORMAT)
    if patches is None:
        return {}
    return _oldest_first(patches.releases)


def save(folder: Path, releases: Mapping[Number, Patch]) -> None:
    tap.write_file(folder / FILE, as_json(Patches(_oldest_first(releases)), FORMAT))


def _oldest_first(releases: Mapping[Number, Patch]) -> dict[Number, Patch]:
    numbers = sorted(releases, key=lambda number: number.order)
    return {number: releases[number] for number in numbers}


def serving_stacks(matrix: Matrix) -> dict[str, Name]:
    """Return, for each series, the first of its newest stacks that can serve its patches."""
    newest_first = sorted(
        matrix.stacks, key=lambda name: matrix.stacks[name].tensorflow, reverse=True
    )
    by_series: dict[str, Name] = {}
    for name in newest_first:
        stack = matrix.stacks[name]
        if serves_patches(stack):
            by_series.setdefault(stack.tensorflow.series, name)
    return by_series


def serves_patches(stack: Stack) -> bool:
    """Return whether the stack is a Linux wheel whose CUDA comes in packages.

    Only a keg gets CUDA from NVIDIA's archives, and a keg holds the locked release. A runtime is
    joined to the locked release alone.
    """
    return (
        stack.route is Route.WHEEL
        and stack.system is System.LINUX
        and stack.libraries is not Supplier.ARCHIVES
        and not stack.runtime
    )


def own_kernels(lock: Lock) -> tuple[Kernels, ...]:
    """Return the kernels of TensorFlow itself, without those of cuDNN and cuBLAS."""
    return tuple(part for part in lock.kernels if part.package == "TensorFlow")


def digest(kernels: Iterable[Kernels], libraries: Iterable[str]) -> Word:
    """Return a short hash of the kernels' targets and the libraries' names."""
    targets = sorted(_targets(part) for part in kernels)
    names = sorted(str(name) for name in libraries)
    return Word(hashlib.sha256(repr((targets, names)).encode()).hexdigest()[:8])


def _targets(part: Kernels) -> list[str]:
    return [
        *(str(capability) for capability in part.sm),
        *(f"{capability}a" for capability in part.exact_sm),
        *(f"{ptx.capability}/{ptx.version}/{ptx.exact}" for ptx in part.ptx),
    ]


def is_measured(patch: Patch, lock: Lock) -> bool:
    """Return whether the patch's kernels are known.

    They no longer are once its stack has moved to a release with other kernels than they shared.
    """
    return bool(patch.kernels) or patch.digest == digest(own_kernels(lock), lock.libraries)
