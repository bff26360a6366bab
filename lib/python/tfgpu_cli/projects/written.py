"""Updates a folder of the user's, and replaces only what we wrote there and they have not changed.

A record in the folder has the checksum of each file that we wrote. New files are written aside
first, with their record, so a full disk changes nothing, and the run after a killed one knows every
file that it finds. A file's name is its path within the folder.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Container, Dict, Iterator, List, Mapping, Optional, Set, Union

from tfgpu_cli import console
from tfgpu_cli.errors import TfgpuError

RECORD = "tfgpu-written.json"
FORMAT = 1
ASIDE = ".tfgpu-new"
# The checksums of what the releases that kept no record wrote alike into every folder.
_UNRECORDED = Path(__file__).with_name("unrecorded.sha256")


class Link(str):
    """The target of a symbolic link."""


Content = Union[bytes, Link]


def checksum(content: Content) -> str:
    """Returns what the record holds for a file or a link."""
    if isinstance(content, Link):
        return f"link to {content}"
    # Git may check a file out with other line ends, which is no change of the user's.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def read(path: Path) -> Content:
    if path.is_symlink():
        return Link(os.readlink(path))
    return path.read_bytes()


def files_in(folder: Path) -> Iterator[Path]:
    """Yields all the files below a folder. Links are among them, and are not followed."""
    for path in folder.iterdir():
        if _is_real_folder(path):
            yield from files_in(path)
        else:
            yield path


def names_in(folder: Path) -> List[str]:
    """Returns the name of each file below a folder."""
    return [str(path.relative_to(folder)) for path in files_in(folder)]


def is_free(folder: Path) -> bool:
    """Whether the folder is new, empty, or left by a run that was cut short."""
    if not folder.exists() or (folder / ASIDE).is_dir():
        return True
    return folder.is_dir() and not any(files_in(folder))


class Folder:
    """A folder that we write into.

    `recorded` is its record. `ours` has the checksums with which each file may be replaced or
    removed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.recorded = self._read_record(path / RECORD)
        self.ours: Dict[str, Set[str]] = defaultdict(set)
        of_killed_runs = [self._read_record(file) for file in path.glob(f"{ASIDE}/*/{RECORD}")]
        for record in [self.recorded, *of_killed_runs]:
            for name, digest in record.items():
                self.ours[name].add(digest)

    def claim(self, name: str) -> None:
        """Takes whatever the file holds now, if it is there, for ours."""
        with contextlib.suppress(OSError):
            self.ours[name].add(checksum(read(self.path / name)))

    def claim_unrecorded(self, files: Mapping[str, Content], site: str = "") -> None:
        """Takes for ours what a release that kept no record wrote. Its modules lie under `site`."""
        for line in _UNRECORDED.read_text().splitlines():
            digest, name = line.split()
            if name.startswith("tfgpu_"):
                name = site + name
            self.ours[name].add(digest)
        # On a full disk such a release left empty files.
        for name in files:
            self.ours[name].add(checksum(b""))

    def update(
        self,
        files: Mapping[str, Content],
        optional: Container[str] = (),
        merged: Optional[Mapping[str, Content]] = None,
    ) -> None:
        """Writes these files, and removes those of ours that are no longer among them.

        A file that the user has changed stays, if it is `optional` or we have nothing new for it.
        Any other that we would replace is named in an error, before anything is written.
        `merged` has files with the user's changes carried over. They are written in place of
        ours, and the record still has ours, so that the changes stay known as the user's.
        """
        stale = {name for name in self.ours if name not in files and self._is_ours(name)}
        record = {name: checksum(content) for name, content in files.items()}
        to_write = {}
        users = []
        for name, content in files.items():
            present = self._checksum_after_removing(name, stale)
            if merged and name in merged:
                if present != checksum(merged[name]):
                    to_write[name] = merged[name]
                continue
            if present == record[name]:
                continue
            if present is None or present in self.ours[name]:
                to_write[name] = content
            else:
                users.append(name)
        has_news = [name for name in users if record[name] != self.recorded.get(name)]
        self._refuse_to_overwrite([name for name in has_news if name not in optional])

        record_file = json.dumps({"format": FORMAT, "files": record}, indent=2).encode() + b"\n"
        if to_write or stale or self._checksum(RECORD) != checksum(record_file):
            # The record goes last, so that the old one holds until all else is in place.
            self._replace({**to_write, RECORD: record_file}, stale)
        shutil.rmtree(self.path / ASIDE, ignore_errors=True)
        if users:
            console.warn(
                f"Kept your own {', '.join(users)}. "
                "To get ours, delete the file and run this again."
            )

    def _refuse_to_overwrite(self, names: List[str]) -> None:
        if not names:
            return
        lines = [
            *console.section(f"These files in {self.path} have changes that would be lost", names),
            "Nothing was written. Move them away, run this again, and then carry your changes "
            "over.",
        ]
        raise TfgpuError("\n".join(lines))

    def _read_record(self, path: Path) -> Dict[str, str]:
        """Returns nothing for a damaged record, as after a merge, so that no file seems ours."""
        try:
            record = json.loads(path.read_bytes())
            if record["format"] > FORMAT:
                raise TfgpuError(
                    f"A newer release of tfgpu wrote {self.path}. "
                    "Upgrade tfgpu, and run this again."
                )
            listed = record["files"].items()
            return {name: str(digest) for name, digest in listed if _stays_inside(name)}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    def _is_ours(self, name: str) -> bool:
        return self._checksum(name) in self.ours[name]

    def _checksum(self, name: str) -> Optional[str]:
        return self._checksum_after_removing(name, set())

    def _checksum_after_removing(self, name: str, stale: Set[str]) -> Optional[str]:
        """Returns the checksum of whatever will be there once the stale files have gone."""
        path = self.path / name
        is_below_stale_link = any(str(parent) in stale for parent in Path(name).parents)
        if is_below_stale_link or not os.path.lexists(path):
            return None
        if not _is_real_folder(path):
            return checksum(read(path))
        if all(f"{name}/{inner}" in stale for inner in names_in(path)):
            return None
        return "folder"

    def _replace(self, files: Mapping[str, Content], stale: Set[str]) -> None:
        aside = self._write_aside(files)
        # In this order a file goes before any link that its path leads through.
        for name in sorted(stale, reverse=True):
            (self.path / name).unlink()
            with contextlib.suppress(OSError):
                os.removedirs((self.path / name).parent)
        for name in files:
            target = self.path / name
            if _is_real_folder(target):
                # It holds only empty folders.
                shutil.rmtree(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(aside / name, target)

    def _write_aside(self, files: Mapping[str, Content]) -> Path:
        """Writes the files into a new folder, which it returns. A failure leaves nothing."""
        parent = self.path / ASIDE
        parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as undo:
            if not any(parent.iterdir()):
                undo.callback(os.rmdir, parent)
            aside = Path(tempfile.mkdtemp(dir=parent))
            undo.callback(shutil.rmtree, aside)
            for name, content in files.items():
                _write(aside / name, content)
            undo.pop_all()
        return aside


def _write(path: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Link):
        path.symlink_to(content)
        return
    path.write_bytes(content)
    if content.startswith(b"#!"):
        path.chmod(0o755)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _stays_inside(name: str) -> bool:
    parts = name.split("/")
    return "" not in parts and ".." not in parts
