"""Carries what `uv add` put into an export's pyproject.toml over to the next one.

That is dependencies and whole tables. Only the checksum of the file as we wrote it is known.
So the additions are those parts without which the file has that checksum again, and any other
change is still seen as the user's.
"""

import ast
import itertools
import json
import re
from typing import Container, List, NamedTuple, Optional

from tfgpu_cli.projects import written

_LIST = re.compile(r"^dependencies = (\[.*?\])$", re.MULTILINE | re.DOTALL)
_OUR_TABLES = ("[project.optional-dependencies]", "[build-system]", "[tool.uv]")


class Additions(NamedTuple):
    dependencies: List[str]
    tables: List[str]


def find(text: str, checksums: Container[str]) -> Optional[Additions]:
    """Returns None if the file has no additions, or has been changed in another way too."""
    paragraphs = text.rstrip("\n").split("\n\n")
    tables = [part for part in paragraphs if _is_users_table(part)]
    rest = "\n\n".join(part for part in paragraphs if part not in tables) + "\n"
    entries = _entries(rest)
    # An entry comes after ours, or before them if the list is in alphabetical order.
    for first, last in itertools.combinations(range(len(entries) + 1), 2):
        ours = _with_entries(rest, entries[first:last]).encode(errors="replace")
        added = entries[:first] + entries[last:]
        if (added or tables) and written.checksum(ours) in checksums:
            return Additions(added, tables)
    return None


def add(text: str, additions: Additions) -> str:
    text = _with_entries(text, [*_entries(text), *additions.dependencies])
    return text + "".join(f"\n{table}\n" for table in additions.tables)


def _is_users_table(paragraph: str) -> bool:
    """Our other tables start with a comment."""
    return paragraph.startswith("[") and not paragraph.startswith(_OUR_TABLES)


def _entries(text: str) -> List[str]:
    found = _LIST.search(text)
    # A comment in the list would be lost.
    if not found or "#" in found.group(1):
        return []
    try:
        # A TOML array of plain strings is a Python list too, and Python 3.6 has no tomllib.
        return [str(entry) for entry in ast.literal_eval(found.group(1))]
    except (SyntaxError, ValueError):
        return []


def _with_entries(text: str, entries: List[str]) -> str:
    return _LIST.sub(lambda _: f"dependencies = {json.dumps(entries, indent=2)}", text, count=1)
