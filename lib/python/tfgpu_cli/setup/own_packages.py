"""Installs the project's own packages, editable. That runs their builds."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from tfgpu_cli import bounds
from tfgpu_cli.errors import TfgpuError
from tfgpu_cli.setup import contents, importing
from tfgpu_cli.setup.checking import Problem
from tfgpu_cli.setup.clients import Clients
from tfgpu_cli.setup.reading.listing import OwnPackage

# What they require has been installed as the project's. Their sources are not uv's to follow.
_ALONE = ("--no-deps", "--no-sources", "--link-mode=copy")
_OLD_POETRY = "poetry.masonry.api"
_FIX = "Mend its build, or leave it out with --no-install-project."


def install(packages: Sequence[OwnPackage], folder: Path, clients: Clients) -> list[Problem]:
    """Installs them into the environment at `folder`, and returns a problem for each failure."""
    problems = []
    for package in packages:
        name = package.name or package.folder.name
        clients.progress.step(f"Installing {name}, editable. This runs the project's own build")
        try:
            _install(package, folder / "bin/python", clients)
            _link_into_namesake(package, contents.site_packages(folder))
        except TfgpuError as error:
            why = f"it cannot be installed:\n{importing.ending(str(error))}"
            problems.append(Problem(name, str(package.location), why, _FIX, main=True))
    return problems


def _install(package: OwnPackage, python: Path, clients: Clients) -> None:
    lines = [f"-e {package.folder.as_uri()}"]
    try:
        clients.pip("install", lines, python, *_ALONE)
        return
    except TfgpuError as error:
        has_old_poetry = _OLD_POETRY in str(error)
        if not (has_old_poetry or (package.folder / "setup.py").is_file()):
            raise

    # An old build runs among the installed packages, with tools that can make an editable install.
    with tempfile.TemporaryDirectory(prefix="tfgpu-") as lent:
        if has_old_poetry:
            _lend_poetry(Path(lent), python, clients)
        else:
            _lend_setuptools(Path(lent), python, clients)
        variables = {"PYTHONPATH": lent, **importing.VARIABLES}
        clients.pip("install", lines, python, *_ALONE, "--no-build-isolation", variables=variables)


def _lend_setuptools(folder: Path, python: Path, clients: Clients) -> None:
    """An old setup.py also expects to find pkg_resources."""
    tools = ["wheel", "setuptools"]
    tools += [need for removal in bounds.removals(["pkg_resources"]) for need in removal.needs]
    clients.pip("install", tools, python, f"--target={folder}")


def _lend_poetry(folder: Path, python: Path, clients: Clients) -> None:
    """Puts poetry-core's backend under the name of Poetry's first, which has no editable builds."""
    clients.pip("install", ["poetry-core"], python, f"--target={folder}")
    backend = folder / f"{_OLD_POETRY.replace('.', '/')}.py"
    backend.parent.mkdir(exist_ok=True)
    backend.write_text("from poetry.core.masonry.api import *\n")


def _link_into_namesake(package: OwnPackage, site: Path) -> None:
    """Links the project's modules into a dependency's package of the same name, which hides them.

    Such distributions are meant to be unpacked over each other, which an editable one is not.
    """
    module = canonicalize_name(package.name or "").replace("-", "_")
    if not (module and (site / module / "__init__.py").is_file()):
        return
    for own in [*package.folder.glob(f"{module}/*"), *package.folder.glob(f"src/{module}/*")]:
        link = site / module / own.name
        if own.name != "__pycache__" and not os.path.lexists(link):
            link.symlink_to(own)
