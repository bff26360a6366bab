"""A stack's lock: every package by SHA-256, with no address, and what was measured in them."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfgpu.files import output
from tfgpu.files.document import Text
from tfgpu.files.yaml_tree import NOWHERE, Location
from tfgpu.model.capability import Capability
from tfgpu.model.facts import Name, Sha256
from tfgpu.model.version import Version


class Word(Text):
    """A package's name or version, or a library's name."""

    pattern = r"[A-Za-z0-9_][A-Za-z0-9._+!-]*"
    form = "a package's name or version"


class FileName(Text):
    """A conda package's has its platform folder in front."""

    pattern = r"([a-z0-9-]+/)?[A-Za-z0-9_][A-Za-z0-9._+!-]*"
    form = "a package's file name"


class InstalledPath(Text):
    """It cannot lead out of site-packages."""

    pattern = r"(\w[\w.-]*/)+\w[\w.-]*"
    form = "a path inside site-packages"


@dataclass(frozen=True)
class AdaptedFile:
    """A library of the wheel, with its checksum before and after it is adapted."""

    file: InstalledPath
    original: Sha256
    sha256: Sha256


@dataclass(frozen=True)
class Package:
    name: Word
    version: Word
    file: FileName
    sha256: Sha256
    size: int


@dataclass(frozen=True)
class PinnedArchive:
    """The size is known only where `tfgpu lock` downloaded the file."""

    file: Word
    sha256: Sha256
    size: int | None = None


@dataclass(frozen=True, order=True)
class Ptx:
    """`exact` PTX (such as sm_90a) runs on that one capability."""

    capability: Capability
    version: Version
    exact: bool = False


@dataclass(frozen=True, order=True)
class Kernels:
    """What one part of TensorFlow, cuDNN or cuBLAS holds. A card has to be served by every part.

    `exact_sm` is machine code (such as sm_100a) that runs on that one capability.
    """

    package: Word
    sm: tuple[Capability, ...]
    ptx: tuple[Ptx, ...]
    exact_sm: tuple[Capability, ...] = ()


@dataclass(frozen=True)
class Inputs:
    """What was asked for. A lock whose inputs differ from its stack's is out of date."""

    python: Version
    pip: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    toolchain: tuple[str, ...] = ()
    archives: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rehearsal:
    """One run against the rehearsal driver, on the packages that have this `fingerprint`.

    `failure` is the error that ended it. Without `virtual_memory` the card was played as a vGPU.
    """

    capability: Capability
    fingerprint: Word
    virtual_memory: bool = True
    failure: str | None = None


@dataclass(frozen=True)
class Lock:
    revision: int
    inputs: Inputs
    conda: tuple[Package, ...] = ()
    toolchain: tuple[Package, ...] = ()
    pip: tuple[Package, ...] = ()
    archives: Mapping[Name, PinnedArchive] = field(default_factory=dict)
    kernels: tuple[Kernels, ...] = ()
    libraries: tuple[Word, ...] = ()
    where: Location = field(default=NOWHERE, compare=False)
    rehearsals: tuple[Rehearsal, ...] = ()
    headers: tuple[
        Package, ...
    ] = ()  # the wheel that lends libtensorflow its C headers, where its own has none
    adapted: tuple[AdaptedFile, ...] = ()

    @property
    def fingerprint(self) -> Word:
        """Changes with what a keg is filled with."""
        files: list[Package | PinnedArchive | AdaptedFile]
        files = [*self.conda, *self.pip, *self.archives.values(), *self.adapted]
        return Word(
            hashlib.sha256(" ".join(sorted(file.sha256 for file in files)).encode()).hexdigest()[
                :16
            ]
        )

    @property
    def current_rehearsals(self) -> tuple[Rehearsal, ...]:
        return tuple(each for each in self.rehearsals if each.fingerprint == self.fingerprint)

    @property
    def cudnn(self) -> Version | None:
        """The cuDNN release among the packages."""
        found = [package.version for package in self.pip + self.conda if is_cudnn(package.name)]
        return Version.parse(found[0]) if found else None


def as_json(record: object, format_version: int = 1) -> str:
    """A dataclass as a file that `document.read` reads back."""
    return output.json_lines({"format": format_version, **_fields(record)})


def is_cudnn(package: str) -> bool:
    return "cudnn" in package.split("-")


def lock_path(matrix: Path, stack: str) -> Path:
    return matrix / "locks" / f"{stack}.json"


def _fields(record: object) -> dict[str, object]:
    assert dataclasses.is_dataclass(record)
    return {
        each.name: _plain(getattr(record, each.name))
        for each in dataclasses.fields(record)
        if each.compare
    }


def _plain(value: object) -> object:
    if isinstance(value, Capability | Version):
        return str(value)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return _fields(value) if dataclasses.is_dataclass(value) else value
