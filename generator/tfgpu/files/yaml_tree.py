"""Reads YAML (and so JSON) into a tree of text with line numbers, within fixed limits.

Scalars stay text, so `3.10` is 3.10 with or without quotes. document.py gives them their types.
"""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from tfgpu.errors import MatrixError

MAX_BYTES = 5_000_000
MAX_DEPTH = 20
MAX_ALIASED_NODES = 100_000

_SPELLINGS_OF_NULL = ("", "~", "null")


@dataclass(frozen=True, order=True)
class Location:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


NOWHERE = Location("", 0)


class Problems:
    """Collects what is wrong, so that one run reports all of it."""

    def __init__(self) -> None:
        self._found: set[tuple[Location, str]] = set()

    def add(self, where: Location, cause: str) -> None:
        self._found.add((where, cause))

    def include(self, other: "Problems") -> None:
        self._found |= other._found

    def __bool__(self) -> bool:
        return bool(self._found)

    def raise_any(self) -> None:
        if self._found:
            raise MatrixError(f"{where}: {cause}" for where, cause in sorted(self._found))


@dataclass(frozen=True)
class Node:
    """A value and its line. One that stands under a key has that key's line.

    `size` and `depth` count through aliases. `is_blank` means that nothing was written, or only
    spaces in quotes; an explicit `null` is not blank.
    """

    value: "str | list[Node] | dict[str, Node] | None"
    where: Location
    size: int = 1
    depth: int = 0
    is_blank: bool = False

    @property
    def entries(self) -> "dict[str, Node]":
        """The entries of a mapping. Any other value has none."""
        if isinstance(self.value, dict):
            return self.value
        return {}


class _UnreadableError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        self.cause = cause


def parse(path: Path, problems: Problems) -> Node | None:
    """Return the file's one document, or None after telling `problems` why not."""
    try:
        root, found = _build_tree(str(path), _read(path))
    except _UnreadableError as error:
        problems.add(Location(str(path), error.line), error.cause)
        return None
    problems.include(found)
    return root


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _UnreadableError(1, f"cannot be read: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        megabytes = MAX_BYTES // 1_000_000
        raise _UnreadableError(1, f"is over {megabytes} MB; split it into several files")
    return data


# Several parts of a rendering read the locks, and parsing is most of its time.
@functools.lru_cache(maxsize=1024)
def _build_tree(file: str, data: bytes) -> tuple[Node, Problems]:
    problems = Problems()
    try:
        return _TreeBuilder(file, data, problems).document(), problems
    except MarkedYAMLError as error:
        line = 1
        if error.problem_mark:
            line = error.problem_mark.line + 1
        raise _UnreadableError(
            line,
            f"not valid YAML ({error.problem}); check the indentation (spaces, no tabs), "
            "and quote text that holds ': ' or starts with a symbol",
        ) from error
    except ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        cause = f"is not UTF-8 text ({error.reason}); save it as UTF-8"
        raise _UnreadableError(line, cause) from error


class _TreeBuilder:
    """Builds the tree from the parser's events, so that a limit stops it before it has read all."""

    def __init__(self, file: str, data: bytes, problems: Problems) -> None:
        self._file = file
        self._problems = problems
        self._events: Iterator[Any] = YAML(typ="safe").parse(data)
        self._anchors: dict[str, Node] = {}
        self._aliased_nodes = 0

    def document(self) -> Node:
        if self._next_document() is None:
            raise _UnreadableError(1, "is empty; it must at least say `format: 1`")
        root = self._node(next(self._events), depth=0)
        if second := self._next_document():
            line = second.start_mark.line + 1
            raise _UnreadableError(line, "a second document starts here; remove the `---`")
        return root

    def _next_document(self) -> Any:
        """Skip to the start of the next document, and return that event or None."""
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                return event
        return None

    def _node(self, event: Any, depth: int) -> Node:
        where = Location(self._file, event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, where, depth)
        _check_depth(depth, where)
        if isinstance(event, events.ScalarEvent):
            node = _scalar(event, where)
        else:
            node = self._collection(event, where, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, start: Any, where: Location, depth: int) -> Node:
        children = []
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
        size = 1 + sum(child.size for child in children)
        levels = 1 + max((child.depth for child in children), default=0)
        if isinstance(start, events.SequenceStartEvent):
            return Node(children, where, size, levels)
        return Node(self._mapping(children), where, size, levels)

    def _alias(self, name: str, where: Location, depth: int) -> Node:
        if name not in self._anchors:
            raise _UnreadableError(where.line, f"*{name} names no anchor; define &{name} above it")
        node = self._anchors[name]
        _check_depth(depth + node.depth, where)
        self._aliased_nodes += node.size
        if self._aliased_nodes > MAX_ALIASED_NODES:
            cause = f"aliases repeat over {MAX_ALIASED_NODES:,} values; use fewer"
            raise _UnreadableError(where.line, cause)
        return node

    def _mapping(self, children: list[Node]) -> dict[str, Node]:
        """Return the entries of a mapping, whose `children` are keys and values by turns."""
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                cause = "a key must be plain text; quote a value that starts with '{'"
                self._problems.add(key.where, cause)
            elif key.value == "<<":
                self._merge(value, merged, key.where)
            elif key.value in own:
                first_line = own[key.value].where.line
                cause = f"duplicate key {key.value!r} (first on line {first_line}); keep one"
                self._problems.add(key.where, cause)
            else:
                own[key.value] = dataclasses.replace(value, where=key.where)
        return merged | own

    def _merge(self, value: Node, merged: dict[str, Node], where: Location) -> None:
        """Add the entries that `<<` brings to `merged`. Of several mappings, the first wins."""
        sources = value.value if isinstance(value.value, list) else [value]
        for source in sources:
            if not isinstance(source.value, dict):
                self._problems.add(where, "`<<` takes an alias of a mapping, as in `<<: *name`")
            for name, node in source.entries.items():
                merged.setdefault(name, node)


def _scalar(event: Any, where: Location) -> Node:
    is_blank = not event.value.strip()
    is_quoted = bool(event.style)
    if not is_quoted and event.value in _SPELLINGS_OF_NULL:
        return Node(None, where, is_blank=is_blank)
    return Node(event.value, where, is_blank=is_blank)


def _check_depth(depth: int, where: Location) -> None:
    if depth > MAX_DEPTH:
        raise _UnreadableError(where.line, f"nested more than {MAX_DEPTH} levels deep; flatten it")
