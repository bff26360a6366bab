"""What the user has added to an environment, and how it gets into the next one."""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tfgpu_cli import console
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import contents, dependencies, names
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.marker import Marker
from tfgpu_stack.packages import Package

# `setup.py develop` lists editable packages here. It is written anew as they are installed.
_DEVELOP_FILES = (".egg-link", "/easy-install.pth")


@dataclass(frozen=True)
class Addition:
    """A package that the user installed. `line` asks for the very same again.

    It is read from the environment each time, and never stored, since a URL may hold a secret.
    """

    name: str
    line: str
    is_from_index: bool
    # None for the link that `setup.py develop` leaves.
    package: Package | None = None


def added_packages(folder: Path, marker: Marker) -> list[Addition]:
    """Returns the packages that the user installed, beside setup's or in place of them.

    Another build of TensorFlow is left out: it would replace the one that runs on the card.
    """
    added = []
    for name, package in contents.installed(folder).items():
        if marker.is_users(package) and name not in names.TENSORFLOWS:
            direct = _direct_line(package)
            line = direct or f"{name}=={package.version}"
            added.append(Addition(name, line, is_from_index=not direct, package=package))
    return added + _in_development(folder)


def missing_from(new: Path, old: Path, marker: Marker) -> list[str]:
    """Returns the packages and files that the user added to `old` or edited, and `new` lacks."""
    present = {*contents.installed(new), *(addition.name for addition in _in_development(new))}
    missing = [added.name for added in added_packages(old, marker) if added.name not in present]
    for path in _users_files(old):
        if not _is_same(old / path, _counterpart(path, old, new)):
            missing.append(path)
    return missing


def carry_files(old: Path, new: Path) -> list[str]:
    """Copies the user's own files and links, and returns their paths in the new environment.

    A file in the folder of a package is not copied, and neither is an edit: the package may be of
    another version now, and the edit may be the damage that is being repaired.
    """
    site = contents.site_packages(new)
    taken = {site / name for name in os.listdir(site)}
    setups = contents.listed_paths(old)
    copied = []
    for path in _users_files(old):
        source = old / path
        target = _counterpart(path, old, new)
        is_copyable = source.is_symlink() or source.is_file()
        is_free = not os.path.lexists(target) and taken.isdisjoint(target.parents)
        if is_copyable and is_free and path not in setups:
            _copy(source, target)
            copied.append(str(target.relative_to(new)))
    return copied


