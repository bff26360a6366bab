"""The installer's commands for a Homebrew keg. lib/tfgpu/install/python_installer.rb calls them."""

import os
import shlex
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional

from tfgpu_stack import redaction

from . import byte_code, cuda_links, managed, seal, startup_code
from .checksums import Checksums
from .installer import Installer, Layout
from .lock import AdaptedFile, packages_of
from .programs import Programs
from .uv import Uv

# `brew cleanup` reclaims a folder of Homebrew's cache only if its name holds "--".
_CACHE_PREFIX = "tfgpu--"
# A dead connection gets one more try, so that a stall ends the command within a minute.
_UV_VARIABLES = {"UV_NO_CONFIG": "1", "UV_SYSTEM_CERTS": "1", "UV_HTTP_RETRIES": "1"}
# -s leaves ~/.local out. A child process does not inherit that; there the start-up code puts
# ~/.local last.
_LAUNCHER = '#!/bin/sh\nunset PYTHONHOME\nexec {python} -s "$@"\n'


class Order(NamedTuple):
    """What Ruby asks for. The index and the certificates come in uv's own variables."""

    formula: str
    keg: str
    environment: str  # the prefix of the Python that is installed into
    site: str
    cache: str  # Homebrew's
    memo: str  # carries checksums from one command of the install to the next
    uv: str = ""
    packages: List[Dict[str, Any]] = []  # noqa: RUF012 (a NamedTuple's default, never changed)
    runtime: List[Dict[str, Any]] = []  # noqa: RUF012
    adapted: List[AdaptedFile] = []  # noqa: RUF012
    description: str = ""
    toolkits: List[str] = []  # noqa: RUF012 (unpacked archives of NVIDIA's, to copy CUDA from)
    built_wheel: Optional[str] = None


class Keg:
    """Carries out one order. Each public method is a command."""

    def __init__(self, order: Order) -> None:
        self._order = order
        self._packages = packages_of(order.packages)
        self._checksums = Checksums(order.memo)
        environment = Path(order.environment)
        self._layout = Layout(environment, Path(order.site), conda=environment)
        cache = {"UV_CACHE_DIR": f"{order.cache}/{_CACHE_PREFIX}uv"}
        self._uv = Uv(
            order.uv,
            {**os.environ, **_UV_VARIABLES, **cache},
            on_line=_log,
            certificates_variable="HOMEBREW_TFGPU_CA_BUNDLE",
        )

    def fill(self) -> None:
        """Make a whole keg of tensorflow-gpu on Linux, out of one that has only its Python."""
        order = self._order
        with self._installer() as installer:
            installer.install_lock(self._packages, packages_of(order.runtime))
            if order.built_wheel:
                self._uv.install_file(order.built_wheel, self._layout.python)
            if order.toolkits:
                cuda = str(self._layout.cuda)
                cuda_links.copy(cuda, *order.toolkits)
                # Python's own search path. CUDA 10's libraries have none, and would miss what
                # lies beside them.
                cuda_links.expose(cuda, str(self._layout.prefix / "lib"))
            # A failure is no fault here: 1.4 imports only with a driver, and `verify` is the check.
            _log(installer.finish(order.description, order.adapted))
            self._complete()

    def complete_on_macos(self) -> None:
        """Complete a keg whose packages and CUDA are in place. uv does not run on those Macs."""
        layout = self._layout
        startup_code.write(layout.site, self._order.description)
        folder = Path(self._order.cache, f"{_CACHE_PREFIX}byte-code")
        stored = byte_code.ByteCodeCache(folder, layout.prefix, layout.site, self._checksums)
        if not stored.restore() and not byte_code.import_tensorflow(layout.python, Programs()):
            stored.store()
        self._complete()

    def install_packages(self) -> None:
        """Install the packages and no more, for a source build to run on."""
        with self._installer() as installer:
            installer.install_lock(self._packages)
            installer.wait_for_cuda()
            self._checksums.save()

    def unpack_packages(self) -> None:
        """Unpack and adapt the packages, for libtensorflow to take its libraries from."""
        with self._installer() as installer:
            installer.unpack(self._packages)
            installer.adapt(self._order.adapted)
            self._checksums.save()

    def seal(self) -> None:
        """Make the keg's files read-only, and list them."""
        seal.seal(self._order.keg, self._checksums)

    def _installer(self) -> Installer:
        return Installer(
            self._layout,
            self._uv,
            Path(self._order.cache),
            on_step=_announce,
            private_copies=False,
            checksums=self._checksums,
            cache_prefix=_CACHE_PREFIX,
        )

    def _complete(self) -> None:
        """Add what only a keg has."""
        layout = self._layout
        customisation = (startup_code.HOME / "sitecustomize.py").read_bytes()
        startup_code.replace_file(layout.site.parent / "sitecustomize.py", customisation)
        write_launcher(Path(self._order.keg), layout.python)
        managed.manage(layout.prefix, layout.site, self._order.formula)
        self.seal()


def write_launcher(keg: Path, python: Path) -> None:
    """Write the keg's tf-python, which runs `python`."""
    launcher = keg / "bin/tf-python"
    script = _LAUNCHER.format(python=shlex.quote(str(python)))
    startup_code.replace_file(launcher, os.fsencode(script))
    launcher.chmod(0o755)


def _announce(step: str) -> None:
    """Name a step. Ruby shows these lines to the user."""
    _log(f"==> {step}")


def _log(line: str) -> None:
    # As bytes, since in Homebrew's locale Python 3.6 prints only ASCII.
    os.write(1, f"{redaction.clean(line)}\n".encode(errors="replace"))
