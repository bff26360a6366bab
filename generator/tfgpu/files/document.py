"""Reads a file of the matrix into frozen dataclasses, guided by their type hints.

A field may be `str`, `int`, `bool`, an Enum, a class with a `parse(text)` classmethod that raises ValueError,
another dataclass, `X | None`, `tuple[X, ...]` or `Mapping[K, V]`. A field named `where` is given the entry's
file and line. Every file starts with `format: 1`.
"""

import dataclasses
import difflib
import enum
import functools
import re
import types
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from tfgpu.files.yaml_tree import Location, Node, Problems, parse

FORMAT = "1"
T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_INVALID: Any = object()


class Text(str):
    """Text of a fixed form. A subclass gives the `pattern`, and the `form` in words."""

    pattern: typing.ClassVar[str]
    form: typing.ClassVar[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(cls.pattern, text):
            raise ValueError(f"{text!r} is not {cls.form}")
        return cls(text)


def read(path: Path, kind: type[T], problems: Problems) -> T | None:
    """The file as a `kind`, or None where that is impossible. Either way `problems` has all that is wrong.

    A faulty entry of a `Mapping` is left out, so that the caller can still check the others.
    """
    root = parse(path, problems)
    if root is None:
        return None
    if not isinstance(root.value, dict) or "format" not in root.value:
        problems.add(root.where, f"has no format version; start it with `format: {FORMAT}`")
        return None
    entries = dict(root.value)
    version = entries.pop("format")
    if version.value != FORMAT:
        problems.add(version.where, f"this tfgpu reads format {FORMAT} only; upgrade tfgpu, or correct the number")
        return None
    result = _convert(Node(entries, root.where), kind, "the file", problems)
    return None if result is _INVALID else typing.cast(T, result)


def suggestion(word: str, known: Iterable[object]) -> str:
    """How to mend a name that is not among `known`."""
    names = [str(name) for name in known]
    if close := difflib.get_close_matches(word, names, n=1, cutoff=0.75):
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(names)}" if names else "none is defined"


def _convert(node: Node, kind: Any, name: str, problems: Problems) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if node.value is None else _convert(node, arguments[0], name, problems)
    if origin is tuple:
        items = node.value if isinstance(node.value, list) else [] if node.value is None else [node]
        values = tuple(_convert(item, arguments[0], name, problems) for item in items)
        return _INVALID if any(value is _INVALID for value in values) else values
    if origin is not Mapping and (hasattr(kind, "parse") or not dataclasses.is_dataclass(kind)):
        return _scalar(node, kind, name, problems)
    if not isinstance(node.value, dict | None):
        problems.add(node.where, f"{name} must hold `key: value` lines")
        return _INVALID
    if origin is Mapping:
        return _mapping(node.value or {}, arguments[0], arguments[1], name, problems)
    return _record(node.value or {}, node.where, kind, name, problems)


def _scalar(node: Node, kind: Any, name: str, problems: Problems) -> Any:
    text = node.value
    if not isinstance(text, str):
        cause = "has no value" if text is None else "must be one value; quote it if it starts with '{' or '['"
        problems.add(node.where, f"{name} {cause}")
        return _INVALID
    try:
        if kind is str:
            return text
        if kind is bool:
            if text.lower() not in _BOOLEANS:
                raise ValueError(f"{text!r} is neither true nor false")
            return _BOOLEANS[text.lower()]
        if kind is int:
            if not re.fullmatch(r"[0-9]{1,18}", text):
                raise ValueError(f"{text!r} is not a whole number")
            return int(text)
        if issubclass(kind, enum.Enum):
            if text not in (names := [member.value for member in kind]):
                raise ValueError(f"{text!r} is unknown; {suggestion(text, names)}")
            return kind(text)
        return kind.parse(text.strip())
    except ValueError as error:
        problems.add(node.where, f"{name}: {error}")
        return _INVALID


def _mapping(entries: dict[str, Node], key_kind: Any, value_kind: Any, name: str, problems: Problems) -> Any:
    result: dict[Any, Any] = {}
    for text, node in entries.items():
        key = _scalar(Node(text, node.where), key_kind, name, problems)
        value = _convert(node, value_kind, text, problems)
        if key in result:
            problems.add(node.where, f"duplicate key {text!r}, in another spelling; keep one")
        elif key is not _INVALID and value is not _INVALID:
            result[key] = value
    return result


@functools.cache
def _fields(kind: Any) -> dict[str, tuple[Any, bool]]:
    """Each field's type, and whether it is required."""
    hints, missing = typing.get_type_hints(kind), dataclasses.MISSING
    return {
        field.name: (hints[field.name], field.default is missing and field.default_factory is missing)
        for field in dataclasses.fields(kind)
    }


def _record(entries: dict[str, Node], where: Location, kind: Any, name: str, problems: Problems) -> Any:
    fields = dict(_fields(kind))
    values: dict[str, Any] = {"where": where} if fields.pop("where", None) else {}
    for key, node in entries.items():
        if key in fields:
            values[key] = _convert(node, fields[key][0], key, problems)
        else:
            problems.add(node.where, f"unknown key {key!r}; {suggestion(key, fields)}")
    missing = [key for key, (_, required) in fields.items() if required and key not in values]
    if missing:
        problems.add(where, f"{name} lacks {', '.join(missing)}")
    if missing or any(value is _INVALID for value in values.values()):
        return _INVALID
    return kind(**values)
