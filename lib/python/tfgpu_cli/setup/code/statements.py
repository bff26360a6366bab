"""Brings Python source into a form that regular expressions can search without being misled.

`ast` would be ten times as slow, and reads neither Python 2 nor a Python newer than our own.

In that form comments are gone, every string is `""`, and each logical line follows a "\\n". A line
end inside a logical line becomes "\\r", so lines can still be counted.
"""

import bisect
import functools
import itertools
import re
from collections.abc import Iterable

_COMMENT_OR_STRING = re.compile(
    r"""(
      \#[^\n]*+
    | "(?: ""[^"\\]*+(?:(?:\\.|"(?!""))[^"\\]*+)*+(?:"{3})?  |  [^"\\\n]*+(?:\\.[^"\\\n]*+)*+"? )
    | '(?: ''[^'\\]*+(?:(?:\\.|'(?!''))[^'\\]*+)*+(?:'{3})?  |  [^'\\\n]*+(?:\\.[^'\\\n]*+)*+'? )
    )""",
    re.VERBOSE | re.DOTALL,
)
_AS_PARENTHESES = bytes.maketrans(b"[{]}", b"(())")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{}])\n"))
_BROKEN_ATTRIBUTE = re.compile(r"\.(\r[\r ]*+)")
_INDENT = re.compile(" *")
# A logical line is searched only this far from a word, so that a huge one takes linear time.
_REACH = 2_000
_DEEPEST_INDENT = 200


def from_source(source: str) -> str:
    """Returns the logical lines of a source whose lines end in "\\n"."""
    pieces = _COMMENT_OR_STRING.split(source)
    pieces[1::2] = [
        "" if piece[0] == "#" else '""' + "\r" * piece.count("\n") for piece in pieces[1::2]
    ]
    code = "".join(pieces).replace("\\\n", "\r").replace("\f", "")
    if "\t" in code:
        code = code.expandtabs()
    # `a.` at the end of a line goes on with an attribute, which must not look like a variable.
    return "\n" + _BROKEN_ATTRIBUTE.sub(r"\1.", _join_bracketed_lines(code))


def _join_bracketed_lines(code: str) -> str:
    brackets = code.encode(errors="replace").translate(_AS_PARENTHESES, _NOT_BRACKETS)
    depths = list(itertools.accumulate(map(_depth_change, brackets.split(b"\n"))))
    if depths[-1] != 0:
        # A bracket that is never closed would hide all that follows it.
        return code
    pieces = [""] * (2 * len(depths))
    pieces[::2] = code.split("\n")
    pieces[1::2] = ["\r" if depth > 0 else "\n" for depth in depths]
    return "".join(pieces[:-1])


@functools.lru_cache(maxsize=1024)
def _depth_change(brackets: bytes) -> int:
    return brackets.count(b"(") - brackets.count(b")")


def line_start(code: str, offset: int) -> int:
    """Returns where the logical line that holds `offset` starts, with its indentation."""
    earliest = max(offset - _REACH, 0)
    return max(code.rfind("\n", earliest, offset) + 1, earliest)


def line_end(code: str, offset: int) -> int:
    end = code.find("\n", offset, offset + _REACH)
    if end < 0:
        return min(offset + _REACH, len(code))
    return end


def indent_at(code: str, start: int) -> int:
    """Returns the indentation of the line that starts at `start`."""
    spaces = _INDENT.match(code, start, start + _DEEPEST_INDENT)
    assert spaces
    return spaces.end() - start


def block_end(code: str, start: int, indent: int) -> int:
    """Returns the "\\n" before the first line after `start` with at most this indentation."""
    if line := _line_within(indent).search(code, start):
        return line.start()
    return len(code)


@functools.cache
def _line_within(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n {{0,{indent}}}+[^ \n]")


def outermost_blocks(code: str, header: re.Pattern[str]) -> "Spans":
    """Returns the blocks that `header` opens. The pattern starts with the "\\n" before it."""
    blocks = []
    end = 0
    while match := header.search(code, end):
        start = match.start() + 1
        end = block_end(code, start, indent_at(code, start))
        blocks.append((start, end))
    return Spans(blocks)


def line_numbers(code: str, offsets: Iterable[int]) -> dict[int, int]:
    """Returns the source's line for each offset."""
    lines = {}
    line = 0
    previous = 0
    for offset in sorted(offsets):
        line += code.count("\n", previous, offset) + code.count("\r", previous, offset)
        lines[offset] = line
        previous = offset
    return lines


class Spans:
    """Parts of the code, each given by its start and its end. Those that overlap become one."""

    def __init__(self, spans: Iterable[tuple[int, int]]) -> None:
        self._edges: list[int] = []
        for start, end in sorted(spans):
            if self._edges and start < self._edges[-1]:
                self._edges[-1] = max(self._edges[-1], end)
            else:
                self._edges += (start, end)

    def __contains__(self, offset: int) -> bool:
        return bisect.bisect(self._edges, offset) % 2 == 1

    def around(self, offset: int) -> tuple[int, int] | None:
        index = bisect.bisect(self._edges, offset)
        if index % 2 == 0:
            return None
        return self._edges[index - 1], self._edges[index]
