"""Installs a stack from its lock into a scratch folder, as lib/tfgpu/install/python_keg.rb lays out a keg."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from packaging.version import Version

from tfgpu.errors import TfgpuError
from tfgpu.judging import rules
from tfgpu.measuring import clients, inspection
from tfgpu.measuring.rehearsal import adapted, images, worker
from tfgpu.measuring.rehearsal.outcome import Outcome
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name
from tfgpu.model.lockfile import Lock, Package
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import ADAPTED_FROM, Route, Stack, Supplier, System
from tfgpu.writing import stack_packages
from tfgpu_keg import cuda_links


def obstacle(stack: Stack) -> str | None:
    """Why the stack cannot be rehearsed."""
    if stack.system is not System.LINUX:
        return "it is not for Linux"
    if stack.route is not Route.WHEEL:
        return "it is compiled on the machine that installs it"
    if stack.libraries is Supplier.ARCHIVES:
        return "its CUDA is in NVIDIA's own installer, which only Homebrew unpacks"
    return None


def newest_assemblers(locks: Iterable[Lock]) -> list[Package]:
    """The newest ptxas of each major CUDA release, newest first. A driver may know more cards than a stack."""
    found = [
        package
        for lock in locks
        for package in lock.pip
        if package.name.startswith("nvidia-cuda-nvcc")
    ]
    newest = {
        package.name: package
        for package in sorted(found, key=lambda package: Version(package.version))
    }
    return list(reversed(newest.values()))


class Keg(ExitStack):
    """An installed stack. Its wheel is adapted in place for the first card that needs it, so that card comes last."""

    def __init__(
        self,
        stack: Stack,
        lock: Lock,
        prefix: Path,
        programs: Sequence[Path],
        compiler: Path | None,
    ) -> None:
        super().__init__()
        self._stack, self._lock, self._programs, self._compiler = stack, lock, programs, compiler
        self._python, self._site = _layout(stack, prefix)
        self._worker: worker.Worker | None = None
        self._official: Outcome | None = None

    def rehearse(self, card: Capability, virtual_memory: bool = True) -> Outcome:
        if not rules.is_adapted(self._stack, card):
            return self._imported().rehearse(card, virtual_memory)
        if not self._compiler:
            return Outcome(
                "", gap=f"only a real driver's compiler knows this card. {images.NAME_A_COMPILER}"
            )
        if not self._official:
            official = self._imported().rehearse(ADAPTED_FROM, adapted=True)
            if not official.passed:
                why = official.gap or official.failure
                return Outcome(
                    official.log,
                    gap=f"the official wheel gave no launches on {ADAPTED_FROM}: {why}",
                )
            self._adapt()
            self._official = official
        libraries = sorted(
            path for path in self._site.glob("tensorflow*/**/*.so*") if not path.is_symlink()
        )
        try:
            cub_kernels = adapted.assemble_all(
                libraries, card, worker.assembler((), self._compiler)
            )
        except images.RefusalError as refusal:
            return Outcome("", failure=str(refusal))
        except images.GapError as gap:
            return Outcome("", gap=str(gap))
        outcome = self._imported().rehearse(card, virtual_memory, adapted=True)
        return adapted.compare(self._official, outcome, cub_kernels)

    def _imported(self) -> worker.Worker:
        if not self._worker:
            self._worker = self.enter_context(
                worker.opened(self._python, self._programs, self._compiler)
            )
        return self._worker

    def _adapt(self) -> None:
        self.close()
        self._worker = None
        if inspection.adapt(self._python, self._site) != self._lock.adapted:
            raise TfgpuError(
                "Adapting its wheel does not give the files that its lock pins. Run `tfgpu lock`."
            )


@contextmanager
def staged(
    matrix: Matrix,
    name: Name,
    lock: Lock,
    assemblers: Iterable[Package],
    driver_compiler: Path | None = None,
) -> Iterator[Keg]:
    """The stack, installed. All is removed afterwards."""
    worker.require_linux()
    worker.cache_folder().mkdir(parents=True, exist_ok=True)
    stack = matrix.stacks[name]
    with ExitStack() as held:
        # Beside the clients' caches, from which the files can then be linked. /tmp is often too small.
        folder = Path(
            held.enter_context(
                tempfile.TemporaryDirectory(prefix="keg-", dir=worker.cache_folder())
            )
        )
        _install(matrix, name, lock, folder / "libexec")
        unpacked = [held.enter_context(clients.unpacked(stack, [each])) for each in assemblers]
        programs = [path for each in unpacked for path in each.glob("nvidia/*/bin/ptxas")]
        yield held.enter_context(Keg(stack, lock, folder / "libexec", programs, driver_compiler))


def _layout(stack: Stack, prefix: Path) -> tuple[Path, Path]:
    return prefix / "bin/python", prefix / f"lib/python{stack.python.series}/site-packages"


def _install(matrix: Matrix, name: Name, lock: Lock, prefix: Path) -> None:
    python, site = _layout(matrix.stacks[name], prefix)
    clients.install_conda(lock.conda, prefix)
    clients.install_pip(lock.pip, python)
    description = {
        stack_packages.DESCRIPTION: stack_packages.description(matrix, name, lock).encode()
    }
    for path, content in (stack_packages.code() | description).items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_bytes(content)
    (prefix.parent / "tfgpu-plan.json").write_text("{}")
    cuda_links.link_python(str(prefix / "cuda"), str(site), str(prefix))
