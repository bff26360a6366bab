"""Finds every release of a stack's series on the index, and measures one wheel of each."""

import dataclasses
import importlib.metadata
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from tfgpu.errors import ClientError
from tfgpu.files.document import Items, Record
from tfgpu.measuring import cache, clients, inspection
from tfgpu.model import releases
from tfgpu.model.facts import Sha256
from tfgpu.model.lockfile import Kernels, Lock, Package, Word
from tfgpu.model.matrix import Matrix
from tfgpu.model.releases import OLDEST_PYTHON, Day, Number, Patch
from tfgpu.model.stack import Stack
from tfgpu.model.version import Version

_LINUX_WHEEL = re.compile(r"-cp(?P<major>\d)(?P<minor>\d+)-cp\d+m?-manylinux\w+_x86_64")
_LINUX_MARKERS = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "extra": "",
}


@dataclass(frozen=True)
class _Listing:
    """What the index states about a release's wheels for x86_64 Linux."""

    last_upload: Day
    sha256: Mapping[Version, tuple[Sha256, ...]]

    @property
    def pythons(self) -> tuple[Version, ...]:
        return tuple(self.sha256)


@dataclass(frozen=True)
class _Measurement(Record):
    """What was read from one wheel."""

    kernels: Items[Kernels]
    libraries: Items[Word]
    requires: Items[str]


class Series:
    """The releases that one stack's CUDA is to serve. `tell` is given lines of progress."""

    def __init__(
        self, matrix: Matrix, stack: Stack, lock: Lock, tell: Callable[[str], None]
    ) -> None:
        self._stack = stack
        self._lock = lock
        self._baseline = matrix.baseline
        self._package = matrix.tensorflow[stack.tensorflow].package
        self._tell = tell

    def patches(self, known: Mapping[Number, Patch]) -> Iterator[tuple[Number, Patch]]:
        """Yield every release of the series, oldest first.

        The index is asked about all of them. Only one that is not `known` is downloaded.
        """
        listed = set(self._listed_releases())
        candidates = listed | self._possibly_yanked_releases(listed)
        for number in sorted(candidates, key=lambda candidate: candidate.order):
            listing = self._listing(number)
            if listing is None:
                continue
            patch = known.get(number)
            if patch:
                _refuse_replaced_wheels(number, patch, listing)
            if not patch or not releases.is_measured(patch, self._lock):
                patch = self._measure(number, listing)
            patch = dataclasses.replace(
                patch,
                date=listing.last_upload,
                yanked=number not in listed,
                pythons=listing.pythons,
                sha256=listing.sha256,
            )
            yield number, patch

    def _listed_releases(self) -> Iterator[Number]:
        """Yield the releases that are not yanked, by ruling out the newest until none is left."""
        requirement = f"{self._package}=={self._stack.tensorflow.series}.*"
        while wheels := clients.published_wheels(requirement, self._stack.python):
            _, version, _, _ = parse_wheel_filename(wheels[0].file)
            requirement += f",!={version}"
            if re.fullmatch(Number.pattern, str(version)):
                yield Number(version)

    def _possibly_yanked_releases(self, listed: set[Number]) -> set[Number]:
        """Return every patch number up to one past the last that is known.

        A resolver shows a yanked release only to someone who names it.
        """
        locked = self._stack.tensorflow
        last_patch = max(number.base.parts[2] for number in {*listed, Number(locked.text)})
        return {Number(f"{locked.series}.{patch}") for patch in range(last_patch + 2)}

    def _listing(self, number: Number) -> _Listing | None:
        """Return what the index states about a release, or None if it has no wheel for us."""
        major, oldest_minor = OLDEST_PYTHON.parts
        # uv answers only for a Python that the release allows, so the oldest has to be found.
        for minor in range(oldest_minor, self._stack.python.parts[1] + 1):
            python = Version.parse(f"{major}.{minor}")
            if wheels := clients.published_wheels(f"{self._package}=={number}", python):
                return _linux_listing(wheels)
        return None

    def _measure(self, number: Number, listing: _Listing) -> Patch:
        """Return a release's record, from its wheel for the stack's Python or else its newest."""
        stack = self._stack
        if stack.python not in listing.pythons:
            stack = dataclasses.replace(stack, python=listing.pythons[-1])
        wheel = clients.newest_pip_package(f"{self._package}=={number}", stack, self._baseline)
        measured = self._read_wheel(stack, wheel)
        libraries = tuple(name for name in measured.libraries if name not in stack.without)
        requires = set(_version_limits_on_linux(measured.requires, listing.pythons))
        patch = Patch(
            date=listing.last_upload,
            pythons=listing.pythons,
            size=wheel.size,
            digest=releases.digest(measured.kernels, libraries),
            requires=tuple(sorted(requires)),
        )
        if releases.is_measured(patch, self._lock):
            return patch
        return dataclasses.replace(patch, kernels=measured.kernels, libraries=libraries)

    def _read_wheel(self, stack: Stack, wheel: Package) -> _Measurement:
        """Measure a wheel. The wheel is deleted afterwards, and the result is kept by checksum."""

        def measure() -> _Measurement:
            self._tell(f"  reading {wheel.file}")
            with clients.unpacked(stack, [wheel], self._baseline, cache=False) as folder:
                (distribution,) = importlib.metadata.distributions(path=[str(folder)])
                return _Measurement(
                    kernels=inspection.tensorflow_kernels(folder),
                    libraries=inspection.loaded_libraries(folder),
                    requires=tuple(distribution.requires or ()),
                )

        return cache.measured_once(f"releases/{wheel.sha256}", _Measurement, measure)


