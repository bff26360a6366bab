"""Reads a file of the matrix into frozen dataclasses, which pydantic validates.

The model is built from the types here: a `Record` is a dataclass, a `Scalar` is parsed from text,
`Items` is a list and `Entries` is a mapping. They add what a person who edits the file needs:
every problem at once, each with its line and in plain words.
"""

import difflib
import functools
import re
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

import pydantic

from tfgpu.files import yaml_tree
from tfgpu.files.yaml_tree import NOWHERE, Node, Problems

if TYPE_CHECKING:
    from pydantic_core import CoreSchema, ErrorDetails

T = TypeVar("T")
K = TypeVar("K")

_NO_VALUE = "has no value; give it one, or remove the key"
_NOT_ONE_VALUE = "must be one value; quote it if it starts with '{' or '['"
# pydantic's types of error for a value that should have been text.
_WRONG_SHAPE = ("string_type", "bool_type", "int_type", "enum")
_CAUSES = {
    "bool_parsing": "{input!r} is neither true nor false",
    "int_parsing": "{input!r} is not a whole number",
    "enum": "{input!r} is unknown; use {ctx[expected]}",
    "value_error": "{ctx[error]}",
}


class _LocatedDict(dict[str, Any]):
    """A mapping of the file as plain values for pydantic. Its `node` has their lines."""

    def __init__(self, node: Node) -> None:
        super().__init__({key: _plain(child) for key, child in node.entries.items()})
        self.node = node


def _plain(node: Node) -> object:
    if isinstance(node.value, dict):
        return _LocatedDict(node)
    if isinstance(node.value, list):
        return [_plain(item) for item in node.value]
    return node.value


def _as_mapping(value: object) -> _LocatedDict:
    """Return the mapping that was written. A key with nothing under it holds an empty one."""
    if value is None:
        return _LocatedDict(Node({}, NOWHERE))
    if not isinstance(value, _LocatedDict):
        raise ValueError("must hold `key: value` lines")
    return value


def _as_list(value: object) -> list[object]:
    """Return the list that was written. A single item needs no brackets."""
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def _keep_sound_entries(
    value: object,
    validate: pydantic.ValidatorFunctionWrapHandler,
    info: pydantic.ValidationInfo[Problems],
) -> dict[object, object]:
    """Validate a mapping entry by entry. A faulty one is reported and left out."""
    written = _as_mapping(value)
    sound = {}
    for text, entry in written.items():
        try:
            ((key, validated),) = validate({text: entry}).items()
        except pydantic.ValidationError as failure:
            _report(failure, written.node, info.field_name or "a key", info.context)
            continue
        if key in sound:
            where = written.node.entries[text].where
            info.context.add(where, f"duplicate key {text!r}, in another spelling; keep one")
        else:
            sound[key] = validated
    return sound


Count = Annotated[int, pydantic.Field(ge=0, lt=2**63)]
Items = Annotated[tuple[T, ...], pydantic.BeforeValidator(_as_list)]
Entries = Annotated[Mapping[K, T], pydantic.WrapValidator(_keep_sound_entries)]


class Scalar:
    """A value that is written as one piece of text."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the value, or raise ValueError with the cause and the fix."""
        raise NotImplementedError

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type, handler: pydantic.GetCoreSchemaHandler
    ) -> "CoreSchema":
        stripped = pydantic.StringConstraints(strip_whitespace=True)
        return handler.generate_schema(Annotated[str, stripped, pydantic.AfterValidator(cls.parse)])


