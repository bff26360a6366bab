"""Makes a stack's lock: resolve, measure, hold back what would drop a card, raise the revision."""

import bisect
import dataclasses
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfgpu.errors import ClientError
from tfgpu.files.document import Items, Record
from tfgpu.judging import rules
from tfgpu.measuring import cache, clients, download, inspection
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import AdaptedFile, Kernels, Lock, Package, PinnedArchive, Word
from tfgpu.model.matrix import Matrix
from tfgpu.model.releases import own_kernels
from tfgpu.model.stack import Route, Stack, Supplier, System


@dataclasses.dataclass(frozen=True)
class _Measurement(Record):
    kernels: Items[Kernels]


class Locker:
    """Locks the stacks of one matrix. `tell` is given lines of progress."""

    def __init__(self, matrix: Matrix, tell: Callable[[str], None]) -> None:
        self._matrix = matrix
        self._baseline = matrix.baseline
        self._tell = tell

    def lock(self, stack: Stack, old: Lock | None, upgrade: bool) -> Lock:
        """Return the stack's lock. Without `upgrade`, what `old` chose is kept where it fits."""
        kept = None if upgrade else old
        if kept and self._matrix.is_locked_by(kept, stack):
            return kept
        with tempfile.TemporaryDirectory(prefix="tfgpu-lock-") as scratch:
            new = _Resolution(self._matrix, stack, kept, Path(scratch), self._tell).lock()
        is_tried = kept and kept.fingerprint == new.fingerprint and kept.libraries == new.libraries
        if not is_tried:
            self.require_working_libraries(stack, new)
        if old is None:
            return new

        _require_same_checksums(old, new)
        # The rehearsals' fingerprints tell which of them still hold.
        new = dataclasses.replace(new, revision=old.revision, rehearsals=old.rehearsals)
        if _installs_the_same(old, new):
            return new
        return dataclasses.replace(new, revision=old.revision + 1)

    def require_working_libraries(self, stack: Stack, lock: Lock) -> None:
        """Raise if the lock lacks a library that TensorFlow, cuBLAS or cuDNN opens."""
        if stack.libraries is Supplier.ARCHIVES:
            return
        nvidia_packages = [package for package in lock.pip if package.name.startswith("nvidia-")]
        with clients.unpacked(stack, nvidia_packages, self._baseline) as folder:
            roots = sorted(folder.glob("nvidia/*"))
            python = Path(sys.executable)
            if stack.libraries is Supplier.CONDA:
                clients.install_conda(lock.conda, folder / "conda", self._baseline)
                roots.append(folder / "conda")
                # NVRTC 10.0 finds its other half only through this Python's search path.
                python = folder / "conda/bin/python"
            inspection.link_libraries(roots, folder / "keg")
            if missing := inspection.missing_libraries(lock.libraries, folder / "keg"):
                raise ClientError(
                    f"TensorFlow {stack.compiled_release} loads {', '.join(missing)}, which no "
                    "package of the stack has. Add the package under the stack's `pip`; or, if it "
                    "is not needed, the library under `without`."
                )
            if faults := inspection.first_use_faults(folder / "keg", python):
                advice = "Add the package of the missing library under `pip`, for its CUDA release."
                raise ClientError("\n".join([*faults, advice]))


