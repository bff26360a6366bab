"""A stack's lock: every package by SHA-256, with no URL, and what was measured in them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfgpu.files import output
from tfgpu.files.document import Count, Entries, Items, Record, Scalar, Text
from tfgpu.files.yaml_tree import NOWHERE, Location
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name, Sha256
from tfgpu.model.version import Version


class Word(Text):
    """A package's name or version, or a library's name."""

    pattern = r"[A-Za-z0-9_][A-Za-z0-9._+!-]*"
    form = "a package's name or version"


class FileName(Text):
    """A package's file name. That of a conda package has its platform's folder in front."""

    pattern = r"([a-z0-9-]+/)?[A-Za-z0-9_][A-Za-z0-9._+!-]*"
    form = "a package's file name"


class InstalledPath(Text):
    """A path that cannot lead out of site-packages."""

    pattern = r"(\w[\w.-]*/)+\w[\w.-]*"
    form = "a path inside site-packages"


@dataclass(frozen=True)
class AdaptedFile(Record):
    """A library of the wheel, with its checksum before and after it is adapted."""

    file: InstalledPath
    original: Sha256
    sha256: Sha256


@dataclass(frozen=True)
class Package(Record):
    name: Word
    version: Word
    file: FileName
    sha256: Sha256
    size: Count


@dataclass(frozen=True)
class PinnedArchive(Record):
    """An archive by checksum. Its size is known only where `tfgpu lock` downloaded it."""

    file: Word
    sha256: Sha256
    size: Count | None = None


@dataclass(frozen=True, order=True)
class Ptx(Record):
    """`exact` PTX (such as sm_90a) runs on that one capability."""

    capability: Capability
    version: Version
    exact: bool = False


@dataclass(frozen=True, order=True)
class Kernels(Record):
    """What one part of TensorFlow, cuDNN or cuBLAS holds. A card has to be served by every part.

    `exact_sm` is machine code (such as sm_100a) that runs on that one capability.
    """

    package: Word
    sm: Items[Capability]
    ptx: Items[Ptx]
    exact_sm: Items[Capability] = ()


@dataclass(frozen=True)
class Inputs(Record):
    """What was asked for. A lock whose inputs differ from its stack's is out of date."""

    python: Version
    pip: Items[str] = ()
    without: Items[str] = ()
    conda: Items[str] = ()
    toolchain: Items[str] = ()
    archives: Items[str] = ()
    headers: Items[str] = ()
    runtime: Items[str] = ()


@dataclass(frozen=True)
class Rehearsal(Record):
    """One run against the rehearsal driver, on the packages that have this `fingerprint`.

    `failure` is the error that ended it. Without `virtual_memory` the card was played as a vGPU.
    """

    capability: Capability
    fingerprint: Word
    virtual_memory: bool = True
    failure: str | None = None


@dataclass(frozen=True)
class Lock(Record):
    revision: Count
    inputs: Inputs
    conda: Items[Package] = ()
    toolchain: Items[Package] = ()
    pip: Items[Package] = ()
    archives: Entries[Name, PinnedArchive] = field(default_factory=dict)
    kernels: Items[Kernels] = ()
    libraries: Items[Word] = ()
    where: Location = field(default=NOWHERE, compare=False)
    rehearsals: Items[Rehearsal] = ()
    # The wheel that gives libtensorflow its C headers, where its own has none.
    headers: Items[Package] = ()
    adapted: Items[AdaptedFile] = ()
    # The wheel whose compiled libraries take the place of those in TensorFlow's own.
    runtime: Items[Package] = ()

    @property
    def fingerprint(self) -> Word:
        """A short hash of all that a keg is filled with."""
        files: list[Package | PinnedArchive | AdaptedFile]
        files = [*self.conda, *self.pip, *self.runtime, *self.archives.values(), *self.adapted]
        checksums = " ".join(sorted(file.sha256 for file in files))
        return Word(hashlib.sha256(checksums.encode()).hexdigest()[:16])

    @property
    def current_rehearsals(self) -> tuple[Rehearsal, ...]:
        """The rehearsals that were run on the packages that are locked now."""
        fingerprint = self.fingerprint
        return tuple(run for run in self.rehearsals if run.fingerprint == fingerprint)

    @property
    def cudnn(self) -> Version | None:
        """The cuDNN release among the packages."""
        for package in self.pip + self.conda:
            if "cudnn" in package.name.split("-"):
                return Version.parse(package.version)
        return None


def as_json(record: Record, format_version: int = 1) -> str:
    """Return the text of a file that `document.read` reads back as this record."""
    return output.json_lines({"format": format_version, **_stored_fields(record)})


def lock_path(matrix: Path, stack: str) -> Path:
    return matrix / "locks" / f"{stack}.json"


def _stored_fields(record: Record) -> dict[str, object]:
    return {name: _plain(value) for name, value in vars(record).items() if name != "where"}


def _plain(value: object) -> object:
    """Return a field's value in JSON's types."""
    if isinstance(value, Scalar):
        return str(value)
    if isinstance(value, Record):
        return _stored_fields(value)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return value
