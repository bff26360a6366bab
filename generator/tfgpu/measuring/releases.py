"""Finds every release of a stack's series on the index, and measures one wheel of each."""

import contextlib
import dataclasses
import importlib.metadata
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from tfgpu.errors import ClientError
from tfgpu.files import document, tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.measuring import clients, inspection
from tfgpu.model import releases
from tfgpu.model.lockfile import Kernels, Lock, Package, Word, as_json
from tfgpu.model.matrix import Matrix
from tfgpu.model.releases import OLDEST_PYTHON, Day, Number, Patch
from tfgpu.model.stack import Stack
from tfgpu.model.version import Version


@dataclass(frozen=True)
class _Measurement:
    kernels: tuple[Kernels, ...]
    libraries: tuple[Word, ...]
    requires: tuple[str, ...]


class Series:
    """The releases that one stack's CUDA is to serve. `tell` is given a line of progress now and then."""

    def __init__(
        self, matrix: Matrix, stack: Stack, lock: Lock, tell: Callable[[str], None]
    ) -> None:
        self._stack, self._lock, self._baseline, self._tell = stack, lock, matrix.baseline, tell
        self._package = matrix.tensorflow[stack.tensorflow].package

    def patches(self, known: Mapping[Number, Patch]) -> Iterator[tuple[Number, Patch]]:
        """The index is asked about each release again. Only a release that is not `known` is downloaded."""
        listed = set(self._listed())
        # A resolver shows a yanked release only to someone who names it.
        count = (
            max(each.base.parts[2] for each in [*listed, Number(self._stack.tensorflow.text)]) + 2
        )
        named = {Number(f"{self._stack.tensorflow.series}.{patch}") for patch in range(count)}
        for number in sorted(listed | named, key=lambda each: each.order):
            if dates := self._wheels(number):
                day, pythons, patch = (
                    Day(max(dates.values())),
                    tuple(sorted(dates)),
                    known.get(number),
                )
                if not (patch and releases.is_measured(patch, self._lock)):
                    patch = self._measure(number, day, pythons)
                yield (
                    number,
                    dataclasses.replace(
                        patch, date=day, yanked=number not in listed, pythons=pythons
                    ),
                )

    def _listed(self) -> Iterator[Number]:
        requirement = f"{self._package}=={self._stack.tensorflow.series}.*"
        with contextlib.suppress(clients.UnsatisfiableError):
            while True:
                wheels = clients.published_wheels(requirement, self._stack.python)
                version = parse_wheel_filename(next(iter(wheels)))[1]
                requirement += f",!={version}"
                if re.fullmatch(Number.pattern, str(version)):
                    yield Number(version)

    def _wheels(self, number: Number) -> dict[Version, date]:
        """The date of each Python's wheel for x86_64 Linux. uv answers only for a Python that the release allows."""
        major, oldest = OLDEST_PYTHON.parts
        for minor in range(oldest, self._stack.python.parts[1] + 1):
            with contextlib.suppress(clients.UnsatisfiableError):
                wheels = clients.published_wheels(
                    f"{self._package}=={number}", Version.parse(f"{major}.{minor}")
                )
                return dict(_by_python(wheels))
        return {}

    def _measure(self, number: Number, day: Day, pythons: tuple[Version, ...]) -> Patch:
        stack = self._stack
        stack = stack if stack.python in pythons else dataclasses.replace(stack, python=pythons[-1])
        wheel = clients.newest_pip_package(f"{self._package}=={number}", stack, self._baseline)
        found = self._read(stack, wheel)
        libraries = tuple(name for name in found.libraries if name not in stack.without)
        patch = Patch(
            date=day,
            pythons=pythons,
            size=wheel.size,
            digest=releases.digest(found.kernels, libraries),
            requires=tuple(sorted(set(_on_linux(found.requires, pythons)))),
        )
        if releases.is_measured(patch, self._lock):
            return patch
        return dataclasses.replace(patch, kernels=found.kernels, libraries=libraries)

    def _read(self, stack: Stack, wheel: Package) -> _Measurement:
        """The wheel is deleted afterwards, and what was measured is kept, by checksum."""
        path = clients.cache_folder() / "releases" / f"{wheel.sha256}.json"
        if path.exists() and (kept := document.read(path, _Measurement, Problems())):
            return kept
        self._tell(f"  reading {wheel.file}")
        with clients.unpacked(stack, [wheel], self._baseline, cache=False) as folder:
            (distribution,) = importlib.metadata.distributions(path=[str(folder)])
            requires = tuple(distribution.requires or ())
            found = _Measurement(
                inspection.tensorflow_kernels(folder), inspection.loaded_libraries(folder), requires
            )
        tap.apply(path.parent, tap.Changes({path.name: as_json(found).encode()}, ()))
        return found


def _by_python(wheels: Mapping[str, date | None]) -> Iterator[tuple[Version, date]]:
    for name, day in wheels.items():
        if match := re.search(r"-cp(\d)(\d+)-cp\d+m?-manylinux\w+_x86_64", name):
            if day is None:
                raise ClientError(
                    f"The index gives no upload date for {name}. Use a mirror that does."
                )
            yield Version.parse(".".join(match.groups())), day


def _on_linux(requires: Iterable[str], pythons: tuple[Version, ...]) -> Iterator[str]:
    """Those that limit a version on x86_64 Linux, without extras. A marker stays where it tells Pythons apart."""
    linux = {
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": "x86_64",
        "extra": "",
    }
    machines = [
        {**linux, "python_version": str(each), "python_full_version": f"{each}.0"}
        for each in pythons
    ]
    for each in map(Requirement, requires):
        holds = [not each.marker or each.marker.evaluate(machine) for machine in machines]
        if each.specifier and any(holds):
            yield f"{canonicalize_name(each.name)}{each.specifier}" + (
                "" if all(holds) else f"; {each.marker}"
            )
