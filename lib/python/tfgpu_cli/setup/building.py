"""Fills a new folder with Python, TensorFlow, CUDA and the project's packages."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uv
from packaging.requirements import Requirement

from tfgpu_cli import data
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import (
    importing,
    locks,
    names,
    other_frameworks,
    settings,
    stack_files,
    uv_projects,
)
from tfgpu_cli.setup.clients import Clients, UnresolvedError
from tfgpu_cli.setup.folders import Folders
from tfgpu_cli.setup.resolution import Resolution
from tfgpu_cli.setup.resolving import Resolver
from tfgpu_cli.setup.steps import Chosen
from tfgpu_keg.errors import InstallError
from tfgpu_keg.installer import Installer, Layout
from tfgpu_keg.lock import Package, packages_of
from tfgpu_keg.programs import has_idle_processors
from tfgpu_keg.uv import Uv

# The folder in the environment for conda-forge's Python, and CUDA where the Python index lacks it.
_BASE = "base"
_BACKGROUND_NICENESS = 10


class Build:
    """`folder` is moved to `folders.venv` afterwards, so nothing in it may keep its own path."""

    def __init__(
        self,
        chosen: Chosen,
        resolver: Resolver,
        clients: Clients,
        folder: Path,
        folders: Folders,
    ) -> None:
        plan = chosen.plan
        pins = resolver.pins
        self._plan = plan
        self._one_card = chosen.one_card
        self._pins = pins
        self._resolver = resolver
        self._clients = clients
        self._folders = folders
        self._step = clients.progress.step
        site = folder / f"lib/python{pins.python}/site-packages"
        self._layout = Layout(prefix=folder, site=site, conda=folder / _BASE)
        self._locked = {
            package.name: package for package in packages_of(locks.wheels(plan, pins.python))
        }

    def fill(self, resolution: Resolution | None) -> Resolution:
        """Installs everything, and returns the packages. They are resolved if that is not done."""
        client = Uv(
            uv.find_uv_bin(),
            settings.uv_variables(),
            settings.uv_options(),
            on_line=self._clients.progress.client_said,
        )
        cache = data.cache_folder()
        try:
            with Installer(self._layout, client, cache, on_step=self._step) as installer:
                resolution = self._install_stack(installer, resolution)
        except InstallError as error:
            raise TfgpuError(str(error)) from None
        self._install_other_cuda(resolution)
        return resolution

    def prepare_to_move(self) -> None:
        """uv's scripts find the environment by themselves, but its Python is named by its path."""
        folder = self._layout.prefix
        configuration = folder / "pyvenv.cfg"
        content = configuration.read_bytes()
        configuration.write_bytes(content.replace(bytes(folder), bytes(self._folders.venv)))
        for link in (folder / "bin").glob("python*"):
            if link.is_symlink() and (target := link.readlink()).is_relative_to(folder):
                link.unlink()
                link.symlink_to(os.path.relpath(target, link.parent))

    def _install_python(self) -> None:
        self._step(f"Installing Python {self._pins.python}")
        self._install_conda([], cache="python")
        record = next(self._layout.conda.glob("conda-meta/python-[0-9]*.json"))
        uv_projects.require_kept(self._folders, record.name.split("-")[1])
        self._clients.uv(
            "venv",
            "--no-project",
            "--allow-existing",
            "--relocatable",
            f"--prompt={self._folders.venv.parent.name}",
            f"--python={self._layout.conda}/bin/python",
            self._layout.prefix,
        )

    def _install_conda(self, cuda: list[locks.Entry], cache: str) -> None:
        entries = locks.conda_python(self._plan, self._pins.python)
        to_solve = []
        if "python" not in locks.versions(entries):
            to_solve.append(f"python {self._pins.python}.*")
        final = self._folders.venv / _BASE
        self._clients.conda(entries + cuda, to_solve, self._layout.conda, final, cache)

    def _install_conda_cuda(self) -> None:
        if cuda := locks.conda_cuda(self._plan):
            if has_idle_processors():
                # On Linux a thread has its own priority, which its programs inherit.
                os.nice(_BACKGROUND_NICENESS)
            self._install_conda(cuda, cache=f"cuda-{self._plan.stack.cuda}")

    def _install_stack(self, installer: Installer, resolution: Resolution | None) -> Resolution:
        """Installs all but another package's CUDA, and checks that TensorFlow imports."""
        cuda = packages_of(locks.cuda_wheels(self._plan, self._one_card))
        # Gigabytes are downloaded only once no conflict among the packages can end the run.
        is_settled = resolution is not None or not self._can_conflict()
        if is_settled:
            installer.start_cuda(cuda)
        self._install_python()
        release = self._pins.release
        locked = self._locked.get(release.package)
        if locked and locked.version == release.version:
            installer.start_if_cached(locked)
        if not resolution:
            self._step("Choosing the versions of packages")
            resolution = self._resolver.resolve(self._layout.python)

        stack = self._plan.stack
        self._step(
            f"Installing TensorFlow {stack.tensorflow}, CUDA {stack.cuda} "
            f"and {len(resolution.packages) - 1} more packages"
        )
        if not is_settled:
            installer.start_cuda(cuda)
        with ThreadPoolExecutor() as background:
            try:
                conda_cuda = background.submit(self._install_conda_cuda)
                resolution = self._install_packages(installer, resolution)
                installer.install_runtime(packages_of(locks.runtime(self._plan)))
                conda_cuda.result()
            except BaseException:
                self._clients.stop()
                raise
        self._finish(installer)
        return resolution

    def _can_conflict(self) -> bool:
        """Whether anything is asked for besides TensorFlow."""
        return bool(self._pins.requirements or self._resolver.has_urls)

    def _finish(self, installer: Installer) -> None:
        adapted = []
        if self._plan.adapted:
            adapted = locks.read(self._plan.stack.id)["adapted"]
        description = stack_files.description(
            self._plan, self._pins.constraints(), self._pins.keras_2, self._one_card
        )
        failure = installer.finish(description, adapted)
        if failure and importing.NO_DRIVER not in failure:
            raise TfgpuError(
                "TensorFlow does not import beside the project's packages:\n"
                f"{importing.ending(failure)}\n"
                "If the project pins the package that fails there, take that pin out. "
                "If its pins are for an earlier TensorFlow, name that with --tensorflow."
            )

    def _install_packages(self, installer: Installer, resolution: Resolution) -> Resolution:
        """Returns another resolution if a pin had to be relaxed because it does not build."""
        while True:
            of_stack = self._stack_packages(resolution)
            others = [
                package
                for name, package in resolution.packages.items()
                if name not in of_stack and not names.is_cuda(name)
            ]
            installer.install(list(of_stack.values()))
            try:
                self._resolver.install(others, self._layout.python)
                return resolution
            except UnresolvedError as error:
                self._resolver.relax(error)
                resolution = self._resolver.resolve(self._layout.python)

    def _stack_packages(self, resolution: Resolution) -> dict[str, Package]:
        """Returns TensorFlow, and each locked package whose version the resolver has kept."""
        release = self._pins.release
        found = {}
        for name, resolved in resolution.packages.items():
            locked = self._locked.get(name)
            is_projects_choice = resolved.source or resolved.url or resolved.hashes
            is_locked = locked is not None and locked.version == resolved.version
            if locked and is_locked and (name == release.package or not is_projects_choice):
                found[name] = locked
            elif name == release.package:
                hashes = tuple(value.removeprefix("sha256:") for value in resolved.hashes)
                found[name] = Package(name, release.version, hashes, release.size)
        return found

    def _install_other_cuda(self, resolution: Resolution) -> None:
        """Installs the CUDA of PyTorch or JAX: last, or TensorFlow would be linked to it."""
        other_cuda = [
            package for name, package in resolution.packages.items() if names.is_cuda(name)
        ]
        if other_cuda:
            self._resolver.install(other_cuda, self._layout.python)
        # The project's lines have the extras, as in jax[cuda12].
        roots = [line.requirement for line in self._pins.requirements if not line.constraint]
        roots += [Requirement(name) for name in resolution.packages]
        stack_cuda = locks.versions(locks.cuda_wheels(self._plan, self._one_card))
        other_frameworks.require_own_cuda(
            self._layout.prefix, self._pins.python, roots, stack_cuda, self._plan.title
        )