class PackageCarrier:
    """Brings the user's packages into a new environment, without changing what setup resolved.

    `marker` is the old environment's. `bounds` are what TensorFlow and the project require.
    """

    def __init__(
        self,
        old: Path,
        new: Path,
        marker: Marker,
        python: str,
        bounds: Sequence[Requirement],
        clients: Clients,
    ) -> None:
        self._old = old
        self._new = new
        self._marker = marker
        self._setups = marker.packages
        self._python = python
        self._bounds = bounds
        self._clients = clients
        self._resolved = contents.versions(new)
        self._old_versions = contents.versions(old)
        # The versions that may not change, and the additions that uv has installed so far.
        self._fixed = dict(self._resolved)
        self._accepted: list[str] = []

    def carry(self) -> list[str]:
        """Returns the names of the packages that it brought. It warns of any that it could not."""
        for name in self._old_versions:
            if name in names.TENSORFLOWS and name not in (*self._setups, *self._resolved):
                console.warn(f"You had installed {name}. It replaces TensorFlow, and was left out.")
        added = added_packages(self._old, self._marker)
        if not added:
            return []

        self._clients.progress.step("Installing the packages that you had added")
        for addition in added:
            if addition.name in self._resolved:
                self._replace_setups(addition)
        others = [addition for addition in added if addition.name not in self._resolved]
        to_install = [addition for addition in others if not self._copy_package(addition)]
        if to_install and self._install([addition.line for addition in to_install]):
            for addition in self._dependents_first(to_install):
                self._install_alone(addition)
        return [addition.name for addition in added]

    def _replace_setups(self, addition: Addition) -> None:
        """Installs the user's choice of a package that setup installs too, if that still fits."""
        name = addition.name
        version = self._old_versions.get(name, self._resolved[name])
        if addition.is_from_index and version == self._resolved[name]:
            return
        requirements = list(self._bounds)
        for package in contents.installed(self._new).values():
            requirements += dependencies.of(package, self._python)
        if dependencies.allow(requirements, name, version):
            self._fixed[name] = version
            if not self._install([addition.line]):
                return
            self._fixed[name] = self._resolved[name]
        console.warn(
            f"You had installed {addition.line}. It is now {name} {self._resolved[name]}, "
            "which fits TensorFlow and the project."
        )

    def _copy_package(self, addition: Addition) -> bool:
        """Copies a package that fits as it is, which needs no index and keeps its origin."""
        package = addition.package
        is_same_python = contents.site_packages(self._old).parent.name == f"python{self._python}"
        if not (package and is_same_python and package.text("RECORD")):
            return False
        if not dependencies.allow(self._bounds, package.name, package.version):
            return False
        for requirement in dependencies.of(package, self._python):
            name = dependencies.name_of(requirement)
            was_setups_and_is_gone = name in self._setups and name not in self._fixed
            if was_setups_and_is_gone:
                return False
            if name in self._fixed and not dependencies.allow(
                [requirement], name, self._fixed[name]
            ):
                return False
        for path in contents.files_of(package, self._old):
            if (self._old / path).is_file():
                _copy(self._old / path, self._new / path)
        return True

    def _dependents_first(self, additions: list[Addition]) -> list[Addition]:
        """The user cares more for the version of a package than for those of its dependencies."""
        needed: set[str] = set()
        for addition in additions:
            if addition.package:
                requirements = dependencies.of(addition.package, self._python)
                needed.update(map(dependencies.name_of, requirements))
        return sorted(additions, key=lambda addition: addition.name in needed)

    def _install_alone(self, addition: Addition) -> None:
        failure = self._install([addition.line])
        if not failure:
            return
        # If the index lacks that version, the package came from another, and the same name on this
        # one may be a stranger's.
        is_unknown = re.search(r"no version of|not found in", " ".join(failure.split()))
        if addition.is_from_index and not is_unknown and not self._install([addition.name]):
            now = contents.versions(self._new)[addition.name]
            console.warn(f"You had added {addition.line}, which no longer fits. It is now {now}.")
        elif addition.is_from_index or self._install([addition.line], "--no-deps"):
            console.warn(f"You had added {addition.line}, which cannot be installed:\n{failure}")

    def _install(self, lines: list[str], *options: str) -> str:
        """Installs with uv, and returns its complaint, or an empty string if there was none."""
        constraints = self._new.parent / "additions-constraints.txt"
        pins = [f"{name}=={version}" for name, version in self._fixed.items()]
        bounds = [f"{bound.name}{bound.specifier}" for bound in self._bounds]
        constraints.write_text("\n".join([*pins, *bounds]))
        # A package that asks for another build of TensorFlow works with this one.
        excludes = self._new.parent / "additions-excludes.txt"
        excludes.write_text("\n".join(set(names.TENSORFLOWS) - set(self._fixed)))
        try:
            self._clients.pip(
                "install",
                [*self._accepted, *lines],
                self._new / "bin/python",
                # uv splits these two paths at spaces, and a URL has none.
                f"--constraints={constraints.as_uri()}",
                f"--excludes={excludes.as_uri()}",
                "--link-mode=copy",
                *options,
            )
        except TfgpuError as error:
            return str(error)
        if "--no-deps" not in options:
            self._accepted += lines
        return ""


def _in_development(folder: Path) -> list[Addition]:
    """Returns the editable packages that `setup.py develop` has installed, as old pips do."""
    found = []
    for link in sorted(contents.site_packages(folder).glob("*.egg-link")):
        # Its lines are the folder of the metadata, and the way from there to setup.py.
        source = Path(*link.read_text(errors="replace").splitlines()[:2]).resolve()
        line = f"-e {source.as_uri()}"
        found.append(Addition(canonicalize_name(link.stem), line, is_from_index=False))
    return found


def _direct_line(package: Package) -> str | None:
    """Returns the requirement for a package from a folder, a repository or a URL (PEP 610)."""
    try:
        origin = json.loads(package.text("direct_url.json"))
        url = origin["url"]
        if origin.get("dir_info", {}).get("editable"):
            return f"-e {url}"
        if repository := origin.get("vcs_info"):
            url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
        if "subdirectory" in origin:
            url += f"#subdirectory={origin['subdirectory']}"
    except (ValueError, KeyError):
        return None
    return f"{package.name} @ {url}"


def _users_files(folder: Path) -> list[str]:
    return [path for path in contents.changed_by_user(folder) if not path.endswith(_DEVELOP_FILES)]


def _counterpart(path: str, old: Path, new: Path) -> Path:
    """Returns where a file of `old` belongs in `new`, which may have another Python."""
    old_site = contents.site_packages(old)
    if (old / path).is_relative_to(old_site):
        return contents.site_packages(new) / (old / path).relative_to(old_site)
    return new / path


def _is_same(first: Path, second: Path) -> bool:
    if first.is_symlink():
        return second.is_symlink() and first.readlink() == second.readlink()
    return first.is_file() and second.is_file() and filecmp.cmp(first, second)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)
