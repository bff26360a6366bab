"""Reads a file of the matrix into frozen dataclasses, which pydantic validates by their type hints.

A field may be `str`, `int`, `bool`, an Enum, a class with a `parse(text)` classmethod that raises ValueError,
another dataclass, `X | None`, `tuple[X, ...]` or `Mapping[K, V]`. A field named `where` is given the entry's
file and line. Every file starts with `format: 1`.
"""

import dataclasses
import difflib
import inspect
import re
import types
import typing
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from tfgpu.files.yaml_tree import Node, Problems, parse

T = TypeVar("T")

_PLAIN = {str: core.str_schema(), bool: core.bool_schema(), int: core.int_schema(ge=0, lt=2**63)}
_CAUSES = {
    "missing": "{name} lacks {key}",
    "bool_parsing": "{name}: {input!r} is neither true nor false",
    "int_parsing": "{name}: {input!r} is not a whole number",
    "enum": "{name}: {input!r} is unknown; use {ctx[expected]}",
    "value_error": "{name}: {ctx[error]}",
}
_INVALID: Any = object()
_NO_VALUE = "has no value; give it one, or remove the key"


class Text(str):
    """Text of a fixed form. A subclass gives the `pattern`, and the `form` in words."""

    pattern: typing.ClassVar[str]
    form: typing.ClassVar[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(cls.pattern, text):
            raise ValueError(f"{text!r} is not {cls.form}")
        return cls(text)


def read(path: Path, kind: type[T], problems: Problems, newest_format: int = 1) -> T | None:
    """The file as a `kind`, or None where that is impossible. Either way `problems` has all that is wrong.

    A faulty entry of a `Mapping` is left out, so that the caller can still check the others.
    """
    root = parse(path, problems)
    if root is None:
        return None
    if not isinstance(root.value, dict) or "format" not in root.value:
        problems.add(root.where, f"has no format version; start it with `format: {newest_format}`")
        return None
    entries = dict(root.value)
    version = entries.pop("format")
    if version.value not in [str(number) for number in range(1, newest_format + 1)]:
        problems.add(
            version.where,
            f"this tfgpu reads no format later than {newest_format}; upgrade tfgpu, or correct the number",
        )
        return None
    result = _validate(Node(entries, root.where), kind, "the file", problems)
    return None if result is _INVALID else typing.cast(T, result)


def suggestion(word: str, known: Iterable[object]) -> str:
    """How to fix a name that is not among `known`."""
    names = [str(name) for name in known]
    if close := difflib.get_close_matches(word, names, n=1, cutoff=0.75):
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(names)}" if names else "none is defined"


def _validate(root: Node, kind: Any, root_name: str, problems: Problems) -> Any:
    try:
        return _validator(kind).validate_python(root, context=problems)
    except ValidationError as failure:
        for error in failure.errors():
            node, name, key = root, root_name, None
            for key in error["loc"]:
                if isinstance(key, int):
                    node = _items(node)[key]
                elif key in _entries(node):
                    node, name = _entries(node)[key], key
            problems.add(
                node.where,
                _CAUSES.get(error["type"], "{name}: {msg}").format(name=name, key=key, **error),
            )
        return _INVALID


@cache
def _validator(kind: Any) -> SchemaValidator:
    return SchemaValidator(_schema(kind))


def _schema(kind: Any) -> CoreSchema:
    """How a Node becomes a `kind`."""
    before, after = core.no_info_before_validator_function, core.no_info_after_validator_function
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return before(partial(_optional, arguments[0]), core.nullable_schema(_schema(arguments[0])))
    if origin is tuple:
        return before(_items, core.tuple_schema([_schema(arguments[0])], variadic_item_index=0))
    if origin is Mapping:
        return core.with_info_plain_validator_function(partial(_mapping, *arguments))
    if hasattr(kind, "parse"):
        return before(_text, after(kind.parse, core.str_schema(strip_whitespace=True)))
    if not dataclasses.is_dataclass(kind):
        return before(_text, _PLAIN.get(kind) or core.enum_schema(kind, list(kind)))
    return _record(kind)


def _record(kind: Any) -> CoreSchema:
    hints, parameters = typing.get_type_hints(kind), inspect.signature(kind).parameters
    fields = {
        name: core.typed_dict_field(_schema(hints[name]), required=each.default is each.empty)
        for name, each in parameters.items()
        if name != "where"
    }

    def build(
        node: Node, validate: core.ValidatorFunctionWrapHandler, info: core.ValidationInfo[Problems]
    ) -> Any:
        # Reported apart, so that the rest of an entry with an unknown key can still be cross-checked.
        for key in _entries(node).keys() - fields.keys():
            info.context.add(
                _entries(node)[key].where, f"unknown key {key!r}; {suggestion(key, fields)}"
            )
        return kind(
            **validate(_entries(node)), **({"where": node.where} if "where" in parameters else {})
        )

    return core.with_info_wrap_validator_function(build, core.typed_dict_schema(fields))


def _optional(kind: Any, node: Node) -> Node | None:
    if node.is_blank and (
        hasattr(kind, "parse") or not (typing.get_origin(kind) or dataclasses.is_dataclass(kind))
    ):
        raise ValueError(_NO_VALUE)
    return None if node.value is None else node


def _items(node: Node) -> list[Node]:
    return node.value if isinstance(node.value, list) else [] if node.value is None else [node]


def _entries(node: Node) -> dict[str, Node]:
    if not isinstance(node.value, dict | None):
        raise ValueError("must hold `key: value` lines")
    return node.value or {}


def _text(node: Node) -> str:
    if isinstance(node.value, str):
        return node.value
    raise ValueError(
        _NO_VALUE
        if node.value is None
        else "must be one value; quote it if it starts with '{' or '['"
    )


def _mapping(
    key_kind: Any, value_kind: Any, node: Node, info: core.ValidationInfo[Problems]
) -> dict[Any, Any]:
    result = {}
    for text, child in _entries(node).items():
        key = _validate(Node(text, child.where), key_kind, info.field_name or "a key", info.context)
        value = _validate(child, value_kind, text, info.context)
        if key in result:
            info.context.add(child.where, f"duplicate key {text!r}, in another spelling; keep one")
        elif key is not _INVALID and value is not _INVALID:
            result[key] = value
    return result
