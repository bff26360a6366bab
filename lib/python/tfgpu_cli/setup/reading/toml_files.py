"""pyproject.toml, in the standard's spelling and in Poetry's, and Pipfile."""

import re
import tomllib
from typing import Any, TypeVar

from packaging.utils import canonicalize_name

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import requirements
from tfgpu_cli.setup.reading.listing import Change, Listing, Place, Text

_Value = TypeVar("_Value", dict[str, Any], list[Any])
_PIPFILE_MARKERS = (
    "sys_platform",
    "platform_system",
    "platform_machine",
    "os_name",
    "python_version",
)


class _Document:
    def __init__(self, text: Text, listing: Listing) -> None:
        self.text, self.listing = text, listing
        try:
            self._root = tomllib.loads(text.text)
        except tomllib.TOMLDecodeError as error:
            cause, _, where = str(error).partition(" (at ")
            line = re.match(r"line (\d+)", where)
            place = text.at(int(line[1]) if line else len(text.text.rstrip().split("\n")))
            raise InputError(f"{place}: this is not valid TOML: {cause}.") from None

    def get(self, kind: type[_Value], *keys: str) -> _Value:
        """Empty if it is not there."""
        value = self.get(dict, *keys[:-1]).get(keys[-1], kind()) if keys else self._root
        if not isinstance(value, kind):
            raise InputError(
                f"{self.place(*keys)}: `{keys[-1]}` has to be a {'list' if kind is list else 'table'}."
            )
        return value

    def place(self, *keys: str) -> Place:
        """A key is looked for from its table's heading, where it has one."""
        for count in range(len(keys), 0, -1):
            if (heading := f"[{'.'.join(keys[:count])}]") in self.text.text:
                return self.text.find(heading, *keys[count:])
        return self.text.find(*keys)

    def add(self, line: str, place: Place, group: str | None) -> None:
        requirements.add_line(line, place, self.text.path.parent, self.listing, group)

    def add_list(self, group: str | None, *keys: str, seen: tuple[str, ...] = ()) -> None:
        self.listing.group(group)
        for entry in self.get(list, *keys):
            if isinstance(entry, dict) and isinstance(other := entry.get("include-group"), str):
                if other not in seen:
                    self.add_list(group, "dependency-groups", other, seen=(*seen, other))
            else:
                self.add(str(entry), self.place(*keys, str(entry).split('"')[0].strip()), group)


def read_pyproject(text: Text, listing: Listing) -> None:
    document = _Document(text, listing)
    project = document.get(dict, "project")
    if "requires-python" in project:
        listing.add_python(project["requires-python"], document.place("project", "requires-python"))
    document.add_list(None, "project", "dependencies")
    for keys in (("project", "optional-dependencies"), ("dependency-groups",)):
        for group in document.get(dict, *keys):
            document.add_list(group, *keys, group)
    dynamic = ("tool", "setuptools", "dynamic", "dependencies")
    files = document.get(dict, *dynamic).get("file", [])
    for file in files if isinstance(files, list) else [files]:
        document.add(f"-r {file}", document.place(*dynamic), None)
    for name in document.get(dict, "tool", "uv", "sources"):
        why = "setup does not follow [tool.uv.sources], and takes the package from the index"
        listing.skip(name, document.place("tool", "uv", "sources", name), why)
    _read_poetry(document)
    _expand_own_extras(listing, canonicalize_name(str(project.get("name", ""))))


def _expand_own_extras(listing: Listing, own_name: str) -> None:
    """As in `all = ["project[gpu,plots]"]`."""
    for entries in listing.groups.values():
        seen: set[str] = set()
        while own := next((each for each in entries if each.name == own_name), None):
            entries.remove(own)
            for extra in sorted(set(map(canonicalize_name, own.requirement.extras)) - seen):
                seen.add(extra)
                entries += [each for each in listing.groups.get(extra, []) if each not in entries]


