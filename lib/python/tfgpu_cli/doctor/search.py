"""Looks for the doctor's patterns in a log of any size.

Most of a long log is the same few words with other numbers. So the log is cut into blocks, and a pattern is tried
only on a block that has its keywords, which the generator has listed (tfgpu/writing/keywords.py).
"""

import re
import string
from typing import Dict, List, Optional, Pattern, Sequence

BLOCK = 1 << 18
# No match is longer than this, and no line is followed further on either side of one.
REACH = 1000
DIGITS = bytes.maketrans(string.digits.encode(), b" " * len(string.digits))
LETTERS = re.sub(rb"[^a-z]", b" ", bytes(range(256)).lower())
MARKS = re.sub(rb"[^!-/:-@[-`{-~]", b" ", bytes(range(256)))
LOG_PREFIX = r"\A.{0,200}?\.(?:cc|h):\d{1,6}\] "
# Stands for a harmless message. Plain text has no control characters of its own.
STRUCK = b"\x01"
LEVEL_OF_STRUCK = re.compile(rb"[EW](?:\d{4}\s[\d:.\s]{1,40})?\s\S{1,200}:\d{1,6}\]\s\x01")


class Text:
    """It is searched as bytes. Terminals and mail programs break lines between any two words, so messages are looked
    for in `flat`, a copy of `lines` that is all one line."""

    def __init__(self, text: str, keywords: Dict[str, List[List[str]]]) -> None:
        self.lines = text.encode("utf-8", "replace")
        for run, one in (
            (b"\t", b" "),
            (b"  ", b" "),
            (b" \n", b"\n"),
            (b"\n ", b"\n"),
            (b"\n\n", b"\n"),
        ):
            while run in self.lines:
                self.lines = self.lines.replace(run, one)
        self.flat = self.lines.replace(b"\n", b" ")
        self._keywords = keywords
        self._found: Dict[str, Optional[int]] = {}
        self._blocks: Dict[str, List[int]] = {}
        for start in range(0, len(self.lines), BLOCK):
            shapes = b" ".join(
                set(self.lines[start : start + BLOCK + REACH].translate(DIGITS).split(b"\n"))
            )
            words = b" ".join(
                sorted({*shapes.translate(LETTERS).split(), *shapes.translate(MARKS).split()})
            ).decode()
            self._blocks.setdefault(f" {words} ", []).append(start)

    def find(self, pattern: str) -> Optional[int]:
        """Where the message first stands, on one line or several."""
        if pattern not in self._found:
            places = (
                _first(each, self.flat, start)
                for start, each in self._candidates([pattern]).items()
            )
            self._found[pattern] = next((at for at in places if at is not None), None)
        return self._found[pattern]

    def has(self, patterns: Sequence[str]) -> bool:
        return any(self.find(pattern) is not None for pattern in patterns)

    def find_line(self, patterns: Sequence[str], harmless: Sequence[str] = ()) -> Optional[int]:
        """Where any of them first stands within a line, once the harmless messages are struck out."""
        noise = self._candidates(harmless)
        for start, possible in self._candidates(patterns).items():
            offset, end = max(start - REACH, 0), start + BLOCK + REACH
            rest, flat = bytearray(self.lines[offset:end]), self.flat[offset:end]
            for regex in noise.get(start, []):
                _strike(rest, regex, flat)
            _strike(rest, LEVEL_OF_STRUCK, bytes(rest))
            at = _first(possible, bytes(rest), start - offset)
            if at is not None:
                return offset + at
        return None

    def quote(self, at: int) -> str:
        """The line around that place, without TensorFlow's time stamp and source file."""
        line = (
            self.lines[max(at - REACH, 0) : at].rpartition(b"\n")[2]
            + self.lines[at : at + REACH].partition(b"\n")[0]
        )
        message = re.sub(LOG_PREFIX, "", line.decode("utf-8", "ignore")).strip()
        return message if len(message) <= 240 else message[:237] + "..."

    def _candidates(self, patterns: Sequence[str]) -> Dict[int, List[Pattern[bytes]]]:
        """The start of each block in which some of the patterns may match, in order, with those patterns."""
        found: Dict[int, List[Pattern[bytes]]] = {}
        for words, starts in self._blocks.items():
            possible = [
                p
                for p in patterns
                if any(all(word in words for word in way) for way in self._keywords[p])
            ]
            found.update(
                (start, [re.compile(p.encode(), re.M) for p in possible])
                for start in starts
                if possible
            )
        return dict(sorted(found.items()))


def _strike(rest: bytearray, regex: Pattern[bytes], text: bytes) -> None:
    for match in regex.finditer(text):
        rest[match.start() : match.end()] = STRUCK * len(match[0])


def _first(regexes: List[Pattern[bytes]], text: bytes, start: int) -> Optional[int]:
    """A match that begins after the block may have been cut short, and is left to the next."""
    matches = (regex.search(text, start, start + BLOCK + REACH) for regex in regexes)
    return min(
        (match.start() for match in matches if match and match.start() < start + BLOCK),
        default=None,
    )
