"""Makes a keg's packages count as installed in an environment, out of every installer's reach.

Each package gets links in VENV/keg/site-packages, which is on sys.path after the environment's own,
and a .dist-info folder whose RECORD names those links. To uninstall it is to remove them, and
nothing is ever installed there. Hard links would not do: Poetry, and uv when it copies, write in
place over a file that another package brought.
"""

import configparser
import csv
import io
import os
import shlex
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, Set, Tuple

from tfgpu_cli.projects.written import Content, Link
from tfgpu_keg.guard.tfgpu_guard import LOCK_ROW
from tfgpu_stack import packages
from tfgpu_stack.packages import Package

# TensorFlow loads its plug-ins only from a path with site-packages in it.
SHARED = "keg/site-packages"
_INSTALLER = "tfgpu"
_WHEEL = "Wheel-Version: 1.0\nGenerator: tfgpu\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# A shebang holds neither a space nor a long path. The shell runs the second line, which to Python
# is a string.
_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from {module} import {name}
sys.exit({function}())
"""

# A path in site-packages, one or two levels deep, which is as far as packages share folders.
Parts = Tuple[str, ...]


def is_shared(package: Package) -> bool:
    return package.text("INSTALLER").strip() == _INSTALLER


def files(
    venv: Path, site: str, keg_site: str, names: Iterable[str], protected: bool
) -> Dict[str, Content]:
    """Returns what shares these packages of the keg's, by its path in the environment.

    `site` is such a path too. If they are `protected`, their records get the row that stops uv.
    """
    available = packages.in_folder(keg_site)
    roots = _own_roots(available.values())
    shared: Dict[str, Content] = {}
    for name in names:
        links = {f"{SHARED}/{root}": Link(f"{keg_site}/{root}") for root in roots[name]}
        for link in links:
            # pip removes a whole folder in which it sees no other file, and it does not take a
            # link to a folder for one.
            shared[f"{os.path.dirname(link)}/.keep"] = b""
        scripts = _scripts(available[name], venv)
        shared.update(links)
        shared.update(scripts)
        shared.update(_dist_info(available[name], site, [*links, *scripts], protected))
    return shared


def unchanged_files(package: Package, made_at: Path) -> Iterator[Path]:
    """Yields our own files of a shared package, in an environment with no record of checksums."""
    scripts = _scripts(package, made_at).values()
    for path in map(Path, package.files()):
        if path.is_symlink():
            yield path
            yield path.with_name(".keep")
        elif path.is_file():
            is_metadata = path.parent == Path(package.info)
            if is_metadata or path.read_bytes() in scripts:
                yield path


def _own_roots(available: Iterable[Package]) -> Dict[str, List[str]]:
    """Returns the highest paths that are each package's alone: numpy, but nvidia/cublas."""
    contents = {package.name: _upper_paths(package) for package in available}
    owners: Dict[Parts, Set[str]] = {}
    for name, paths in contents.items():
        for path in paths:
            owners.setdefault(path[:1], set()).add(name)
            owners.setdefault(path, set()).add(name)

    roots = {}
    for name, paths in contents.items():
        own = set()
        for path in paths:
            if owners[path[:1]] == {name}:
                own.add(path[:1])
            elif owners[path] == {name}:
                own.add(path)
        roots[name] = ["/".join(parts) for parts in sorted(own)]
    return roots


def _upper_paths(package: Package) -> List[Parts]:
    """Returns the first two levels of the paths that a package has in site-packages."""
    site = os.path.dirname(package.info)
    paths = []
    for parts in {tuple(path.split("/", 2)[:2]) for path in _listed_paths(package)}:
        is_outside = parts[0] in ("", "..")
        is_bookkeeping = parts[0].endswith(".dist-info") or "__pycache__" in parts
        if not is_outside and not is_bookkeeping and os.path.exists(os.path.join(site, *parts)):
            paths.append(parts)
    return paths


def _listed_paths(package: Package) -> List[str]:
    recorded = [row[0] for row in csv.reader(package.text("RECORD").splitlines()) if row]
    if recorded:
        return recorded
    # An egg, such as conda's setuptools, names only its modules, which are folders or files.
    modules = package.text("top_level.txt").split()
    paths = [*modules, *(f"{module}.py" for module in modules)]
    if package.name == "setuptools":
        paths.append("distutils-precedence.pth")
    return paths


def _scripts(package: Package, venv: Path) -> Dict[str, bytes]:
    """Returns a package's commands, written to run on the environment's Python."""
    entry_points = configparser.RawConfigParser(delimiters=("=",), strict=False)
    # Commands' names keep their case.
    entry_points.optionxform = str  # type: ignore[assignment,method-assign]
    entry_points.read_string(package.text("entry_points.txt"))
    if not entry_points.has_section("console_scripts"):
        return {}
    scripts = {}
    for command, target in entry_points.items("console_scripts"):
        # The target is "module:function [extras]".
        module, _, function = target.partition("[")[0].partition(":")
        function = function.strip()
        script = _SCRIPT.format(
            python=shlex.quote(str(venv / "bin/python")),
            module=module.strip(),
            name=function.partition(".")[0],
            function=function,
        )
        scripts[f"bin/{command}"] = os.fsencode(script)
    return scripts


def _dist_info(package: Package, site: str, own: List[str], protected: bool) -> Dict[str, bytes]:
    """Returns the files of a .dist-info folder that records the `own` paths as the package's."""
    folder = f"{site}/{package.name.replace('-', '_')}-{package.version}.dist-info"
    texts = {
        f"{folder}/INSTALLER": f"{_INSTALLER}\n",
        f"{folder}/METADATA": package.text("METADATA") or package.text("PKG-INFO"),
        f"{folder}/WHEEL": package.text("WHEEL") or _WHEEL,
    }
    for name in ("entry_points.txt", "top_level.txt"):
        if package.text(name):
            texts[f"{folder}/{name}"] = package.text(name)

    record = io.StringIO()
    if protected:
        record.write(LOCK_ROW.decode())
    paths = [*own, *texts, f"{folder}/RECORD"]
    csv.writer(record).writerows([os.path.relpath(path, site), "", ""] for path in paths)
    texts[f"{folder}/RECORD"] = record.getvalue()
    return {path: text.encode() for path, text in texts.items()}
