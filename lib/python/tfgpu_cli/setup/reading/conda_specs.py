"""conda's form of a requirement, such as `conda-forge::numpy=1.17=py37_0`."""

import re

from packaging.requirements import InvalidRequirement, Requirement

from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Listing, ProjectRequirement

# The quantifiers are possessive, so that a text which does not match fails in linear time.
_SPEC = re.compile(
    r"""
    (?P<name>[\w.-]++) \s*+
    (?P<version>
        (?: [<>=!~]*+ \s*+ \d[\w.*+]*+ | =?\* )
        (?: \s*+ [,|] \s*+ [<>=!~]*+ \s*+ [\w.*+]++ )*+
    )?
    (?: [=\s]++ (?P<build>[\w*.]++) )?
    """,
    re.VERBOSE | re.ASCII,
)
# `conda list` gives this build to what pip installed.
_INSTALLED_BY_PIP = "pypi_0"
# The build of a Python package starts with its Python, and not with the bare hash.
_BUILD_WITHOUT_PYTHON = re.compile(r"h[0-9a-f]{7}_\d+")
_NOT_PYTHON = "it is no Python package; if the project needs it, install it on the system"
_UNKNOWN = (
    "on the Python index this name may be another package; "
    "if it is the same, move it to the `pip:` list or run `pip install`"
)


def add(text: str, location: Location, listing: Listing) -> None:
    limits.VALUE_LENGTH.check(len(text), location)
    limits.CLAUSES.check(text.count(","), location)
    match = _SPEC.fullmatch(text.strip().rpartition("::")[2])
    if not match:
        listing.skip(text, location, "setup cannot read this spelling of a conda package")
        return
    conda_name = match["name"].lower()
    build = match["build"] or ""
    *alternatives, version = re.sub(r"\s", "", match["version"] or "").split("|")
    specifier = ",".join(filter(None, map(_clause, version.split(","))))

    if conda_name == "python":
        listing.add_python(specifier, location)
        return
    if conda_name == "pip":
        return
    name = names.from_conda(conda_name)
    if build == _INSTALLED_BY_PIP and re.fullmatch(r"[a-z0-9](.*[a-z0-9])?", conda_name):
        name = conda_name
    if not name:
        is_program = names.is_system_package(conda_name) or _BUILD_WITHOUT_PYTHON.fullmatch(build)
        listing.skip(text, location, _NOT_PYTHON if is_program else _UNKNOWN)
        return

    try:
        requirement = Requirement(name + specifier)
    except InvalidRequirement:
        requirement = Requirement(name)
        listing.skip(text, location, "the Python index has no such version", name)
    listing.requirements.append(ProjectRequirement(requirement, location, from_conda=True))
    if alternatives:
        listing.skip(text, location, "pip has no `or`", name + specifier)


def _clause(text: str) -> str:
    """Translates one clause for pip. `=1.17` is every 1.17.x, and `=1.17.3` is one release."""
    version = text.lstrip("<>=!~")
    operator = text.removesuffix(version)
    number = version.rstrip(".*")
    if not number:
        return ""
    if operator not in ("", "=", "==", "!="):
        return operator + number
    names_a_series = operator in ("", "=") and number.count(".") < 2
    if names_a_series or version.endswith("*"):
        number += ".*"
    if operator == "!=":
        return f"!={number}"
    return f"=={number}"
