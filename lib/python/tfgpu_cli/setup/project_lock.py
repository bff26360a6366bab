"""pylock.tfgpu.toml: the packages of an environment, for the project to commit.

It is the standard's format (PEP 751), with what setup needs besides in `[tool.tfgpu]`. It has no
CUDA, which depends on the card. Versions and hashes are followed. Addresses are not, since the
file comes with a repository.
"""

import dataclasses
import os
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.setup import names, pylock
from tfgpu_cli.setup.imported import Imported
from tfgpu_cli.setup.pins import Pins
from tfgpu_cli.setup.reading.files import Location, ProjectFiles
from tfgpu_cli.setup.reading.listing import Change, ProjectRequirement
from tfgpu_cli.setup.reading.project import Project
from tfgpu_cli.setup.resolution import Resolution
from tfgpu_stack import redaction

FILE = "pylock.tfgpu.toml"
_FORMAT = 1
_HERE = Location(FILE)
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_HASH = re.compile(r"sha256:[0-9a-f]{64}")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
# A Git URL up to its revision, and what follows that.
_GIT_URL = re.compile(r"(git\+\w+://[^/]*/[^@#]*)(?:@[^#]*)?(#.*)?")


@dataclass(frozen=True)
class LockedPin(ProjectRequirement):
    """A line of the lock. Unlike those of other tools' locks, it is not relaxed unasked."""


@dataclass(frozen=True)
class ProjectLock:
    python: str
    # An exact pin for each package from an index.
    pins: dict[str, LockedPin]
    # The commit of each Git repository, by its host and path.
    commits: dict[str, str]
    # The project's requirements that the locked environment knowingly does not meet.
    not_followed: frozenset[str]
    keras_2: bool

    @property
    def versions(self) -> dict[str, str]:
        return {name: _version(pin) for name, pin in self.pins.items()}

    def outdated_by(self, project: Project) -> list[ProjectRequirement]:
        """Returns the project's lines that were added or changed after the lock was written."""
        return [
            line
            for line in project.requirements
            if not (isinstance(line, Imported) or str(line) in self.not_followed)
            and not self._meets(line)
        ]

    def apply(self, project: Project, exactly: bool) -> Project:
        """Returns the project with the lock's release and Python, and `exactly` its packages."""
        kept = []
        changes = []
        for line in project.requirements:
            if str(line) in self.not_followed and not (self._pin_for(line) and self._meets(line)):
                pin = self._pin_for(line)
                instead = str(pin) if pin else None
                why = f"{FILE} was written without it"
                changes.append(Change(str(line), line.location, why, instead))
            elif not (isinstance(line, Imported) and self._pin_for(line) and exactly):
                kept.append(self._at_commit(line))

        outdated = self.outdated_by(project)
        for pin in self.pins.values():
            keeps_release = pin.is_tensorflow and not any(line.is_tensorflow for line in outdated)
            if exactly or keeps_release:
                kept.append(pin)
        return dataclasses.replace(
            project,
            files=[FILE, *project.files],
            requirements=kept,
            urls=[self._url_at_commit(url) for url in project.urls],
            pythons=[(SpecifierSet(f"=={self.python}.*"), _HERE), *project.pythons],
            untranslated=[*project.untranslated, *changes],
        )

    def _pin_for(self, line: ProjectRequirement) -> ProjectRequirement | None:
        if line.is_tensorflow:
            return next(pin for pin in self.pins.values() if pin.is_tensorflow)
        return self.pins.get(line.name)

    def _meets(self, line: ProjectRequirement) -> bool:
        if line.requirement.url or not line.applies_on(self.python):
            return True
        pin = self._pin_for(line)
        if not pin:
            return line.constraint
        return line.requirement.specifier.contains(_version(pin), prereleases=True)

    def _at_commit(self, line: ProjectRequirement) -> ProjectRequirement:
        if not line.requirement.url:
            return line
        requirement = Requirement(str(line.requirement))
        requirement.url = self._url_at_commit(line.requirement.url)
        return dataclasses.replace(line, requirement=requirement)

    def _url_at_commit(self, url: str) -> str:
        """Returns the project's own URL, with the lock's commit if it names no other."""
        match = _GIT_URL.fullmatch(url)
        commit = self.commits.get(_git_key(url))
        if not (match and commit):
            return url
        return f"{match[1]}@{commit}{match[2] or ''}"


