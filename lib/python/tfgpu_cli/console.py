"""Printing: colour, warnings and JSON."""

import json
import os
import sys
from typing import List, Optional, Sequence, TextIO

_COLORS = {"bold": 1, "red": 31, "green": 32, "yellow": 33}


def paint(text: str, color: str, on: Optional[TextIO] = None) -> str:
    """`on` is the stream that the text goes to, if not standard output. Homebrew renames NO_COLOR."""
    plain = (
        not (on or sys.stdout).isatty()
        or os.environ.get("NO_COLOR")
        or os.environ.get("HOMEBREW_NO_COLOR")
    )
    return text if plain else f"\x1b[{_COLORS[color]}m{text}\x1b[0m"


def warn(message: str) -> None:
    _complain("Warning:", "yellow", message)


def error(message: str) -> None:
    _complain("Error:", "red", message)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def section(heading: str, items: Sequence[str]) -> List[str]:
    """The lines of an indented list; none if it is empty."""
    return [f"{heading}:", *(f"  {item}" for item in items)] if items else []


def _complain(label: str, color: str, message: str) -> None:
    sys.stdout.flush()
    print(paint(label, color, sys.stderr), message, file=sys.stderr)