def _read_poetry(document: _Document) -> None:
    poetry, listing = ("tool", "poetry"), document.listing
    tables: dict[tuple[str, ...], str | None] = {
        ("dependencies",): None,
        ("dev-dependencies",): "dev",
    }
    tables |= {
        ("group", group, "dependencies"): group for group in document.get(dict, *poetry, "group")
    }
    extras = {
        extra: document.get(list, *poetry, "extras", extra)
        for extra in document.get(dict, *poetry, "extras")
    }
    for keys, group in tables.items():
        for name, value in document.get(dict, *poetry, *keys).items():
            place = document.place(*poetry, *keys, name)
            if name == "python":
                listing.add_python(_poetry_specifier(str(value)), place)
                continue
            for each in value if isinstance(value, list) else [value]:
                table = each if isinstance(each, dict) else {"version": each}
                version = str(table.get("version", "*"))
                pythons = filter(None, _poetry_specifier(str(table.get("python", "*"))).split(","))
                markers = [
                    re.sub(r"([<>=!~]+)(.*)", r"python_full_version \1 '\2'", each)
                    for each in pythons
                ]
                markers += [f"sys_platform == '{table['platform']}'"] if "platform" in table else []
                line = _line(name, _poetry_specifier(version), table, markers)
                if "|" in version:
                    listing.untranslated.append(
                        Change(f"{name} {version}", place, "pip has no `or`", line)
                    )
                owners = [extra for extra, members in extras.items() if name in members]
                for owner in owners if table.get("optional") else [group]:
                    document.add(line, place, owner)
    _add_sources(document, *poetry, "source")


def _poetry_specifier(text: str) -> str:
    """Of several alternatives, the last."""
    clauses = []
    for operator, version in re.findall(
        r"([\^~<>=!]*)\s*([^\s,\^~<>=!]+)", text.rpartition("|")[2]
    ):
        numbers = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if operator in ("^", "~") and numbers:
            first_not_zero = next((n for n, part in enumerate(numbers) if part), len(numbers) - 1)
            raised = first_not_zero if operator == "^" else min(1, len(numbers) - 1)
            ceiling = ".".join(map(str, [*numbers[:raised], numbers[raised] + 1]))
            clauses += [f">={version.rstrip('.*')}", f"<{ceiling}"]
        elif version != "*":
            clauses.append(("==" if operator in ("", "=") else operator) + version)
    return ",".join(clauses)


def read_pipfile(text: Text, listing: Listing) -> None:
    document = _Document(text, listing)
    for key, value in document.get(dict, "requires").items():
        if key in ("python_version", "python_full_version"):
            listing.add_python(value, document.place("requires", key))
    for section, group in (("packages", None), ("dev-packages", "dev")):
        for name, value in document.get(dict, section).items():
            table = value if isinstance(value, dict) else {"version": value}
            version = re.sub(r"^(?=\d)", "==", str(table.get("version", "")).strip()).removeprefix(
                "*"
            )
            markers = [f"{key} {table[key]}" for key in _PIPFILE_MARKERS if key in table]
            document.add(_line(name, version, table, markers), document.place(section, name), group)
    _add_sources(document, "source")


def _line(name: str, specifier: str, table: dict[str, Any], markers: list[str]) -> str:
    """As a requirements file would have it."""
    if "path" in table:
        return (
            str(table["path"])
            if str(table["path"]).startswith((".", "/"))
            else f"./{table['path']}"
        )
    extras = (
        f"[{','.join(map(str, table['extras']))}]" if isinstance(table.get("extras"), list) else ""
    )
    if "git" in table:
        revision = next(
            (f"@{table[key]}" for key in ("rev", "ref", "tag", "branch") if key in table), ""
        )
        inside = f"#subdirectory={table['subdirectory']}" if "subdirectory" in table else ""
        specifier = f" @ git+{str(table['git']).removeprefix('git+')}{revision}{inside}"
    elif address := table.get("url") or table.get("file"):
        specifier = f" @ {address}"
    marker = " and ".join(f"({each})" for each in filter(None, [*markers, table.get("markers")]))
    return f"{name}{extras}{specifier}" + (f" ; {marker}" if marker else "")


def _add_sources(document: _Document, *keys: str) -> None:
    """The public index is left to the user's own settings, which may name a mirror of it."""
    for source in document.get(list, *keys):
        if (
            isinstance(source, dict)
            and "url" in source
            and str(source.get("name")).lower() != "pypi"
        ):
            document.add(f"--extra-index-url {source['url']}", document.place(*keys), None)
