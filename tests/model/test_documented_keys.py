"""The tables of keys in the docs name every key that the model takes, and no other."""

import dataclasses
import re
import typing

import pytest

from rubies import ROOT
from tfgpu.files.document import Record
from tfgpu.model.facts import Release
from tfgpu.model.matrix import Matrix
from tfgpu.model.recipe import Recipe
from tfgpu.model.stack import Stack


def table_under(heading):
    """Return the rows of the docs' one table with this first heading.

    A row has, for each cell, the words that stand in code font.
    """
    pages = "\n".join(path.read_text() for path in (ROOT / "docs").rglob("*.md"))
    (table,) = re.findall(rf"^\| {heading} \|.*\n\| ---.*\n((?:\|.*\n)+)", pages, re.MULTILINE)
    return [
        [set(re.findall(r"`(\w+)", cell)) for cell in row.split("|")[1:-1]]
        for row in table.splitlines()
    ]


def keys(kind):
    """Return the keys of a record, or of the records in a mapping or an optional.

    Every fact has `source`, which the docs describe once.
    """
    if isinstance(kind, type) and issubclass(kind, Record):
        return {field.name for field in dataclasses.fields(kind)} - {"source", "where"}
    return {key for argument in typing.get_args(kind) for key in keys(argument)}


def keys_within(model, names):
    kinds = typing.get_type_hints(model)
    return {key for name in names for key in keys(kinds[name])}


def test_the_table_of_sections_has_each_with_the_keys_of_its_entries():
    table = table_under("Section")
    assert {name for row in table for name in row[0]} == keys(Matrix)
    with_own_tables = (keys(Release), keys(Stack), keys(Recipe))
    for names, *_, described in table:
        expected = keys_within(Matrix, names)
        if expected in with_own_tables:
            expected = set()
        assert described == expected, names


@pytest.mark.parametrize(
    ("model", "heading"),
    [(Release, "Key of a release"), (Stack, "Key of a stack"), (Recipe, "Key of a recipe")],
)
def test_a_table_has_the_models_keys_and_the_keys_within_them(model, heading):
    table = table_under(heading)
    assert {name for row in table for name in row[0]} == keys(model)
    for names, *_, described in table:
        assert keys_within(model, names) <= described, names
