"""Brings a folder into line with the rendered files: all of them, or, if anything fails, none."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfgpu.errors import InputError, TfgpuError
from tfgpu.files.output import MARK

_GENERATED = ("Formula/*", "Casks/*", "lib/data/*", "docs/*")


@dataclass(frozen=True)
class Changes:
    write: Mapping[str, bytes]
    remove: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.write or self.remove)


def changes(folder: Path, files: Mapping[str, bytes]) -> Changes:
    """Only a file that carries the generator's mark is ever removed, or replaced by one that does."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    try:
        present = {
            name: (folder / name).read_bytes() for name in files if (folder / name).is_file()
        }
        candidates = (
            path for pattern in _GENERATED for path in folder.glob(pattern) if path.is_file()
        )
        marked = {
            path.relative_to(folder).as_posix() for path in candidates if _is_marked(_head(path))
        }
    except OSError as error:
        raise TfgpuError(f"{error.filename} cannot be read: {error.strerror}.") from error
    if foreign := [
        name
        for name, old in present.items()
        if old and _is_marked(files[name]) and not _is_marked(old)
    ]:
        raise TfgpuError(
            f"The generator did not write {', '.join(foreign)} in {folder}. Move that away first."
        )
    write = {name: content for name, content in files.items() if present.get(name) != content}
    return Changes(write, tuple(sorted(marked - set(files))))


def apply(folder: Path, change: Changes) -> None:
    """Everything is written aside first. The renames that follow are undone if one fails or is interrupted."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tfgpu-", dir=folder) as name:
            _swap(folder, Path(name), change)
    except OSError as error:
        raise TfgpuError(
            f"{folder} cannot be written, and is as it was: {error}. Fix that and run again."
        ) from error


def write_file(path: Path, text: str) -> None:
    """Replace one file, whole or not at all."""
    apply(path.parent, Changes(write={path.name: text.encode()}, remove=()))


def _swap(folder: Path, scratch: Path, change: Changes) -> None:
    names = [*change.write, *change.remove]
    for number, name in enumerate(names):
        if name in change.write:
            (scratch / f"new{number}").write_bytes(change.write[name])
            (scratch / f"new{number}").chmod(0o755 if name.startswith("cmd/") else 0o644)
        if (folder / name).exists():
            shutil.copy2(folder / name, scratch / f"old{number}")
    started = 0
    try:
        for number, name in enumerate(names):
            started += 1
            if name in change.write:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(scratch / f"new{number}", folder / name)
            else:
                (folder / name).unlink()
    except BaseException:
        for number, name in enumerate(names[:started]):
            if (scratch / f"old{number}").exists():
                os.replace(scratch / f"old{number}", folder / name)
            elif (folder / name).is_file():
                (folder / name).unlink()
        raise


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)


def _is_marked(content: bytes) -> bool:
    return any(MARK.encode() in line for line in content.splitlines()[:3])
