"""Finds the import statements in a file's logical lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfgpu_cli.setup.code import statements

_KEYWORD = re.compile(r"import(?<!\wimport)\b([^\n;]*+)")
_BEFORE_KEYWORD = re.compile(r"\s*+(from\b([\w.\s]++))?")
_ITEM = re.compile(r"(\*|[^\W\d][\w.]*+)(?:\s+as\s+(\w+))?")


class Import(NamedTuple):
    """One imported path, as `a.b.c` for `from a.b import c`. `offset` is its statement's start.

    The statement binds the variable `alias` to `target`, which for `import a.b` is only `a`.
    """

    path: str
    offset: int
    alias: str
    target: str


def find(code: str) -> Iterator[Import]:
    for keyword in _KEYWORD.finditer(code):
        start = statements.line_start(code, keyword.start())
        line = code[start : keyword.start()]
        start += max(line.rfind(":"), line.rfind(";")) + 1
        before = _BEFORE_KEYWORD.fullmatch(code, start, keyword.start())
        if not before:
            continue
        if not before[1]:
            yield from _modules(keyword[1], keyword.start())
            continue
        module = "".join(before[2].split())
        if module and module != "__future__":
            yield from _members(module, keyword[1], before.start(1))


def _modules(items: str, offset: int) -> Iterator[Import]:
    for path, alias in _ITEM.findall(items):
        if alias:
            yield Import(path, offset, alias, path)
        elif path not in ("*", "__future__"):
            top = path.partition(".")[0]
            yield Import(path, offset, top, top)


def _members(module: str, items: str, offset: int) -> Iterator[Import]:
    prefix = module
    if not module.endswith("."):
        prefix += "."
    for name, alias in _ITEM.findall(items):
        if name == "*":
            yield Import(module, offset, "", module)
        else:
            yield Import(prefix + name, offset, alias or name, prefix + name)
