"""Poetry's tables in pyproject.toml. poetry-core is imported only where they are used."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import indexes, limits, markers
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Source, quoted
from tfgpu_cli.setup.reading.toml_document import (
    Document,
    Table,
    as_list,
    as_table,
    requirement_line,
)

if TYPE_CHECKING:
    from poetry.core.constraints.version import VersionConstraint

_POETRY = ("tool", "poetry")
_EXCLUSION = re.compile(r"!= ?[\w.*+]+")


def read(document: Document) -> None:
    sources = _read_sources(document)
    extras_by_package: dict[str, list[str | None]] = defaultdict(list)
    for extra in document.table(*_POETRY, "extras"):
        for package in document.array(*_POETRY, "extras", extra):
            extras_by_package[canonicalize_name(str(package))].append(extra)

    groups: dict[tuple[str, ...], str | None] = {
        (*_POETRY, "dependencies"): None,
        (*_POETRY, "dev-dependencies"): "dev",
    }
    for group_name in document.table(*_POETRY, "group"):
        groups[*_POETRY, "group", group_name, "dependencies"] = group_name
    # Poetry's own name for the main list.
    groups[*_POETRY, "group", "main", "dependencies"] = None

    for keys, group in groups.items():
        for name, value in document.table(*keys).items():
            location = document.location(*keys, name)
            if name == "python":
                document.listing.add_python(_python_specifier(value, location), location)
                continue
            for table in map(as_table, as_list(value)):
                owners = [group]
                if table.get("optional"):
                    owners = extras_by_package[canonicalize_name(name)]
                if not owners:
                    document.listing.skip(name, location, "it is optional, and in no extra")
                source = None
                if "source" in table:
                    source = indexes.find(sources, table["source"], location)
                line = _line(document, name, table, location)
                for owner in owners:
                    document.reader(owner, source).add(line, location)


def _read_sources(document: Document) -> dict[str, Source]:
    """Adds the indexes, and returns them by name. Poetry gives the public one no URL."""
    sources = {}
    for table in document.array(*_POETRY, "source"):
        if isinstance(table, dict) and "url" in table:
            url = str(table["url"])
            priority = table.get("priority")
            sources[str(table.get("name")).lower()] = indexes.add(
                document.listing,
                url,
                document.location(*_POETRY, "source", url),
                document.folder,
                explicit=priority == "explicit",
                shared=priority in ("supplemental", "secondary") or bool(table.get("secondary")),
            )
    return sources


def _line(document: Document, name: str, table: Table, location: Location) -> str:
    document.listing.count_entry(location)
    conditions = []
    if table.keys() & {"python", "platform"}:
        conditions = _conditions(table, location)
    version = str(table.get("version", "*"))
    line = requirement_line(name, specifier(version, location), table, conditions)
    if "|" in version:
        document.listing.skip(f"{name} {version}", location, "pip has no `or`", line)
    return line


def _conditions(table: Table, location: Location) -> list[str]:
    """Returns the markers that the keys `python` and `platform` stand for."""
    from poetry.core.constraints import generic
    from poetry.core.packages.utils.utils import create_nested_marker

    python = _parse(table.get("python", "*"), location)
    platform = _checked(table.get("platform", "*"), location)
    try:
        return [
            create_nested_marker("python_version", python),
            create_nested_marker("sys_platform", generic.parse_constraint(platform)),
        ]
    # poetry-core asserts on a constraint that nothing meets.
    except (ValueError, AssertionError):
        raise _no_constraint(platform, location) from None


def specifier(constraint: object, location: Location) -> str:
    """Translates a constraint for pip. Of several alternatives, the last is taken."""
    text = _checked(constraint, location).rpartition("|")[2]
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        pass
    # poetry-core turns `!=` into alternatives, which pip does not have.
    bounds = ",".join(filter(str.strip, _EXCLUSION.sub("", text).split(",")))
    parsed = _parse(bounds, location)
    clauses = _EXCLUSION.findall(text)
    if parsed.is_simple() and str(parsed)[:1].isdigit():
        clauses.append(f"=={parsed}")
    elif not parsed.is_any():
        clauses.append(str(parsed))
    return ",".join(clauses)


def pythons(constraint: object, location: Location) -> markers.Pythons:
    """Returns the Pythons of which a constraint allows some patch."""
    parsed = _parse(constraint, location)
    return frozenset(
        python for python in markers.ALL if parsed.allows_any(_parse(f"~{python}", location))
    )


def _python_specifier(constraint: object, location: Location) -> str:
    """Translates a constraint on Python, with all its alternatives."""
    if "|" not in str(constraint):
        return specifier(constraint, location)
    allowed = pythons(constraint, location)
    in_order = [python for python in markers.IN_ORDER if python in allowed]
    if not in_order:
        return specifier(constraint, location)
    first = markers.IN_ORDER.index(in_order[0])
    last = markers.IN_ORDER.index(in_order[-1])
    gaps = [f"!={python}.*" for python in markers.IN_ORDER[first:last] if python not in allowed]
    upper = [f"<{python}" for python in markers.IN_ORDER[last + 1 :][:1]]
    return ",".join([f">={in_order[0]}", *gaps, *upper])


def _parse(constraint: object, location: Location) -> "VersionConstraint":
    from poetry.core.constraints.version import parse_constraint

    text = _checked(constraint, location)
    try:
        parsed = parse_constraint(text or "*")
    except (ValueError, AssertionError):
        raise _no_constraint(text, location) from None
    if parsed.is_empty():
        raise _no_constraint(text, location)
    return parsed


def _checked(constraint: object, location: Location) -> str:
    text = " ".join(str(constraint).split())
    limits.VALUE_LENGTH.check(len(text), location)
    limits.CLAUSES.check(len(re.findall(r"[,| ]+", text)), location)
    return text


def _no_constraint(text: str, location: Location) -> InputError:
    return InputError(
        f"{location}: `{quoted(text)}` is no constraint that anything meets. "
        "Write it as `^1.2` or `>=1.2,<2`."
    )
