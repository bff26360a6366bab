"""Installs a stack into a scratch keg, with the installer that users get, and rehearses it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import uv
from packaging.version import Version

from tfgpu.errors import ClientError
from tfgpu.judging import rules
from tfgpu.measuring import clients
from tfgpu.measuring.rehearsal import adapted, images, worker
from tfgpu.measuring.rehearsal.outcome import Outcome
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock, Package
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import ADAPTED_FROM, Route, Stack, Supplier, System
from tfgpu.writing import stack_packages
from tfgpu_keg import lock as keg_lock
from tfgpu_keg.errors import InstallError
from tfgpu_keg.installer import Installer, Layout
from tfgpu_keg.uv import Uv


def obstacle(stack: Stack) -> str | None:
    """Return why the stack cannot be rehearsed, or None if it can."""
    if stack.system is not System.LINUX:
        return "it is not for Linux"
    if stack.route is not Route.WHEEL:
        return "it is compiled on the machine that installs it"
    if stack.libraries is Supplier.ARCHIVES:
        return "its CUDA is in NVIDIA's own installer, which only Homebrew unpacks"
    return None


def newest_assemblers(locks: Iterable[Lock]) -> list[Package]:
    """Return the newest ptxas of each major CUDA release, newest first.

    A driver may know more cards than a stack's own ptxas does.
    """
    packages = [package for lock in locks for package in lock.pip]
    assemblers = [package for package in packages if package.name.startswith("nvidia-cuda-nvcc")]
    assemblers.sort(key=lambda package: Version(package.version))
    newest = {package.name: package for package in assemblers}
    return list(reversed(newest.values()))


class Keg(ExitStack):
    """An installed stack.

    Its wheel is adapted in place for the first card that needs it, so that card comes last.
    """

    def __init__(
        self,
        stack: Stack,
        lock: Lock,
        prefix: Path,
        assemblers: Sequence[Path],
        driver_compiler: Path | None,
    ) -> None:
        super().__init__()
        self._stack = stack
        self._lock = lock
        self._layout = _layout(stack, prefix)
        self._assemblers = assemblers
        self._compiler = driver_compiler
        self._worker: worker.Worker | None = None
        self._official: Outcome | None = None

    def rehearse(self, card: Capability, virtual_memory: bool = True) -> Outcome:
        if rules.is_adapted(self._stack, card):
            return self._rehearse_adapted(card, virtual_memory)
        large = bool(self._stack.runtime) or rules.is_past_machine_code(self._lock, card)
        return self._imported().rehearse(card, virtual_memory, large=large)

    def _rehearse_adapted(self, card: Capability, virtual_memory: bool) -> Outcome:
        """Hold the adapted wheel's launches to those of the official wheel on its own card."""
        if not self._compiler:
            gap = f"only a real driver's compiler knows this card. {images.NAME_A_COMPILER}"
            return Outcome("", gap=gap)
        if not self._official:
            official = self._imported().rehearse(ADAPTED_FROM, adapted=True)
            if not official.passed:
                why = official.gap or official.failure
                gap = f"the official wheel gave no launches on {ADAPTED_FROM}: {why}"
                return Outcome(official.log, gap=gap)
            self._adapt()
            self._official = official

        names = sorted(self._layout.site.glob("tensorflow*/**/*.so*"))
        libraries = [path for path in names if not path.is_symlink()]
        assembler = worker.assembler((), self._compiler)
        try:
            cub_kernels = adapted.assemble_all(libraries, card, assembler)
        except images.RefusalError as refusal:
            return Outcome("", failure=str(refusal))
        except images.GapError as error:
            return Outcome("", gap=str(error))
        outcome = self._imported().rehearse(card, virtual_memory, adapted=True)
        return adapted.compare(self._official, outcome, cub_kernels)

    def _imported(self) -> worker.Worker:
        """Return the process that has TensorFlow imported, starting it if need be."""
        if not self._worker:
            opened = worker.opened(self._layout.python, self._assemblers, self._compiler)
            self._worker = self.enter_context(opened)
        return self._worker

    def _adapt(self) -> None:
        self.close()  # The worker has the official libraries loaded.
        self._worker = None
        pins: list[keg_lock.AdaptedFile] = [
            {"file": pin.file, "original": pin.original, "sha256": pin.sha256}
            for pin in self._lock.adapted
        ]
        with _installer(self._layout) as installer:
            installer.adapt(pins)


@contextmanager
def staged(
    matrix: Matrix,
    name: Name,
    lock: Lock,
    assemblers: Iterable[Package],
    driver_compiler: Path | None = None,
) -> Iterator[Keg]:
    """Yield the stack, installed. All of it is removed afterwards."""
    worker.require_linux()
    worker.cache_folder().mkdir(parents=True, exist_ok=True)
    stack = matrix.stacks[name]
    with ExitStack() as held:
        # Beside the clients' caches, from which files can then be linked. /tmp is often too small.
        scratch = tempfile.TemporaryDirectory(prefix="keg-", dir=worker.cache_folder())
        prefix = Path(held.enter_context(scratch)) / "libexec"
        install(matrix, name, lock, prefix)
        programs: list[Path] = []
        for package in assemblers:
            unpacked = held.enter_context(clients.unpacked(stack, [package]))
            programs += unpacked.glob("nvidia/*/bin/ptxas")
        yield held.enter_context(Keg(stack, lock, prefix, programs, driver_compiler))


def install(matrix: Matrix, name: Name, lock: Lock, prefix: Path) -> None:
    """Install the stack into `prefix`, which stands for a keg's libexec.

    What is only for several cards is left out, so a pass shows that one card does without it.
    """
    stack = matrix.stacks[name]
    packages = [pin for pin in lock.pip if Name(pin.name) not in stack.for_several_cards]
    clients.install_conda(lock.conda, prefix)
    # By this file the start-up code knows a keg.
    (prefix.parent / "tfgpu-plan.json").write_text("{}")
    with _installer(_layout(stack, prefix)) as installer:
        installer.install_lock(_for_installer(packages), _for_installer(lock.runtime))
        # If the import fails here, it fails in the rehearsal too, which reports it.
        installer.finish(stack_packages.description(matrix, name, lock))


def _for_installer(packages: Iterable[Package]) -> list[keg_lock.Package]:
    return [
        keg_lock.Package(package.name, package.version, (package.sha256,), package.size)
        for package in packages
    ]


def _layout(stack: Stack, prefix: Path) -> Layout:
    return Layout(prefix, prefix / f"lib/python{stack.python.series}/site-packages", conda=prefix)


@contextmanager
def _installer(layout: Layout) -> Iterator[Installer]:
    try:
        with Installer(layout, Uv(uv.find_uv_bin(), os.environ), worker.cache_folder()) as opened:
            yield opened
    except InstallError as error:
        raise ClientError(str(error)) from error
