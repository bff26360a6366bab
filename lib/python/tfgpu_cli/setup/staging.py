"""The work folder in which a new environment is built, and how that takes the old one's place."""

import contextlib
import ctypes
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tfgpu_cli import console
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import MARKER_FILE
from tfgpu_stack import packages

# From Linux's headers.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


class Staging:
    """A folder beside the environment. Only one run holds it at a time.

    `why_keep` is asked about an environment that is to be deleted. If it gives a reason, the
    environment is renamed instead.
    """

    def __init__(self, venv: Path, why_keep: Callable[[Path], str | None]) -> None:
        self._venv = venv
        self._why_keep = why_keep
        self._folder = _work_folder(venv)
        self._aside = _aside(venv)
        # It also keeps Git from seeing the folder.
        self._lock_file = self._folder / ".gitignore"

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._require_own_folder()
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._lock_file.open("a") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise TfgpuError(
                    f"Another run of setup is making {self._venv}. Wait for it."
                ) from None
            print("*", file=lock, flush=True)
            self._clear()
            try:
                yield
            finally:
                self._clear()
                shutil.rmtree(self._folder, ignore_errors=True)

    def new_folder(self) -> Path:
        """Returns an empty folder: never that of an earlier run, whose clients may outlive it."""
        folder = Path(tempfile.mkdtemp(dir=self._folder)) / self._venv.name
        folder.mkdir()
        return folder

    def exchange(self, folder: Path) -> None:
        """Puts `folder` in the environment's place, and what was there, if anything, in its own."""
        if not self._venv.exists():
            folder.rename(self._venv)
        elif not _exchange_in_one_step(folder, self._venv):
            # If this run is killed between the renames, the next puts the old environment back.
            self._venv.rename(self._aside)
            folder.rename(self._venv)
            self._aside.rename(folder)

    def _require_own_folder(self) -> None:
        """All that is in the work folder gets deleted, so it must not be, or lead to, another."""
        if not os.path.lexists(self._folder):
            return
        if _is_real_folder(self._folder) and not self._lock_file.is_symlink():
            names = os.listdir(self._folder)
            is_new = names in ([], [self._lock_file.name])
            if is_new or set(packages.text(str(self._lock_file)).split()) == {"*"}:
                return
        raise TfgpuError(
            f"{self._folder} is where setup works, but setup did not make it, and left it alone. "
            "Move it away, or name another folder with --venv."
        )

    def _clear(self) -> None:
        """Removes what this run or a killed one has left."""
        if current(self._venv) == self._aside:
            self._aside.rename(self._venv)
        attempts = [folder for folder in self._folder.glob("tmp*") if _is_real_folder(folder)]
        for folder in [self._aside, *(attempt / self._venv.name for attempt in attempts)]:
            if _is_real_folder(folder) and (folder / MARKER_FILE).exists():
                self._retire(folder)
        for folder in [self._aside, *attempts]:
            shutil.rmtree(folder, ignore_errors=True)

    def _retire(self, folder: Path) -> None:
        reason = self._why_keep(folder)
        if not reason:
            # Half deleted, it must not be taken for an environment.
            (folder / MARKER_FILE).unlink()
            return
        name = self._venv.name + time.strftime(".before-%Y%m%d-%H%M%S")
        while os.path.lexists(self._venv.with_name(name)):
            name += "+"
        kept = folder.rename(self._venv.with_name(name))
        console.warn(f"The earlier environment is kept as {kept}, {reason}.")


def current(venv: Path) -> Path:
    """Returns where the environment is: elsewhere only if a run was killed as it moved it."""
    aside = _aside(venv)
    if _is_real_folder(aside.parent) and _is_real_folder(aside) and not os.path.lexists(venv):
        return aside
    return venv


def _work_folder(venv: Path) -> Path:
    return venv.parent / f"{venv.name}.tfgpu-work"


def _aside(venv: Path) -> Path:
    return _work_folder(venv) / "previous"


def _is_real_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _exchange_in_one_step(first: Path, second: Path) -> bool:
    """Returns False where that cannot be done, as on NFS or with a glibc before 2.28."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "renameat2"):
        return False
    status = libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE)
    return bool(status == 0)
