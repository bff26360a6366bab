"""Poetry's tables in pyproject.toml."""

import re
from collections import defaultdict

from tfgpu_cli.setup.reading import indexes, limits
from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Source
from tfgpu_cli.setup.reading.toml_document import (
    Document,
    Table,
    as_list,
    as_table,
    requirement_line,
)

_POETRY = ("tool", "poetry")
_CLAUSE = re.compile(r"([\^~<>=!]{0,3})\s?([^\s,\^~<>=!]+)")


def read(document: Document) -> None:
    sources = _read_sources(document)
    extras_by_package: dict[str, list[str | None]] = defaultdict(list)
    for extra in document.table(*_POETRY, "extras"):
        for package in document.array(*_POETRY, "extras", extra):
            extras_by_package[str(package)].append(extra)

    groups: dict[tuple[str, ...], str | None] = {
        (*_POETRY, "dependencies"): None,
        (*_POETRY, "dev-dependencies"): "dev",
    }
    for group_name in document.table(*_POETRY, "group"):
        groups[*_POETRY, "group", group_name, "dependencies"] = group_name

    for keys, group in groups.items():
        for name, value in document.table(*keys).items():
            location = document.location(*keys, name)
            if name == "python":
                document.listing.add_python(_specifier(value, location), location)
                continue
            for table in map(as_table, as_list(value)):
                owners = extras_by_package[name] if table.get("optional") else [group]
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
    markers = []
    for clause in filter(None, _specifier(table.get("python", "*"), location).split(",")):
        markers.append(re.sub(r"([<>=!~]+)(.*)", r"python_full_version \1 '\2'", clause))
    if "platform" in table:
        markers.append(f"sys_platform == '{table['platform']}'")

    version = str(table.get("version", "*"))
    line = requirement_line(name, _specifier(version, location), table, markers)
    if "|" in version:
        document.listing.skip(f"{name} {version}", location, "pip has no `or`", line)
    return line


def _specifier(constraint: object, location: Location) -> str:
    """Translates a constraint for pip. Of several alternatives, the last is taken."""
    text = " ".join(str(constraint).split())
    limits.VALUE_LENGTH.check(len(text), location)
    clauses = []
    for operator, version in _CLAUSE.findall(text.rpartition("|")[2]):
        numbers = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if operator in ("^", "~") and numbers:
            clauses += [f">={version.rstrip('.*')}", f"<{_upper_bound(operator, numbers)}"]
        elif version == "*":
            continue
        elif operator in ("", "="):
            clauses.append(f"=={version}")
        else:
            clauses.append(operator + version)
    return ",".join(clauses)


def _upper_bound(operator: str, numbers: list[int]) -> str:
    """`^` raises the first number that is not zero, and `~` the second."""
    last = len(numbers) - 1
    if operator == "^":
        raised = next((position for position, number in enumerate(numbers) if number), last)
    else:
        raised = min(1, last)
    return ".".join(map(str, [*numbers[:raised], numbers[raised] + 1]))