def read(folder: Path, trusted: bool) -> ProjectLock | None:
    """Returns the project's lock, if it has one."""
    path = folder / FILE
    if not os.path.lexists(path):
        return None
    file = ProjectFiles(folder, (), trusted).open(path, is_long=True)
    try:
        stored = tomllib.loads(file.text)
        if stored["tool"]["tfgpu"]["format"] > _FORMAT:
            raise TfgpuError(f"{FILE} was written by a later tfgpu. Upgrade tfgpu.")
        return _parse(stored)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{FILE} is not as `setup --lock` writes it, perhaps after a merge. "
            "Restore it, or delete it and run setup with --lock."
        ) from None


def text(
    resolution: Resolution, pins: Pins, not_followed: Iterable[str], earlier: ProjectLock | None
) -> str:
    """Returns the file's content for these packages."""
    import tomli_w  # Few runs need it.

    packages = [package for name, package in sorted(resolution.packages.items()) if name != "pip"]
    # A URL that the earlier lock has set to a commit no longer shows the project's own revision.
    key_of = {commit: key for key, commit in earlier.commits.items()} if earlier else {}
    commits = {}
    for package in packages:
        if package.url and package.revision and _GIT_URL.fullmatch(package.url):
            commits[key_of.get(package.revision, _git_key(package.url))] = package.revision
    own = {
        "format": _FORMAT,
        "python": pins.python,
        "keras-2": pins.keras_2,
        "not-followed": sorted(redaction.clean(line) for line in set(not_followed)),
        "commits": commits,
    }
    document = {
        "lock-version": "1.0",
        "created-by": "tfgpu",
        "requires-python": f"=={pins.python}.*",
        "environments": ["sys_platform == 'linux' and platform_machine == 'x86_64'"],
        "packages": [pylock.for_sharing(package.entry) for package in packages],
        "tool": {"tfgpu": own},
    }
    return tomli_w.dumps(document)


def _parse(stored: dict[str, Any]) -> ProjectLock:
    """Raises ValueError and the like for anything that `write` would not have written."""
    own = stored["tool"]["tfgpu"]
    pins = {}
    for package in stored["packages"]:
        name = _checked(_NAME, package["name"])
        hashes = tuple(_checked(_HASH, value) for value in pylock.hashes_of(package))
        is_from_index = "wheels" in package or "sdist" in package
        # Another framework's CUDA follows from that framework's version.
        if is_from_index and not names.is_cuda(name):
            requirement = Requirement(f"{name}=={Version(package['version'])}")
            pins[name] = LockedPin(requirement, _HERE, hashes)
    if not any(pin.is_tensorflow for pin in pins.values()):
        raise ValueError("no TensorFlow")
    return ProjectLock(
        python=_checked(re.compile(r"3\.\d+"), own["python"]),
        pins=pins,
        commits={key: _checked(_COMMIT, commit) for key, commit in own["commits"].items()},
        not_followed=frozenset(own["not-followed"]),
        keras_2=bool(own["keras-2"]),
    )


def _checked(pattern: re.Pattern[str], value: str) -> str:
    if not pattern.fullmatch(value):
        raise ValueError(value)
    return value


def _version(pin: ProjectRequirement) -> str:
    return str(pin.requirement.specifier).removeprefix("==")


def _git_key(url: str) -> str:
    """Returns a Git URL's host, path and revision. A line with another revision is not locked."""
    parts = urlsplit(url)
    return f"{parts.hostname}{parts.path}"
