"""conda's form of a requirement, such as `conda-forge::numpy=1.17=py37_0`."""

import re

from packaging.requirements import InvalidRequirement, Requirement

from tfgpu_cli.setup import names
from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Listing, ProjectRequirement

# `conda list` gives this build to what pip installed.
_INSTALLED_BY_PIP = "pypi_0"
# The build of a Python package starts with its Python, and not with the bare hash.
_BUILD_WITHOUT_PYTHON = re.compile(r"h[0-9a-f]{7}_\d+")
_NOT_PYTHON = "it is no Python package; if the project needs it, install it on the system"
_UNKNOWN = (
    "on the Python index this name may be another package; "
    "if it is the same, move it to the `pip:` list or run `pip install`"
)


def add(text: str, location: Location, listing: Listing, group: str | None = None) -> None:
    # rattler takes a tenth of a second to import.
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    limits.VALUE_LENGTH.check(len(text), location)
    limits.CLAUSES.check(len(re.findall(r"[,|(]", text)), location)
    try:
        # rattler would take the `<2` of `>=1 <2` for a build.
        spec = MatchSpec(re.sub(r"(?<=[\d*]) +(?=[<>!])", _comma_in_version, text.strip()))
    except (InvalidMatchSpecError, UnicodeError):
        listing.skip_in(group, text, location, "setup cannot read this spelling of a conda package")
        return
    conda_name = spec.name.normalized if spec.name else ""
    build = spec.build or ""
    *alternatives, versions = (spec.version or "*").replace("_", ".").split("|")

    if conda_name == "python":
        _add_python([*alternatives, versions], text, location, listing, group)
        return
    if conda_name == "pip":
        return
    name = names.from_conda(conda_name)
    if build == _INSTALLED_BY_PIP and re.fullmatch(r"[a-z0-9](.*[a-z0-9])?", conda_name):
        name = conda_name
    if not name:
        is_program = names.is_system_package(conda_name) or _BUILD_WITHOUT_PYTHON.fullmatch(build)
        listing.skip_in(group, text, location, _NOT_PYTHON if is_program else _UNKNOWN)
        return

    clauses = [_clause(clause, name) for clause in versions.split(",") if clause != "*"]
    try:
        requirement = Requirement(name + ",".join(clauses))
    except InvalidRequirement:
        requirement = Requirement(name)
        listing.skip(text, location, "the Python index has no such version", name)
    listing.group(group).append(ProjectRequirement(requirement, location, from_conda=True))
    if alternatives:
        listing.skip(text, location, "pip has no `or`", str(requirement))


def _comma_in_version(gap: re.Match[str]) -> str:
    """Returns a comma for the gap between two bounds. After a name such as urllib3, it stays."""
    if re.search(r"[<>=]", gap.string[: gap.start()]):
        return ","
    return gap[0]


def _add_python(
    alternatives: list[str], text: str, location: Location, listing: Listing, group: str | None
) -> None:
    if group:
        listing.skip_in(group, text, location, "a group does not choose the Python; --python does")
        return
    clauses = [_clause(clause, "python") for clause in alternatives[-1].split(",") if clause != "*"]
    listing.add_python(",".join(clauses), location)
    if len(alternatives) > 1:
        listing.skip(text, location, "pip has no `or`", f"python{','.join(clauses)}")


def _clause(text: str, name: str) -> str:
    """Returns one of rattler's clauses as pip has it. There, `1.17.*` has no operator."""
    if text[:1].isdigit():
        text = f"=={text}"
    if not text.startswith("=="):
        return text
    version = text.removesuffix(".*")
    is_numeric = version[2:].replace(".", "").isdigit()
    # pip has no prefix of 1.0rc1, and a patch of TensorFlow has nothing below it.
    if not is_numeric or (names.is_tensorflow(name) and version.count(".") >= 2):
        return version
    # The wheels of OpenCV add a number of their own.
    if name.startswith("opencv-"):
        return f"{version}.*"
    return text
