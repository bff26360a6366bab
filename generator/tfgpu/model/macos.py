"""What CUDA needs of a Mac: its toolkits, its driver and the releases of macOS that take them."""

from dataclasses import dataclass

from tfgpu.files.document import Entries, Items, Record, Text
from tfgpu.files.yaml_tree import NOWHERE, Location
from tfgpu.model.facts import Name, Sha256, Url
from tfgpu.model.version import Version

FILE = "macos/platform.yaml"


class Symbol(Text):
    pattern = r"[a-z][a-z_]*"
    form = "Homebrew's name for a macOS release; write it as in high_sierra"


class DeepPath(Text):
    """A path that a cask deletes as root, so a slip such as /usr/local must not pass."""

    pattern = r"(/\w[\w .+-]*){3,}"
    form = "an absolute path at least three levels deep"


@dataclass(frozen=True, kw_only=True)
class Homebrew(Record):
    last: Version
    names_removed: str


@dataclass(frozen=True, kw_only=True)
class Installer(Record):
    program: str
    arguments: Items[str]


@dataclass(frozen=True, kw_only=True)
class Driver(Record):
    library: DeepPath
    kernel_extension: str
    launchd_jobs: Items[str]
    files: Items[DeepPath]


@dataclass(frozen=True, kw_only=True)
class Clang(Record):
    newest: Version
    tools: str
    folder: str


@dataclass(frozen=True, kw_only=True)
class Toolkit(Record):
    version: Version
    url: Url
    sha256: Sha256
    folder: DeepPath
    macos: Items[Version]
    clang: Clang
    where: Location = NOWHERE


@dataclass(frozen=True, kw_only=True)
class Platform(Record):
    sources: Entries[Name, str]
    releases: Entries[Version, Symbol]
    homebrew: Homebrew
    installer: Installer
    driver: Driver
    toolkits: Entries[Version, Toolkit]
