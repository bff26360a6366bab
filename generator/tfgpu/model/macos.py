"""What CUDA needs of a Mac: its toolkits, its driver and the releases of macOS that take them."""

from collections.abc import Mapping
from dataclasses import dataclass

from tfgpu.files.document import Text
from tfgpu.files.yaml_tree import NOWHERE, Location
from tfgpu.model.facts import Name, Sha256, Url
from tfgpu.model.version import Version

FILE = "macos/platform.yaml"


class Symbol(Text):
    pattern = r"[a-z][a-z_]*"
    form = "Homebrew's name for a macOS release; write it as in high_sierra"


class DeepPath(Text):
    """A cask deletes it as root, so a slip such as /usr/local must not pass."""

    pattern = r"(/\w[\w .+-]*){3,}"
    form = "an absolute path at least three levels deep"


@dataclass(frozen=True, kw_only=True)
class Homebrew:
    last: Version
    names_removed: str


@dataclass(frozen=True, kw_only=True)
class Installer:
    program: str
    arguments: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Driver:
    library: DeepPath
    kernel_extension: str
    launchd_jobs: tuple[str, ...]
    files: tuple[DeepPath, ...]


@dataclass(frozen=True, kw_only=True)
class Clang:
    newest: Version
    tools: str
    folder: str


@dataclass(frozen=True, kw_only=True)
class Toolkit:
    version: Version
    url: Url
    sha256: Sha256
    folder: DeepPath
    macos: tuple[Version, ...]
    clang: Clang
    where: Location = NOWHERE


@dataclass(frozen=True, kw_only=True)
class Platform:
    sources: Mapping[Name, str]
    releases: Mapping[Version, Symbol]
    homebrew: Homebrew
    installer: Installer
    driver: Driver
    toolkits: Mapping[Version, Toolkit]
