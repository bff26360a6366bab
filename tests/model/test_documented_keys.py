"""The tables of keys in the docs name every key that the model takes, and no other."""

import dataclasses
import re
import typing

import pytest

from rubies import ROOT
from tfgpu.model.facts import Fact, Release
from tfgpu.model.matrix import Matrix
from tfgpu.model.recipe import Recipe
from tfgpu.model.stack import Stack


def rows(page, heading):
    """The words in code font, for each cell of each row of the table under this first heading."""
    table = re.search(
        rf"^\| {heading} \|.*\n\| ---.*\n((?:\|.*\n)+)", (ROOT / "docs" / page).read_text(), re.M
    )
    return [
        [set(re.findall(r"`(\w+)", cell)) for cell in row.split("|")[1:-1]]
        for row in table[1].splitlines()
    ]


def keys(kind):
    """Of a record, or of the records in a mapping or an optional. Every fact has `source`, which is told once."""
    if not dataclasses.is_dataclass(kind):
        return set().union(*map(keys, typing.get_args(kind)))
    if not kind.__dataclass_fields__[dataclasses.fields(kind)[0].name].kw_only:
        return set()  # a version or a capability, which is written as text
    return {each.name for each in dataclasses.fields(kind)} - {
        each.name for each in dataclasses.fields(Fact)
    }


@pytest.mark.parametrize(
    ("model", "page", "heading"),
    [
        (Matrix, "maintaining.md", "Section"),
        (Release, "maintaining.md", "Key of a release"),
        (Stack, "maintaining.md", "Key of a stack"),
        (Recipe, "source-builds.md", "key"),
    ],
)
def test_a_table_has_the_models_keys_and_the_keys_within_them(model, page, heading):
    table, kinds = rows(page, heading), typing.get_type_hints(model)
    assert set().union(*(row[0] for row in table)) == keys(model)
    own_tables = (keys(Release), keys(Stack), keys(Recipe))
    for names, *_, described in table:
        within = set().union(*(keys(kinds[name]) for name in names))
        if model is Matrix:
            assert described == (set() if within in own_tables else within), names
        else:
            assert within <= described, names
