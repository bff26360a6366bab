"""Reads one Python file or notebook into its facts."""

import bisect
import itertools
import os
import re
from collections.abc import Mapping

from tfgpu_cli.setup.code import aliases, facts, imports, notebooks, python_2, statements
from tfgpu_cli.setup.code.blocks import Blocks
from tfgpu_cli.setup.code.facts import Facts, Mention
from tfgpu_cli.setup.code.walking import CANNOT_BE_READ
from tfgpu_cli.text import decode

_MAIN_GUARD = re.compile(r"\nif[ (]+__name__ *==")
_PATH_EDIT = re.compile(r"sys\.path(\.(append|insert|extend)| *\+?=|\[)|site\.addsitedir")
_EXTENSION = re.compile(r"""Extension\(\s*(?:name\s*=\s*)?["'](\w+)""")


def read(path: str) -> Facts:
    try:
        with open(path, "rb") as stream:
            text = decode(stream.read())
    except OSError as error:
        return facts.unread(f"{CANNOT_BE_READ}: {error.strerror}")
    if path.endswith(".ipynb"):
        return of_notebook(text)
    found = of_python(text)
    if os.path.basename(path) in ("setup.py", "build.py"):
        found.provides.extend(_EXTENSION.findall(text))
    return found


def of_python(source: str) -> Facts:
    if "\r" in source:
        source = source.replace("\r\n", "\n").replace("\r", "\n")
    found = _of_cells({0: source})
    if not found.python_2 and (line := python_2.line_with_mixed_tabs(source)):
        found.python_2.append(("", facts.REQUIRED, line, 0))
    return found


def of_notebook(text: str) -> Facts:
    try:
        notebook = notebooks.parse(text)
    except ValueError as error:
        return facts.unread(str(error))
    return _of_cells(notebook.cells)._replace(provides=notebook.provides, is_script=True)


def _of_cells(cells: Mapping[int, str]) -> Facts:
    """Reads the cells as one program. A Python file is the one cell 0."""
    parts = [statements.from_source(source) for source in cells.values()]
    code = "".join(parts)
    blocks = Blocks(code)

    found = list(imports.find(code))
    imported: dict[tuple[str, int], int] = {}
    for entry in found:
        imported.setdefault((entry.path, blocks.condition_of_import(entry.offset)), entry.offset)
    names = aliases.Names(code, blocks, found)
    old_syntax = {}
    if (offset := python_2.first_offset(code)) is not None:
        old_syntax["", facts.REQUIRED] = offset

    starts = [0, *itertools.accumulate(map(len, parts[:-1]))]
    numbers = list(cells)
    offsets = {*starts, *imported.values(), *names.used.values(), *old_syntax.values()}
    lines = statements.line_numbers(code, offsets)

    def mentions(offsets: Mapping[tuple[str, int], int]) -> list[Mention]:
        located = []
        for (name, condition), offset in offsets.items():
            index = bisect.bisect(starts, offset) - 1
            located.append((name, condition, lines[offset] - lines[starts[index]], numbers[index]))
        return located

    return Facts(
        imports=mentions(imported),
        names=mentions(names.used),
        python_2=mentions(old_syntax),
        patched=sorted(names.patched),
        provides=[],
        is_script=bool(_MAIN_GUARD.search(code)),
        edits_path=bool(_PATH_EDIT.search(code)),
    )
