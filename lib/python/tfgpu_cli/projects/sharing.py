"""Makes a keg's packages count as installed in an environment, with no file of the keg's in any installer's reach.

Each package gets links in VENV/keg/site-packages, which is on sys.path after the environment's own, and a .dist-info
folder whose RECORD names those links. To uninstall it is to remove them, and nothing is ever installed there. Hard
links would not do: Poetry, and uv when it copies, write in place over a file that another package brought.
"""

import collections
import configparser
import csv
import io
import os
import shlex
from pathlib import Path
from typing import Dict, Iterable, Iterator, Set

from tfgpu_cli.projects.written import Content, Link
from tfgpu_stack import packages
from tfgpu_stack.packages import Package

# TensorFlow loads its plug-ins only from a path with site-packages in it.
SHARED = "keg/site-packages"
INSTALLER = "tfgpu"
WHEEL = "Wheel-Version: 1.0\nGenerator: tfgpu\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
# A shebang holds neither a space nor a long path. The shell runs the second line, which to Python is a string.
SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from {module} import {name}
sys.exit({function}())
"""


def is_shared(package: Package) -> bool:
    return package.text("INSTALLER").strip() == INSTALLER


def files(venv: Path, site: str, keg_site: str, names: Iterable[str]) -> Dict[str, Content]:
    """What shares these packages of the keg's, by its path in the environment. `site` is such a path too."""
    available = packages.in_folder(keg_site)
    roots = own_roots(available.values())
    shared: Dict[str, Content] = {}
    for name in names:
        links = {f"{SHARED}/{root}": Link(f"{keg_site}/{root}") for root in sorted(roots[name])}
        # pip removes a whole folder in which it sees no other file, and a link to a folder is none to it.
        shared.update({f"{os.path.dirname(link)}/.keep": b"" for link in links})
        own: Dict[str, Content] = {**links, **scripts(available[name], venv)}
        shared.update({**own, **dist_info(available[name], site, own)})
    return shared


def unchanged_files(package: Package, made_at: Path) -> Iterator[Path]:
    """Of a shared package in an environment that has no record of checksums."""
    commands = scripts(package, made_at).values()
    for path in map(Path, package.files()):
        if path.is_symlink():
            yield from (path, path.with_name(".keep"))
        elif path.is_file() and (
            path.parent == Path(package.info) or path.read_bytes() in commands
        ):
            yield path


def own_roots(available: Iterable[Package]) -> Dict[str, Set[Path]]:
    """The highest paths that are one package's alone: numpy, but nvidia/cublas."""
    contents = {package.name: list(paths_of(package)) for package in available}
    owners: Dict[Path, Set[str]] = collections.defaultdict(set)
    lineages = {
        path: [*reversed(path.parents), path][1:] for paths in contents.values() for path in paths
    }
    for name, paths in contents.items():
        for path in paths:
            for part in lineages[path]:
                owners[part].add(name)
    firsts = {
        path: [part for part in lineage if len(owners[part]) == 1][:1]
        for path, lineage in lineages.items()
    }
    return {
        name: {root for path in paths for root in firsts[path]} for name, paths in contents.items()
    }


def paths_of(package: Package) -> Iterator[Path]:
    """Two levels deep, which is as far as packages share folders."""
    site = os.path.dirname(package.info)
    listed = [row[0] for row in csv.reader(package.text("RECORD").splitlines()) if row]
    if not listed:  # conda's setuptools is an egg.
        listed = [
            each + end for each in package.text("top_level.txt").split() for end in ("", ".py")
        ]
        listed += ["distutils-precedence.pth"] * (package.name == "setuptools")
    for parts in {tuple(path.split("/")[:2]) for path in listed}:
        foreign = (
            parts[0] in ("", "..") or parts[0].endswith(".dist-info") or "__pycache__" in parts
        )
        if not foreign and os.path.exists(os.path.join(site, *parts)):
            yield Path(*parts)


def scripts(package: Package, venv: Path) -> Dict[str, bytes]:
    entries = configparser.RawConfigParser(delimiters=("=",), strict=False)
    entries.optionxform = str  # type: ignore[assignment,method-assign]
    entries.read_string(package.text("entry_points.txt"))
    texts, python = {}, shlex.quote(str(venv / "bin/python"))
    for command, target in (
        entries.items("console_scripts") if entries.has_section("console_scripts") else []
    ):
        module, _, function = (part.strip() for part in target.split("[")[0].partition(":"))
        text = SCRIPT.format(
            python=python, module=module, name=function.split(".")[0], function=function
        )
        texts[f"bin/{command}"] = os.fsencode(text)
    return texts


def dist_info(package: Package, site: str, own: Iterable[str]) -> Dict[str, bytes]:
    info = f"{site}/{package.name.replace('-', '_')}-{package.version}.dist-info"
    texts = {
        "INSTALLER": f"{INSTALLER}\n",
        "METADATA": package.text("METADATA") or package.text("PKG-INFO"),
        "WHEEL": package.text("WHEEL") or WHEEL,
        **{
            name: package.text(name)
            for name in ("entry_points.txt", "top_level.txt")
            if package.text(name)
        },
    }
    record = io.StringIO()
    listed = [*own, *(f"{info}/{name}" for name in [*texts, "RECORD"])]
    csv.writer(record).writerows([os.path.relpath(path, site), "", ""] for path in listed)
    return {
        f"{info}/{name}": text.encode()
        for name, text in {**texts, "RECORD": record.getvalue()}.items()
    }