class Text(str, Scalar):
    """Text of a fixed form. A subclass gives the `pattern`, and the `form` in words."""

    pattern: ClassVar[str]
    form: ClassVar[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(cls.pattern, text):
            raise ValueError(f"{text!r} is not {cls.form}")
        return cls(text)


class Record:
    """The base of a dataclass that is read from a file. A field `where` is given its line."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: object, info: pydantic.ValidationInfo[Problems]) -> object:
        """Return the known keys. The others are reported, and the entry is still cross-checked."""
        written = _as_mapping(value)
        record: type = cls
        types = _field_types(record)
        keys = [name for name in types if name != "where"]
        fields = {}
        for key, node in written.node.entries.items():
            if key not in keys:
                info.context.add(node.where, f"unknown key {key!r}; {suggestion(key, keys)}")
            elif node.is_blank and _is_optional_scalar(types[key]):
                # More likely unfinished than meant as null.
                info.context.add(node.where, f"{key}: {_NO_VALUE}")
            else:
                fields[key] = written[key]
        if "where" in types:
            fields["where"] = written.node.where
        return fields


@functools.cache
def _field_types(record: type) -> dict[str, Any]:
    return typing.get_type_hints(record)


def _is_optional_scalar(hint: Any) -> bool:
    choices = typing.get_args(hint)
    if NoneType not in choices or typing.get_origin(choices[0]):
        return False
    return issubclass(choices[0], str | int | Scalar)


def read(path: Path, kind: type[T], problems: Problems, newest_format: int = 1) -> T | None:
    """Return the file as a `kind`, or None where that is impossible.

    Either way, `problems` is told all that is wrong. The file has to state a `format` from 1 to
    `newest_format`.
    """
    root = yaml_tree.parse(path, problems)
    if root is None or not _has_known_format(root, newest_format, problems):
        return None
    entries = {key: node for key, node in root.entries.items() if key != "format"}
    content = _LocatedDict(Node(entries, root.where))
    record: type = kind
    try:
        return typing.cast(T, _adapter(record).validate_python(content, context=problems))
    except pydantic.ValidationError as failure:
        _report(failure, content.node, "the file", problems)
        return None


def read_if_present(
    path: Path, kind: type[T], problems: Problems, newest_format: int = 1
) -> T | None:
    """As `read`, for a file that a matrix need not have."""
    if not path.exists():
        return None
    return read(path, kind, problems, newest_format)


def suggestion(word: str, known: Iterable[object]) -> str:
    """Return advice for a name that is not among `known`."""
    names = [str(name) for name in known]
    if not names:
        return "none is defined"
    if close := difflib.get_close_matches(word, names, n=1, cutoff=0.75):
        return f"did you mean {close[0]!r}?"
    return f"use one of: {', '.join(names)}"


def _has_known_format(root: Node, newest_format: int, problems: Problems) -> bool:
    stated = root.entries.get("format")
    if stated is None:
        problems.add(root.where, f"has no format version; start it with `format: {newest_format}`")
        return False
    if stated.value not in [str(number) for number in range(1, newest_format + 1)]:
        problems.add(
            stated.where,
            f"this tfgpu reads no format later than {newest_format}; "
            "upgrade tfgpu, or correct the number",
        )
        return False
    return True


@functools.cache
def _adapter(kind: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(kind)


def _report(failure: pydantic.ValidationError, root: Node, name: str, problems: Problems) -> None:
    """Tell `problems` of each error, at its line. `name` is what `root` is called."""
    for error in failure.errors():
        node, subject = _locate(error, root, name)
        if error["type"] == "missing":
            problems.add(node.where, f"{subject} lacks {error['loc'][-1]}")
        else:
            problems.add(node.where, f"{subject}: {_cause(error)}")


def _locate(error: "ErrorDetails", root: Node, root_name: str) -> tuple[Node, str]:
    """Return the deepest node on the error's path, and the key that it stands under."""
    node = root
    name = root_name
    for step in error["loc"]:
        if step == "[key]":  # pydantic's word for an error in the key itself
            return node, root_name
        if isinstance(step, int) and isinstance(node.value, list):
            node = node.value[step]
        elif isinstance(step, str) and step in node.entries:
            node = node.entries[step]
            name = step
    return node, name


def _cause(error: "ErrorDetails") -> str:
    if error["type"] in _WRONG_SHAPE:
        if error["input"] is None:
            return _NO_VALUE
        if not isinstance(error["input"], str):
            return _NOT_ONE_VALUE
    return _CAUSES.get(error["type"], "{msg}").format(**error)
