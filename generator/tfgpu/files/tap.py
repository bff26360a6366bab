"""Writes the rendered files into a folder: all of them, or, if anything fails, none."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfgpu.files.output import MARK
from tfgpu_cli.errors import InputError, TfgpuError

_GENERATED = ("Formula/*", "Casks/*", "lib/data/*", "docs/*")


@dataclass(frozen=True)
class Changes:
    write: Mapping[str, bytes]
    remove: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.write or self.remove)


def changes(folder: Path, files: Mapping[str, bytes]) -> Changes:
    """Return what has to be written and removed for `folder` to hold `files`.

    Only a file that carries the generator's mark is removed, or replaced by one that does.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    try:
        present = {
            name: (folder / name).read_bytes() for name in files if (folder / name).is_file()
        }
        generated = _generated_files(folder)
    except OSError as error:
        raise TfgpuError(f"{error.filename} cannot be read: {error.strerror}.") from error

    foreign = [
        name
        for name, old in present.items()
        if old and _is_marked(files[name]) and not _is_marked(old)
    ]
    if foreign:
        raise TfgpuError(
            f"The generator did not write {', '.join(foreign)} in {folder}. Move that away first."
        )
    return Changes(
        write={name: content for name, content in files.items() if present.get(name) != content},
        remove=tuple(sorted(generated - set(files))),
    )


def apply(folder: Path, change: Changes) -> None:
    """Make all the changes. If one fails or is interrupted, those before it are undone."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tfgpu-", dir=folder) as scratch:
            _commit(_stage(folder, change, Path(scratch)))
    except OSError as error:
        raise TfgpuError(
            f"{folder} cannot be written, and is as it was: {error}. Fix that and run again."
        ) from error


def write_file(path: Path, text: str) -> None:
    """Replace one file, whole or not at all."""
    apply(path.parent, Changes(write={path.name: text.encode()}, remove=()))


@dataclass(frozen=True)
class _StagedChange:
    """A change of `target`. `new` is absent for a removal, and `backup` for a new file."""

    target: Path
    new: Path
    backup: Path

    def make(self) -> None:
        if self.new.exists():
            self.target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(self.new, self.target)
        else:
            self.target.unlink()

    def undo(self) -> None:
        if self.backup.exists():
            os.replace(self.backup, self.target)
        elif self.target.is_file():
            self.target.unlink()


def _stage(folder: Path, change: Changes, scratch: Path) -> list[_StagedChange]:
    """Write the new files and copies of the old ones aside, so that only renames remain."""
    staged = []
    for number, name in enumerate([*change.write, *change.remove]):
        step = _StagedChange(folder / name, scratch / f"new{number}", scratch / f"old{number}")
        if name in change.write:
            step.new.write_bytes(change.write[name])
            step.new.chmod(0o755 if name.startswith("cmd/") else 0o644)
        if step.target.exists():
            shutil.copy2(step.target, step.backup)
        staged.append(step)
    return staged


def _commit(staged: list[_StagedChange]) -> None:
    started = []
    try:
        for step in staged:
            started.append(step)
            step.make()
    except BaseException:
        for step in started:
            step.undo()
        raise


def _generated_files(folder: Path) -> set[str]:
    """Return the names of the files in `folder` that carry the generator's mark."""
    candidates = [path for pattern in _GENERATED for path in folder.glob(pattern)]
    return {
        path.relative_to(folder).as_posix()
        for path in candidates
        if path.is_file() and _is_marked(_head(path))
    }


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)


def _is_marked(content: bytes) -> bool:
    return any(MARK.encode() in line for line in content.splitlines()[:3])
