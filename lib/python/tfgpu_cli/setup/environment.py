"""The environment's folder: whose it is, what its user has added, and how a new one takes its place."""

import contextlib
import ctypes
import dataclasses
import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfgpu_cli.errors import TfgpuError
from tfgpu_stack import packages

MARK = "tfgpu-setup.json"
_FILES = "tfgpu-setup-files.json"
_FORMAT = 1
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@dataclass(frozen=True)
class Mark:
    """docs/setup.md describes the fields."""

    inputs: str
    packages: dict[str, str]
    answer: dict[str, Any]
    verified: str | None = None

    def write(self, folder: Path) -> None:
        partial = folder / f"{MARK}.new"
        partial.write_text(
            json.dumps({"format": _FORMAT, **dataclasses.asdict(self)}, indent=1) + "\n"
        )
        partial.replace(folder / MARK)


def read_mark(folder: Path) -> Mark | None:
    """None if there is nothing in the way of a new environment. Raises if there is something that is not ours."""
    if not os.path.lexists(folder) or (folder.is_dir() and not any(folder.iterdir())):
        return None
    other = "Move it away, or name another folder with --venv."
    if not (folder / MARK).is_file():
        raise TfgpuError(f"{folder} was not made by setup, and was left alone. {other}")
    try:
        stored = json.loads((folder / MARK).read_bytes())
        if stored["format"] > _FORMAT:
            raise TfgpuError(
                f"{folder} was made by a later tfgpu, and was left alone. Upgrade tfgpu."
            )
        return Mark(
            stored["inputs"], dict(stored["packages"]), dict(stored["answer"]), stored["verified"]
        )
    except (ValueError, KeyError, TypeError):
        raise TfgpuError(
            f"{folder / MARK} is damaged, so the environment was left alone. {other}"
        ) from None


def site_packages(folder: Path) -> Path:
    return next(folder.glob("lib/python*/site-packages"), folder / "lib")


def installed(folder: Path) -> dict[str, packages.Package]:
    return packages.in_folder(str(site_packages(folder)))


def versions(folder: Path) -> dict[str, str]:
    return {name: package.version for name, package in installed(folder).items()}


def added_packages(folder: Path, mark: Mark) -> list[packages.Package]:
    """Those that the user installed from an index, which can be installed again by name."""
    added = (package for name, package in installed(folder).items() if name not in mark.packages)
    return [
        package
        for package in added
        if package.text("RECORD") and not package.text("direct_url.json")
    ]


def record_files(folder: Path) -> None:
    (folder / _FILES).write_text(json.dumps(_files(folder)))


def own_files(folder: Path) -> list[str]:
    """What the user has put there or edited, less the packages that an installer added or changed."""
    try:
        recorded = json.loads((folder / _FILES).read_bytes())
    except (OSError, ValueError):
        recorded = {}
    for package in installed(folder).values():
        since = _stamp(Path(package.info, "RECORD")) if package.text("RECORD") else None
        untouched = recorded.get(os.path.relpath(f"{package.info}/RECORD", folder)) == since
        if since and not untouched and not package.text("direct_url.json"):
            paths = (path for path in package.files() if os.path.lexists(path))
            stamps = {os.path.relpath(path, folder): _stamp(Path(path)) for path in paths}
            recorded |= {path: stamp for path, stamp in stamps.items() if stamp[1] <= since[1] + 1}
    return sorted(path for path, stamp in _files(folder).items() if recorded.get(path) != stamp)


def _files(folder: Path) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "__pycache__"]
        inside = parent[len(str(folder)) + 1 :]
        found |= {os.path.join(inside, name): _stamp(os.path.join(parent, name)) for name in names}
    return {path: stamp for path, stamp in found.items() if path not in (MARK, _FILES, ".lock")}


def _stamp(path: str | Path) -> list[int]:
    status = os.lstat(path)
    return [status.st_size, int(status.st_mtime)]


class Staging:
    """A folder beside the environment, in which the next one is built. Only one run holds it at a time.

    `kept` has the earlier environments that were set aside, each with the user's files in it.
    """

    def __init__(self, environment: Path) -> None:
        self._environment = environment
        self._folder = environment.with_name(f"{environment.name}.tfgpu-work")
        self._aside = self._folder / "previous"
        self.kept: dict[Path, list[str]] = {}

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / ".gitignore").open("a+") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise TfgpuError(
                    f"Another run of setup is making {self._environment}. Wait for it."
                ) from None
            print("*", file=lock, flush=True)
            self._clear()
            try:
                yield
            finally:
                self._clear()
                shutil.rmtree(self._folder, ignore_errors=True)

    def new_folder(self) -> Path:
        """Never that of an earlier run, whose clients may outlive it."""
        folder = Path(tempfile.mkdtemp(dir=self._folder)) / self._environment.name
        folder.mkdir()
        return folder

    def exchange(self, folder: Path) -> None:
        """Puts `folder` in the environment's place, and what was there, if anything, in its own."""
        if not self._environment.exists():
            folder.rename(self._environment)
            return
        rename = getattr(ctypes.CDLL(None), "renameat2", lambda *_: -1)
        if rename(_AT_FDCWD, bytes(folder), _AT_FDCWD, bytes(self._environment), _RENAME_EXCHANGE):
            # NFS cannot do it in one step. If this run is killed in between, the next puts the old one back.
            self._environment.rename(self._aside)
            folder.rename(self._environment)
            self._aside.rename(folder)

    def _clear(self) -> None:
        """Removes what this run or a killed one has left, but for an environment with the user's files."""
        if self._aside.exists() and not self._environment.exists():
            self._aside.rename(self._environment)
        for folder in [self._aside, *self._folder.glob("tmp*/*")]:
            if (folder / MARK).exists() and (files := own_files(folder)):
                name = time.strftime(f"{self._environment.name}.before-%Y%m%d-%H%M%S")
                self.kept[folder.rename(self._environment.with_name(name))] = files
            else:
                with contextlib.suppress(OSError):
                    (folder / MARK).unlink()
        for folder in [self._aside, *self._folder.glob("tmp*")]:
            shutil.rmtree(folder, ignore_errors=True)
