"""Turns a lock and a Python into a stack. A keg, a rehearsal and `setup` all come through here.

    with Installer(layout, uv, cache) as installer:
        installer.install_lock(packages)
        installer.finish(description, adapted)

Unpacking TensorFlow and importing it each keep one core busy, and take longest. So CUDA is
installed in the background at a low priority, and gets the processor time that they leave.
"""

import contextlib
import errno
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Callable, List, NamedTuple, Optional, Sequence, Tuple

from . import byte_code, conda_records, cuda_links, runtime, sharing, startup_code
from .checksums import Checksums
from .errors import InstallError
from .kepler import wheel
from .lock import AdaptedFile, Package
from .programs import Programs, has_idle_processors, ignore
from .records import CacheCheck
from .stamps import Stamps
from .uv import Uv
from .wheels import Batch, Wheels


class Layout(NamedTuple):
    """The folders of an environment. `conda` holds the lock's conda packages."""

    prefix: Path
    site: Path
    conda: Path

    @property
    def python(self) -> Path:
        return self.prefix / "bin/python"

    @property
    def cuda(self) -> Path:
        """The folder that has links to all of CUDA."""
        return self.prefix / "cuda"


class Installer:
    """One install. Leaving its `with` block ends whatever it still has running.

    `cache` keeps byte code and stamps between installs, in folders whose names begin with
    `cache_prefix`. With `private_copies`, the files that someone might edit are the environment's
    own. All others are read-only links into uv's cache.
    """

    def __init__(
        self,
        layout: Layout,
        uv: Uv,
        cache: Path,
        on_step: Callable[[str], None] = ignore,
        private_copies: bool = True,
        checksums: Optional[Checksums] = None,
        cache_prefix: str = "",
    ) -> None:
        self._layout = layout
        self._uv = uv
        self._on_step = on_step
        self._private_copies = private_copies
        self._checksums = checksums or Checksums()
        self._byte_code_folder = cache / f"{cache_prefix}byte-code"
        stamps = Stamps(cache / f"{cache_prefix}stamps")
        check = CacheCheck(layout.site, self._checksums, stamps, private_copies)
        self._wheels = Wheels(uv, layout.site, check, on_step)
        self._programs = Programs()
        # One thread each for CUDA, the import and compiling ahead of it.
        self._background = ThreadPoolExecutor(3)
        self._early: Optional[Tuple[Package, Future[bool]]] = None
        self._cuda: Optional[Tuple[Batch, Future[List[str]]]] = None

    def __enter__(self) -> "Installer":
        return self

    def __exit__(self, _type: object, error: object, _traceback: object) -> None:
        if error or self._cuda:
            self._uv.stop()
        self._programs.stop()
        self._background.shutdown()
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InstallError(
                f"The disk is full ({error}). Make room, and run the same command again."
            ) from error

    def install_lock(self, packages: Sequence[Package], runtimes: Sequence[Package] = ()) -> None:
        """Install a whole lock. CUDA may still be on its way when this returns."""
        self._wheels.require_room([*packages, *runtimes])
        self.start_cuda([package for package in packages if package.is_cuda])
        self.install([package for package in packages if not package.is_cuda])
        self.install_runtime(runtimes)

    def start_cuda(self, packages: Sequence[Package]) -> None:
        """Begin to install NVIDIA's packages. The environment needs no Python for that yet."""
        self.wait_for_cuda()
        if packages:
            batch = Batch(packages, low_priority=has_idle_processors())
            self._cuda = batch, self._background.submit(self._wheels.install, batch)

    def wait_for_cuda(self) -> None:
        """Return once NVIDIA's packages are installed and sound."""
        if not self._cuda:
            return
        batch, damaged = self._cuda
        self._wheels.repair(batch, damaged.result())
        self._cuda = None
        with contextlib.suppress(FileNotFoundError):
            (self._layout.site / ".lock").unlink()  # uv's

    def start_if_cached(self, package: Package) -> None:
        """Begin on a package that `install` will be asked for, if that takes no download."""
        batch = Batch([package], self._layout.python)
        self._early = package, self._background.submit(self._wheels.install_if_cached, batch)

    def install(self, packages: Sequence[Package]) -> None:
        """Install packages into the environment, which has to have its Python by now."""
        if self._early:
            package, was_cached = self._early
            if was_cached.result():
                packages = [other for other in packages if other != package]
        self._install(Batch(packages, self._layout.python))

    def install_runtime(self, runtimes: Sequence[Package]) -> None:
        """Put the lock's runtime, if it has one, in place of TensorFlow 1's compiled libraries."""
        for package in runtimes:
            self._on_step(f"Installing the runtime of TensorFlow {package.version}")
            info = runtime.make_way(self._layout.site)
            self._install(Batch([package], self._layout.python))
            runtime.merge(self._layout.site, info, package.name)

    def unpack(self, packages: Sequence[Package]) -> None:
        """Put packages into the layout's `site`, which need not belong to any Python."""
        self._install(Batch(packages))

    def finish(self, description: str, adapted: Sequence[AdaptedFile] = ()) -> str:
        """Make the installed packages a stack: start-up code, byte code, adaptation and links.

        `description` is the text of stack.json, and `adapted` is the lock's, if a card needs it.
        Returns what a failed `import tensorflow` printed, or else "". There is no import if the
        same packages have imported before.
        """
        layout = self._layout
        conda_records.remove_secrets(layout.conda)
        if self._private_copies:
            sharing.protect_conda_files(layout.conda)
        startup_code.write(layout.site, description)
        stored = byte_code.ByteCodeCache(
            self._byte_code_folder, layout.prefix, layout.site, self._checksums
        )
        if stored.restore():
            self.adapt(adapted)
            self._link_cuda()
            return ""

        cuda_is_on_its_way = self._cuda is not None and not self._cuda[1].done()
        if not cuda_is_on_its_way:
            self._link_cuda()
        self._on_step("Importing TensorFlow")
        importing = self._background.submit(self._import, stored)
        self.adapt(adapted)
        self._link_cuda()
        failure = importing.result()
        if failure and cuda_is_on_its_way:
            # Some wheels are linked to CUDA, and import only once it is there.
            failure = self._import(stored)
        return failure

    def adapt(self, adapted: Sequence[AdaptedFile]) -> None:
        """Rewrite these libraries of TensorFlow's wheel for a card that it has no kernels for."""
        if not adapted:
            return
        self._on_step("Adapting TensorFlow's wheel for your card")
        try:
            wheel.adapt(self._layout.site, self._layout.conda, self._checksums, adapted)
        except wheel.UnexpectedError as error:
            raise InstallError(
                f"TensorFlow's wheel cannot be adapted for this card: {error}.\n"
                "Update tfgpu (with Homebrew: `brew update`), and run the same command again. "
                "If it still fails, report it."
            ) from error

    def _install(self, batch: Batch) -> None:
        damaged = self._wheels.install(batch)
        if damaged:
            self.wait_for_cuda()
            self._wheels.repair(batch, damaged)

    def _import(self, stored: byte_code.ByteCodeCache) -> str:
        python = self._layout.python
        compiling = self._background.submit(
            byte_code.compile_ahead, python, self._layout.site, self._programs
        )
        failure = byte_code.import_tensorflow(python, self._programs)
        compiling.result()
        if not failure:
            stored.store()
        return failure

    def _link_cuda(self) -> None:
        self.wait_for_cuda()
        layout = self._layout
        cuda_links.link_python(str(layout.cuda), str(layout.site), str(layout.conda))