def _linux_listing(wheels: Iterable[clients.PublishedWheel]) -> _Listing | None:
    """Return the facts of those wheels that are for x86_64 Linux, or None if none is."""
    uploads = []
    checksums: dict[Version, list[Sha256]] = {}
    for wheel in wheels:
        match = _LINUX_WHEEL.search(wheel.file)
        if not match:
            continue
        if wheel.uploaded is None:
            raise ClientError(
                f"The index gives no upload date for {wheel.file}. Use a mirror that does."
            )
        if wheel.sha256 is None:
            raise ClientError(
                f"The index gives no SHA-256 for {wheel.file}. Use a mirror that does."
            )
        python = Version.parse(f"{match['major']}.{match['minor']}")
        checksums.setdefault(python, []).append(wheel.sha256)
        uploads.append(wheel.uploaded)
    if not uploads:
        return None
    by_python = {python: tuple(sorted(checksums[python])) for python in sorted(checksums)}
    return _Listing(Day(max(uploads)), by_python)


def _refuse_replaced_wheels(number: Number, recorded: Patch, listing: _Listing) -> None:
    """Raise if a recorded wheel has given way to another. A published file never changes."""
    for python, checksums in recorded.sha256.items():
        if python in listing.sha256 and not set(checksums) <= set(listing.sha256[python]):
            raise ClientError(
                f"The index states another SHA-256 for TensorFlow {number} on Python {python} "
                f"than {releases.FILE} does. Use another mirror, or, if you trust the new wheel, "
                "delete that release's line."
            )


def _version_limits_on_linux(
    requires: Iterable[str], pythons: tuple[Version, ...]
) -> Iterator[str]:
    """Yield the requirements that limit a version on x86_64 Linux, without extras.

    A marker is kept only where it tells the Pythons apart.
    """
    environments = [
        {**_LINUX_MARKERS, "python_version": str(python), "python_full_version": f"{python}.0"}
        for python in pythons
    ]
    for requirement in map(Requirement, requires):
        if not requirement.specifier:
            continue
        marker = requirement.marker
        applies = [not marker or marker.evaluate(environment) for environment in environments]
        limit = f"{canonicalize_name(requirement.name)}{requirement.specifier}"
        if all(applies):
            yield limit
        elif any(applies):
            yield f"{limit}; {marker}"
