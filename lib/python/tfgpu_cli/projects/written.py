"""Brings a folder of the user's up to date, and replaces only what we wrote there and they have not changed.

A record in the folder has the checksum of each file that we wrote. New files are written aside first, with their
record, so a full disk changes nothing, and the run after a killed one knows every file that it finds.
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


class Link(str):
    """The target of a symbolic link."""


Content = Union[bytes, Link]


def checksum(content: Content) -> str:
    """Git may check a file out with other line ends, which is no change of the user's."""
    if isinstance(content, Link):
        return f"link to {content}"
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def read(path: Path) -> Content:
    return Link(os.readlink(path)) if path.is_symlink() else path.read_bytes()


def files_in(folder: Path) -> Iterator[Path]:
    """Links are among them, and are not followed."""
    for path in folder.iterdir():
        yield from files_in(path) if path.is_dir() and not path.is_symlink() else [path]


def is_free(folder: Path) -> bool:
    """New, empty, or left by a run that was cut short."""
    return (
        not folder.exists()
        or (folder / ASIDE).is_dir()
        or (folder.is_dir() and not any(files_in(folder)))
    )


class Folder:
    """`ours` has the checksums with which each file may be replaced or removed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ours: Dict[str, Set[str]] = defaultdict(set)
        self.recorded = self._read_record(path / RECORD)
        for record in [self.recorded, *map(self._read_record, path.glob(f"{ASIDE}/*/{RECORD}"))]:
            for name, digest in record.items():
                self.ours[name].add(digest)

    def claim(self, name: str) -> None:
        """Whatever the file holds now, if it is there, is ours."""
        with contextlib.suppress(OSError):
            self.ours[name].add(checksum(read(self.path / name)))

    def claim_unrecorded(self, files: Mapping[str, Content], site: str = "") -> None:
        """For a folder of a release that kept no record. On a full disk it left empty files."""
        for line in Path(__file__).with_name("unrecorded.sha256").read_text().splitlines():
            digest, name = line.split()
            self.ours[site + name if name.startswith("tfgpu_") else name].add(digest)
        for name in files:
            self.ours[name].add(checksum(b""))

    def update(self, files: Mapping[str, Content], optional: Container[str] = ()) -> None:
        """A file that the user has changed stays, if it is `optional` or we have nothing new for it.

        Any other that we would replace is named in an error, before anything is written.
        """
        stale = [
            name
            for name in self.ours
            if name not in files and self._present(name, set()) in self.ours[name]
        ]
        record = {name: checksum(content) for name, content in files.items()}
        found = {name: self._present(name, set(stale)) for name in files}
        different = [name for name in files if found[name] != record[name]]
        theirs = [name for name in different if found[name] and found[name] not in self.ours[name]]
        in_the_way = [
            name
            for name in theirs
            if name not in optional and record[name] != self.recorded.get(name)
        ]
        if in_the_way:
            raise TfgpuError(
                "\n  ".join(
                    [f"These files in {self.path} have changes that would be lost:", *in_the_way]
                )
                + "\nNothing was written. Move them away, run this again, and then carry your changes over."
            )
        changed = {name: files[name] for name in different if name not in theirs}
        text = json.dumps({"format": FORMAT, "files": record}, indent=2) + "\n"
        if self._present(RECORD, set()) != checksum(text.encode()) or changed or stale:
            self._replace({**changed, RECORD: text.encode()}, stale)
        shutil.rmtree(self.path / ASIDE, ignore_errors=True)
        if theirs:
            console.warn(
                f"Kept your own {', '.join(theirs)}. To get ours, delete the file and run this again."
            )

    def _read_record(self, path: Path) -> Dict[str, str]:
        """Without a sound record, as after a merge conflict, no file is taken for ours by mistake."""
        try:
            record = json.loads(path.read_bytes())
            if record["format"] > FORMAT:
                raise TfgpuError(
                    f"A newer release of tfgpu wrote {self.path}. Upgrade tfgpu, and run this again."
                )
            return {
                name: str(each)
                for name, each in record["files"].items()
                if not {"", ".."} & {*name.split("/")}
            }
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    def _present(self, name: str, stale: Set[str]) -> Optional[str]:
        """The checksum of what is there once the `stale` files have gone."""
        path = self.path / name
        if not os.path.lexists(path) or any(str(parent) in stale for parent in Path(name).parents):
            return None
        if path.is_dir() and not path.is_symlink():
            return (
                "folder"
                if any(str(each.relative_to(self.path)) not in stale for each in files_in(path))
                else None
            )
        return checksum(read(path))

    def _replace(self, files: Mapping[str, Content], stale: List[str]) -> None:
        aside = self._write_aside(files)
        for name in reversed(stale):
            (self.path / name).unlink()
            with contextlib.suppress(OSError):
                os.removedirs((self.path / name).parent)
        for name in files:
            target = self.path / name
            if target.is_dir() and not target.is_symlink():
                shutil.rmtree(target)  # It holds only empty folders.
            target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(aside / name, target)

    def _write_aside(self, files: Mapping[str, Content]) -> Path:
        (self.path / ASIDE).mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as undo:
            if not any((self.path / ASIDE).iterdir()):
                undo.callback(os.rmdir, self.path / ASIDE)
            aside = Path(tempfile.mkdtemp(dir=self.path / ASIDE))
            undo.callback(shutil.rmtree, aside)
            for name, content in files.items():
                path = aside / name
                path.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Link):
                    path.symlink_to(content)
                else:
                    path.write_bytes(content)
                    if content.startswith(b"#!"):
                        path.chmod(0o755)
            undo.pop_all()
        return aside
