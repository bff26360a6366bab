"""Makes a stack's lock: resolve, measure, hold back what would drop a card, and raise the revision."""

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
from tfgpu.files import document, tap
from tfgpu.files.yaml_tree import Problems
from tfgpu.judging import rules
from tfgpu.measuring import clients, download, inspection
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name, Sha256
from tfgpu.model.lockfile import (
    AdaptedFile,
    Inputs,
    Kernels,
    Lock,
    Package,
    PinnedArchive,
    Word,
    as_json,
)
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import Route, Stack, Supplier, System


@dataclasses.dataclass(frozen=True)
class _Measurement:
    kernels: tuple[Kernels, ...]


class Locker:
    """`tell` is given a line of progress now and then."""

    def __init__(self, matrix: Matrix, tell: Callable[[str], None]) -> None:
        self._matrix, self._baseline, self._tell = matrix, matrix.baseline, tell

    def lock(self, stack: Stack, old: Lock | None, upgrade: bool) -> Lock:
        """Without `upgrade`, whatever the old lock chose is kept where it still fits."""
        inputs, kept = self._matrix.inputs(stack), None if upgrade else old
        if kept and self._matrix.is_locked_by(kept, stack):
            return kept
        with tempfile.TemporaryDirectory(prefix="tfgpu-lock-") as scratch:
            new = self._resolve(stack, inputs, kept, Path(scratch))
        if not kept or (new.fingerprint, new.libraries) != (kept.fingerprint, kept.libraries):
            self.require_working_libraries(stack, new)
        if old is None:
            return new
        _require_same_checksums(old, new)
        new = dataclasses.replace(
            new, rehearsals=old.rehearsals
        )  # their fingerprints tell which still hold
        headers = (
            new.headers if old.headers else ()
        )  # no installed keg is short of a stack's first ones
        installs_the_same = (
            dataclasses.replace(new, revision=old.revision, inputs=old.inputs, headers=headers)
            == old
        )
        return dataclasses.replace(new, revision=old.revision + (not installs_the_same))

    def require_working_libraries(self, stack: Stack, lock: Lock) -> None:
        """The lock has each library that TensorFlow loads, and all that cuBLAS and cuDNN open at first use."""
        if stack.libraries is Supplier.ARCHIVES:
            return
        nvidias = [package for package in lock.pip if package.name.startswith("nvidia-")]
        with clients.unpacked(stack, nvidias, self._baseline) as folder:
            roots, python = sorted(folder.glob("nvidia/*")), Path(sys.executable)
            if stack.libraries is Supplier.CONDA:
                roots.append(folder / "conda")
                clients.install_conda(lock.conda, roots[-1], self._baseline)
                python = (
                    roots[-1] / "bin/python"
                )  # NVRTC 10.0 finds its other half only by this one's search path
            inspection.link_libraries(roots, folder / "keg")
            if missing := inspection.missing_libraries(lock.libraries, folder / "keg"):
                raise ClientError(
                    f"TensorFlow {stack.tensorflow} loads {', '.join(missing)}, which no package of the stack has. "
                    "Add the package under the stack's `pip`; or, if it is not needed, the library under `without`."
                )
            if faults := inspection.first_use_faults(folder / "keg", python):
                raise ClientError(
                    "\n".join(
                        [
                            *faults,
                            "Add the package of the missing library under `pip`, for its CUDA release.",
                        ]
                    )
                )

    def _resolve(self, stack: Stack, inputs: Inputs, kept: Lock | None, scratch: Path) -> Lock:
        def conda_packages(group: str) -> tuple[Package, ...]:
            if kept and getattr(kept.inputs, group) == getattr(inputs, group):
                return tuple(getattr(kept, group))
            return clients.resolve_conda(getattr(inputs, group), scratch / "solve", self._baseline)

        conda = conda_packages("conda")
        pip = self._resolve_pip(stack, inputs.pip, kept.pip if kept else (), scratch)
        official = pip.pop(self._matrix.tensorflow[stack.tensorflow].package, None)
        wheel = official if stack.route is Route.WHEEL else None
        own: tuple[Kernels, ...] = ()
        libraries: tuple[Word, ...] = ()
        if kept and wheel in kept.pip and kept.inputs.without == inputs.without:
            own, libraries = (
                tuple(part for part in kept.kernels if part.package == "TensorFlow"),
                kept.libraries,
            )
        elif wheel:
            with clients.unpacked(stack, [wheel], self._baseline) as folder:
                own = inspection.tensorflow_kernels(folder)
                libraries = (
                    inspection.loaded_libraries(folder) if stack.system is System.LINUX else ()
                )
        libraries = tuple(name for name in libraries if name not in stack.without)
        wanted = [
            c
            for c in rules.cards(self._matrix)
            if isinstance(self._judge(stack, own, c), rules.Serves)
        ]
        kernels = set(own)
        for name in [name for name in pip if re.search("cudnn|cublas", name)]:
            pip[name] = self._newest_that_serves(wanted, stack, pip[name])
            kernels |= set(self._kernels(stack, pip[name]))
        if stack.libraries is Supplier.CONDA and kept and _cuda(conda) == _cuda(kept.conda):
            kernels |= {part for part in kept.kernels if part.package != "TensorFlow"}
        elif stack.libraries is Supplier.CONDA:
            clients.install_conda(conda, scratch / "conda", self._baseline)
            kernels |= set(inspection.nvidia_kernels(scratch / "conda"))
        packages = [package for name, package in pip.items() if name not in stack.without]
        packages += [wheel] if wheel else []
        return Lock(
            revision=0,
            inputs=inputs,
            conda=conda,
            toolchain=conda_packages("toolchain"),
            pip=tuple(sorted(packages, key=lambda package: package.name)),
            archives={
                role: self._pin(name) for role, name in self._matrix.archives_of(stack).items()
            },
            kernels=tuple(sorted(kernels)),
            libraries=libraries,
            headers=tuple(
                clients.newest_pip_package(each, stack, self._baseline) for each in inputs.headers
            ),
            adapted=self._adapt(stack, wheel, conda, scratch / "conda")
            if wheel and stack.adapted
            else (),
        )

    def _adapt(
        self, stack: Stack, wheel: Package, conda: Sequence[Package], prefix: Path
    ) -> tuple[AdaptedFile, ...]:
        self._tell(f"  adapting {wheel.name} {wheel.version}")
        if not prefix.exists():
            clients.install_conda(conda, prefix, self._baseline)
        with clients.unpacked(stack, [wheel], self._baseline) as folder:
            return inspection.adapt(prefix / "bin/python", folder)

    def _judge(
        self, stack: Stack, kernels: Sequence[Kernels], capability: Capability
    ) -> rules.Verdict:
        return rules.judge(self._matrix, stack, kernels, capability)

    def _kernels(self, stack: Stack, package: Package) -> tuple[Kernels, ...]:
        """Stacks share NVIDIA's large packages, so what was measured is kept, by checksum."""
        path = clients.cache_folder() / "kernels" / f"{package.sha256}.json"
        if path.exists() and (kept := document.read(path, _Measurement, Problems())):
            return kept.kernels
        self._tell(f"  reading the kernels of {package.name} {package.version}")
        with clients.unpacked(stack, [package], self._baseline) as folder:
            measurement = _Measurement(inspection.nvidia_kernels(folder))
        tap.apply(path.parent, tap.Changes({path.name: as_json(measurement).encode()}, ()))
        return measurement.kernels

    def _newest_that_serves(
        self, wanted: list[Capability], stack: Stack, newest: Package
    ) -> Package:
        """A dropped card does not come back, so the releases are bisected. If none has the cards, `newest` stays."""

        def lacking(package: Package, cards: list[Capability]) -> list[Capability]:
            return [
                c
                for c in cards
                if isinstance(self._judge(stack, self._kernels(stack, package), c), rules.Declines)
            ]

        dropped = lacking(newest, wanted)
        if not dropped:
            return newest
        asked = [each for each in self._matrix.inputs(stack).pip if _name(each) == newest.name]
        older = list(self._older_releases(stack, asked, newest))
        index = bisect.bisect_left(older, True, key=lambda package: not lacking(package, dropped))
        if index == len(older):
            return newest
        cards = ", ".join(map(str, dropped))
        self._tell(
            f"  holding {newest.name} at {older[index].version}: {newest.version} has no kernels for {cards}"
        )
        return older[index]

    def _resolve_pip(
        self, stack: Stack, asked: Sequence[str], kept: Sequence[Package], scratch: Path
    ) -> dict[str, Package]:
        requirements = [Requirement(each) for each in asked]
        pins = [
            f"{package.name}=={package.version}"
            for package in kept
            if all(
                package.version in each.specifier
                for each in requirements
                if _name(each.name) == package.name
            )
        ]
        try:
            packages = clients.resolve_pip(stack, asked, pins, scratch, self._baseline)
        except clients.UnsatisfiableError:
            if not pins:
                raise
            packages = clients.resolve_pip(stack, asked, [], scratch, self._baseline)
        return {package.name: package for package in packages}

    def _older_releases(
        self, stack: Stack, asked: list[str], package: Package
    ) -> Iterator[Package]:
        while True:
            try:
                package = clients.newest_pip_package(
                    "\n".join([*asked, f"{package.name}<{package.version}"]), stack, self._baseline
                )
            except clients.UnsatisfiableError:
                return
            yield package

    def _pin(self, name: Name) -> PinnedArchive:
        archive = self._matrix.archives[name]
        file = Word(re.sub(r"^[.+-]|[^A-Za-z0-9._+-]", "_", archive.url.rpartition("/")[2]) or name)
        if archive.sha256:
            return PinnedArchive(file, archive.sha256)
        measured = download.measure(archive.url, clients.cache_folder() / "downloads")
        return PinnedArchive(file, Sha256(measured.sha256), measured.size)


def _cuda(conda: Sequence[Package]) -> list[Package]:
    return [package for package in conda if package.name.startswith(("cud", "libcu"))]


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _require_same_checksums(old: Lock, new: Lock) -> None:
    def files(lock: Lock) -> dict[str, str]:
        pinned: list[Package | PinnedArchive] = [
            *lock.conda,
            *lock.toolchain,
            *lock.pip,
            *lock.headers,
        ]
        return {each.file: each.sha256 for each in (*pinned, *lock.archives.values())}

    before = files(old)
    for file, sha256 in files(new).items():
        if before.get(file, sha256) != sha256:
            raise ClientError(
                f"{file} had the checksum {before[file]} and now has {sha256}. A published file should never change: "
                "find out why it did. To accept the new one, delete its line from the lock and add --upgrade."
            )
