"""A TOML file of a project: its values by their keys, and the lines that they are on."""

import re
import tomllib
from typing import Any, TypeVar

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import Listing, Source
from tfgpu_cli.setup.reading.requirements import ARCHIVES, LineReader

Table = dict[str, Any]
_Value = TypeVar("_Value", Table, list[Any])
_KIND_NAMES = {list: "list", dict: "table"}
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib takes quadratic time and memory on a key with very many parts.
_DEEP_KEY = re.compile(rf"\.(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{{limits.NESTING.most}}}")


class Document:
    def __init__(self, file: ProjectFile, listing: Listing) -> None:
        self.file = file
        self.listing = listing
        self.folder = file.path.parent
        self._root = parse(file)
        self._headings = set(re.findall(r"\[[^][\n]*+\]", file.text))

    def table(self, *keys: str) -> Table:
        """Returns the table at these keys, which is empty if it is not there."""
        if not keys:
            return self._root
        return self._get(dict, keys)

    def array(self, *keys: str) -> list[Any]:
        """Returns the list at these keys, which is empty if it is not there."""
        return self._get(list, keys)

    def location(self, *keys: str) -> Location:
        """Returns the line of a key. It is looked for from its table's heading, if it has one."""
        self.listing.files.budget.spend(limits.STEPS, self.file.name, len(keys))
        for count in range(len(keys), 0, -1):
            heading = f"[{'.'.join(keys[:count])}]"
            if heading in self._headings:
                return self.file.find(heading, *keys[count:])
        return self.file.find(*keys)

    def reader(
        self, group: str | None = None, source: Source | None = None, constraint: bool = False
    ) -> LineReader:
        return LineReader(self.listing, self.folder, group, constraint, source)

    def add_requirement(self, reader: LineReader, entry: object, *keys: str) -> None:
        """Adds an entry of the list at these keys."""
        text = str(entry)
        # In the file a quotation mark has a backslash before it, so only the start is looked for.
        reader.add(text, self.location(*keys, text.partition('"')[0].strip()))

    def _get(self, kind: type[_Value], keys: tuple[str, ...]) -> _Value:
        value = self.table(*keys[:-1]).get(keys[-1], kind())
        if not isinstance(value, kind):
            raise InputError(
                f"{self.location(*keys)}: `{keys[-1]}` has to be a {_KIND_NAMES[kind]}."
            )
        return value


def as_list(value: object) -> list[Any]:
    """Returns a list as it is, and anything else as a list of one."""
    if isinstance(value, list):
        return value
    return [value]


def as_table(value: object) -> Table:
    """Returns a dependency as a table. Poetry and Pipenv let a version stand for one."""
    if isinstance(value, dict):
        return value
    return {"version": value}


def requirement_line(name: str, specifier: str, table: Table, markers: list[str]) -> str:
    """Returns a dependency of Poetry, Pipenv or uv as a requirements file would have it."""
    extras = ""
    if isinstance(table.get("extras"), list):
        extras = f"[{','.join(map(str, table['extras']))}]"
    line = name + extras
    if "path" in table:
        line = str(table["path"])
        if not line.startswith((".", "/")):
            line = f"./{line}"
        if not line.endswith(ARCHIVES):
            line += extras
    elif "git" in table:
        # Git takes user@host:path for an SSH URL.
        repository = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", str(table["git"]))
        line += f" @ git+{repository.removeprefix('git+')}"
        line += next(
            (f"@{table[key]}" for key in ("rev", "ref", "tag", "branch") if key in table), ""
        )
    elif url := table.get("url") or table.get("file"):
        line += f" @ {url}"
    else:
        line += specifier
    if " @ " in line and "subdirectory" in table:
        line += f"#subdirectory={table['subdirectory']}"

    conditions = [f"({marker})" for marker in (*markers, table.get("markers")) if marker]
    if conditions:
        line += f" ; {' and '.join(conditions)}"
    return line


def parse(file: ProjectFile) -> Table:
    if _DEEP_KEY.search(file.text):
        raise limits.NESTING.error(file.name)
    try:
        root = tomllib.loads(file.text)
    except ValueError as error:
        cause, _, position = str(error).partition(" (at ")
        line = file.text.rstrip().count("\n") + 1
        if match := re.match(r"line (\d+)", position):
            line = int(match[1])
        raise InputError(f"{file.at(line)}: this is not valid TOML: {cause}.") from None
    _check_nesting(root, 0, file)
    return root


def _check_nesting(value: object, depth: int, file: ProjectFile) -> None:
    limits.NESTING.check(depth, file.name)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _check_nesting(item, depth + 1, file)