class _Resolution:
    """Chooses and measures one stack's packages. What `kept` holds is reused where it fits."""

    def __init__(
        self,
        matrix: Matrix,
        stack: Stack,
        kept: Lock | None,
        scratch: Path,
        tell: Callable[[str], None],
    ) -> None:
        self._matrix = matrix
        self._baseline = matrix.baseline
        self._stack = stack
        self._inputs = matrix.inputs(stack)
        self._kept = kept
        self._scratch = scratch
        self._tell = tell

    def lock(self) -> Lock:
        """Return the lock, at revision 0 and without rehearsals."""
        stack = self._stack
        conda = self._resolve_conda()
        pip = self._resolve_pip()
        # A source build takes the official wheel's dependencies, and not the wheel.
        official = pip.pop(self._matrix.tensorflow[stack.tensorflow].package, None)
        wheel = official if stack.route is Route.WHEEL else None
        runtime = self._resolve_runtime()
        wheel_kernels, libraries = self._measure_wheel(runtime[0] if runtime else wheel)

        served = [card for card in rules.cards(self._matrix) if self._serves(wheel_kernels, card)]
        kernels = {*wheel_kernels, *self._conda_kernels(conda)}
        for name in pip:
            if "cudnn" in name or "cublas" in name:
                pip[name] = self._newest_that_serves(served, pip[name])
                kernels.update(self._nvidia_kernels(pip[name]))

        packages = [package for package in pip.values() if package.name not in stack.without]
        if wheel:
            packages.append(wheel)
        archives = self._matrix.archives_of(stack)
        return Lock(
            revision=0,
            inputs=self._inputs,
            conda=conda,
            toolchain=self._resolve_toolchain(),
            pip=tuple(sorted(packages, key=lambda package: package.name)),
            archives={role: self._pin_archive(name) for role, name in archives.items()},
            kernels=tuple(sorted(kernels)),
            libraries=tuple(name for name in libraries if name not in stack.without),
            headers=tuple(self._newest(requirement) for requirement in self._inputs.headers),
            adapted=self._adapt(wheel, conda),
            runtime=runtime,
        )

    def _resolve_runtime(self) -> tuple[Package, ...]:
        """Return the runtime's wheel alone. Its Python never runs, so it needs no packages."""
        return tuple(self._newest(requirement) for requirement in self._inputs.runtime)

    def _resolve_conda(self) -> tuple[Package, ...]:
        if self._kept and self._kept.inputs.conda == self._inputs.conda:
            return self._kept.conda
        return clients.resolve_conda(self._inputs.conda, self._scratch / "solve", self._baseline)

    def _resolve_toolchain(self) -> tuple[Package, ...]:
        specs = self._inputs.toolchain
        if self._kept and self._kept.inputs.toolchain == specs:
            return self._kept.toolchain
        return clients.resolve_conda(specs, self._scratch / "solve", self._baseline)

    def _resolve_pip(self) -> dict[str, Package]:
        """Return the Python packages by name, at their kept versions if those still resolve."""

        def resolve(pins: list[str]) -> dict[str, Package]:
            packages = clients.resolve_pip(
                self._stack, self._inputs.pip, pins, self._scratch, self._baseline
            )
            return {package.name: package for package in packages}

        pins = self._kept_pins()
        try:
            return resolve(pins)
        except clients.UnsatisfiableError:
            if not pins:
                raise
            return resolve([])

    def _kept_pins(self) -> list[str]:
        """Return a pin for each kept package whose version the stack still allows."""
        if not self._kept:
            return []
        return [
            f"{package.name}=={package.version}"
            for package in self._kept.pip
            if all(
                package.version in Requirement(requirement).specifier
                for requirement in self._requirements_on(package)
            )
        ]

    def _requirements_on(self, package: Package) -> list[str]:
        return [
            requirement
            for requirement in self._inputs.pip
            if canonicalize_name(Requirement(requirement).name) == str(package.name)
        ]

    def _measure_wheel(self, wheel: Package | None) -> tuple[tuple[Kernels, ...], tuple[Word, ...]]:
        """Return the kernels of TensorFlow's wheel, and the CUDA libraries that it loads."""
        if wheel is None:
            return (), ()
        kept = self._kept
        was_measured = kept and wheel in (kept.runtime or kept.pip)
        if kept and was_measured and kept.inputs.without == self._inputs.without:
            return own_kernels(kept), kept.libraries
        with clients.unpacked(self._stack, [wheel], self._baseline) as folder:
            kernels = inspection.tensorflow_kernels(folder)
            if self._stack.system is not System.LINUX:
                return kernels, ()
            return kernels, inspection.loaded_libraries(folder)

    def _conda_kernels(self, conda: Sequence[Package]) -> Sequence[Kernels]:
        """Return the kernels of cuDNN and cuBLAS, where they are among the conda packages."""
        if self._stack.libraries is not Supplier.CONDA:
            return ()
        if self._kept and _cuda_packages(conda) == _cuda_packages(self._kept.conda):
            return [part for part in self._kept.kernels if part.package != "TensorFlow"]
        return inspection.nvidia_kernels(self._installed(conda))

    def _nvidia_kernels(self, package: Package) -> tuple[Kernels, ...]:
        """Return the kernels in one of NVIDIA's Python packages, which many stacks share."""

        def measure() -> _Measurement:
            self._tell(f"  reading the kernels of {package.name} {package.version}")
            with clients.unpacked(self._stack, [package], self._baseline) as folder:
                return _Measurement(inspection.nvidia_kernels(folder))

        return cache.measured_once(f"kernels/{package.sha256}", _Measurement, measure).kernels

    def _serves(self, kernels: Sequence[Kernels], card: Capability) -> bool:
        return isinstance(rules.judge(self._matrix, self._stack, kernels, card), rules.Serves)

    def _newest_that_serves(self, cards: list[Capability], newest: Package) -> Package:
        """Return the newest release of a package that has kernels for `cards`, or else `newest`."""
        newest_kernels = self._nvidia_kernels(newest)
        dropped = [card for card in cards if not self._serves(newest_kernels, card)]
        if not dropped:
            return newest

        def has_dropped_cards(package: Package) -> bool:
            kernels = self._nvidia_kernels(package)
            return all(self._serves(kernels, card) for card in dropped)

        # A dropped card does not come back, so the releases can be bisected.
        older = list(self._older_releases(newest))
        index = bisect.bisect_left(older, True, key=has_dropped_cards)
        if index == len(older):
            return newest
        self._tell(
            f"  holding {newest.name} at {older[index].version}: "
            f"{newest.version} has no kernels for {', '.join(map(str, dropped))}"
        )
        return older[index]

    def _older_releases(self, package: Package) -> Iterator[Package]:
        """Yield the earlier releases that the stack allows, newest first."""
        asked = self._requirements_on(package)
        while True:
            try:
                package = self._newest("\n".join([*asked, f"{package.name}<{package.version}"]))
            except clients.UnsatisfiableError:
                return
            yield package

    def _newest(self, requirement: str) -> Package:
        return clients.newest_pip_package(requirement, self._stack, self._baseline)

    def _adapt(self, wheel: Package | None, conda: Sequence[Package]) -> tuple[AdaptedFile, ...]:
        """Return the checksums of the libraries that an install adapts."""
        if not wheel or not self._stack.adapted:
            return ()
        self._tell(f"  adapting {wheel.name} {wheel.version}")
        prefix = self._installed(conda)
        with clients.unpacked(self._stack, [wheel], self._baseline) as folder:
            return inspection.adapt(folder, prefix)

    def _installed(self, conda: Sequence[Package]) -> Path:
        """Return the prefix that has the stack's conda packages, which the first call installs."""
        prefix = self._scratch / "conda"
        if not prefix.exists():
            clients.install_conda(conda, prefix, self._baseline)
        return prefix

    def _pin_archive(self, name: Name) -> PinnedArchive:
        archive = self._matrix.archives[name]
        file = Word(re.sub(r"^[.+-]|[^A-Za-z0-9._+-]", "_", archive.file_name) or name)
        if archive.sha256:
            return PinnedArchive(file, archive.sha256)
        self._tell(f"  measuring {file}")
        measured = download.measure(archive.url)
        return PinnedArchive(file, measured.sha256, measured.size)


def _cuda_packages(conda: Sequence[Package]) -> list[Package]:
    return [package for package in conda if package.name.startswith(("cud", "libcu"))]


def _installs_the_same(old: Lock, new: Lock) -> bool:
    """Return whether a keg of the old lock needs no upgrade."""
    comparable = dataclasses.replace(new, inputs=old.inputs)
    if not old.headers:
        # No installed keg is short of a stack's first headers.
        comparable = dataclasses.replace(comparable, headers=())
    return comparable == old


def _require_same_checksums(old: Lock, new: Lock) -> None:
    before = _checksums_by_file(old)
    for file, sha256 in _checksums_by_file(new).items():
        if file in before and before[file] != sha256:
            raise ClientError(
                f"{file} had the checksum {before[file]} and now has {sha256}. "
                "A published file should never change: find out why it did. "
                "To accept the new one, delete its line from the lock and add --upgrade."
            )


def _checksums_by_file(lock: Lock) -> dict[str, str]:
    pins: list[Package | PinnedArchive] = [*lock.conda, *lock.toolchain, *lock.pip, *lock.headers]
    pins += lock.runtime
    pins += lock.archives.values()
    return {pin.file: pin.sha256 for pin in pins}
