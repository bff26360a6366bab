"""YAML (and so JSON) as a tree of text with line numbers, read within fixed limits.

Scalars stay text, so `3.10` is 3.10 with or without quotes. document.py gives them their types.
"""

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

    def __bool__(self) -> bool:
        return bool(self._found)

    def raise_any(self) -> None:
        if self._found:
            raise MatrixError(f"{where}: {cause}" for where, cause in sorted(self._found))


@dataclass(frozen=True)
class Node:
    """A value. One that stands under a key has that key's line. `size` and `depth` count through aliases.

    `is_blank`: nothing was written, or only spaces in quotes. An explicit `null` is not blank.
    """

    value: "str | list[Node] | dict[str, Node] | None"
    where: Location
    size: int = 1
    depth: int = 0
    is_blank: bool = False


class _UnreadableError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


def parse(path: Path, problems: Problems) -> Node | None:
    """The file's one document, or None once `problems` says why not."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise _UnreadableError(
                1, f"is over {MAX_BYTES // 1_000_000} MB; split it into several files"
            )
        return _Builder(str(path), data, problems).document()
    except OSError as error:
        problems.add(Location(str(path), 1), f"cannot be read: {error.strerror}")
    except _UnreadableError as error:
        problems.add(Location(str(path), error.line), error.cause)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "check the indentation (spaces, no tabs), and quote text that holds ': ' or starts with a symbol"
        problems.add(Location(str(path), line), f"not valid YAML ({error.problem}); {hint}")
    except ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        problems.add(
            Location(str(path), line), f"is not UTF-8 text ({error.reason}); save it as UTF-8"
        )
    return None


class _Builder:
    def __init__(self, file: str, data: bytes, problems: Problems) -> None:
        self._file, self._problems = file, problems
        self._events: Iterator[Any] = YAML(typ="safe").parse(data)
        self._anchors: dict[str, Node] = {}
        self._aliased = 0

    def document(self) -> Node:
        documents = (
            event for event in self._events if isinstance(event, events.DocumentStartEvent)
        )
        if next(documents, None) is None:
            raise _UnreadableError(1, "is empty; it must at least say `format: 1`")
        root = self._node(next(self._events), 0)
        if second := next(documents, None):
            raise _UnreadableError(
                second.start_mark.line + 1, "a second document starts here; remove the `---`"
            )
        return root

    def _node(self, event: Any, depth: int) -> Node:
        where = Location(self._file, event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, where, depth)
        self._check_depth(depth, where)
        if isinstance(event, events.ScalarEvent):
            is_null = not event.style and event.value in ("", "~", "null")
            node = Node(None if is_null else event.value, where, is_blank=not event.value.strip())
        else:
            children = []
            while not isinstance(child := next(self._events), events.CollectionEndEvent):
                children.append(self._node(child, depth + 1))
            value = (
                children
                if isinstance(event, events.SequenceStartEvent)
                else self._mapping(children)
            )
            size, below = sum(c.size for c in children), max((c.depth for c in children), default=0)
            node = Node(value, where, size + 1, below + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, name: str, where: Location, depth: int) -> Node:
        if name not in self._anchors:
            raise _UnreadableError(where.line, f"*{name} names no anchor; define &{name} above it")
        node = self._anchors[name]
        self._check_depth(depth + node.depth, where)
        self._aliased += node.size
        if self._aliased > MAX_ALIASED_NODES:
            raise _UnreadableError(
                where.line, f"aliases repeat over {MAX_ALIASED_NODES:,} values; use fewer"
            )
        return node

    def _check_depth(self, depth: int, where: Location) -> None:
        if depth > MAX_DEPTH:
            raise _UnreadableError(
                where.line, f"nested more than {MAX_DEPTH} levels deep; flatten it"
            )

    def _mapping(self, children: list[Node]) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self._problems.add(
                    key.where, "a key must be plain text; quote a value that starts with '{'"
                )
            elif key.value == "<<":
                for source in value.value if isinstance(value.value, list) else [value]:
                    if isinstance(source.value, dict):
                        merged |= {
                            name: node for name, node in source.value.items() if name not in merged
                        }
                    else:
                        self._problems.add(
                            key.where, "`<<` takes an alias of a mapping, as in `<<: *name`"
                        )
            elif key.value in own:
                first = own[key.value].where.line
                self._problems.add(
                    key.where, f"duplicate key {key.value!r} (first on line {first}); keep one"
                )
            else:
                own[key.value] = Node(
                    value.value, key.where, value.size, value.depth, value.is_blank
                )
        return merged | own
