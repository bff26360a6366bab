"""Looks for the doctor's patterns in a log of any size.

Most of a long log is the same few words with other numbers. So the log is cut into blocks, and a
pattern is tried only on a block that has its keywords, which the generator has listed
(tfgpu/writing/keywords.py).
"""

import re
import string
from typing import Dict, List, Optional, Pattern, Sequence

from tfgpu_stack import redaction

BLOCK = 1 << 18
# No match is longer than this, and no line is followed further on either side of one.
_REACH = 1000
_LONGEST_QUOTE = 240

# Tables for bytes.translate, which turn all else into spaces.
_WITHOUT_DIGITS = bytes.maketrans(string.digits.encode(), b" " * len(string.digits))
_ONLY_LETTERS = re.sub(rb"[^a-z]", b" ", bytes(range(256)).lower())
_ONLY_PUNCTUATION = re.sub(rb"[^!-/:-@[-`{-~]", b" ", bytes(range(256)))

_WHITE_SPACE = {b"\t": b" ", b"  ": b" ", b" \n": b"\n", b"\n ": b"\n", b"\n\n": b"\n"}
_LOG_PREFIX = re.compile(r"\A.{0,200}?\.(?:cc|h):\d{1,6}\] ")
# Stands for a harmless message. Plain text has no control characters of its own.
_STRUCK = b"\x01"
# The "E" or "W" before such a message would count as an alarm by itself.
_PREFIX_OF_STRUCK = re.compile(rb"[EW](?:\d{4}\s[\d:.\s]{1,40})?\s\S{1,200}:\d{1,6}\]\s\x01")


class Text:
    """A log as bytes, with each run of white space cut down to one character.

    Terminals and mail programs break lines between any two words, so messages are looked for in
    `flat`, a copy of `lines` that is all one line. Places are offsets, the same in both.

    `keywords` has for each pattern the alternative lists of words that a match must contain.
    """

    def __init__(self, text: str, keywords: Dict[str, List[List[str]]]) -> None:
        self.lines = _squeezed(text.encode("utf-8", "replace"))
        self.flat = self.lines.replace(b"\n", b" ")
        self._keywords = keywords
        self._first_places: Dict[str, Optional[int]] = {}
        self._blocks_by_words: Dict[str, List[int]] = {}
        for start in range(0, len(self.lines), BLOCK):
            words = _words_in(self.lines[start : start + BLOCK + _REACH])
            self._blocks_by_words.setdefault(words, []).append(start)

    def find(self, pattern: str) -> Optional[int]:
        """Returns where the message first stands, on one line or several."""
        if pattern not in self._first_places:
            self._first_places[pattern] = self._search(pattern)
        return self._first_places[pattern]

    def has(self, patterns: Sequence[str]) -> bool:
        """Whether any of the messages is there."""
        return any(self.find(pattern) is not None for pattern in patterns)

    def find_line(self, patterns: Sequence[str], harmless: Sequence[str] = ()) -> Optional[int]:
        """Returns where any pattern first stands within a line, outside the harmless messages."""
        harmless_by_block = self._candidates(harmless)
        for start, regexes in self._candidates(patterns).items():
            offset = max(start - _REACH, 0)
            end = start + BLOCK + _REACH
            block = bytearray(self.lines[offset:end])
            flat_block = self.flat[offset:end]
            for regex in harmless_by_block.get(start, []):
                _strike_out(block, regex, flat_block)
            _strike_out(block, _PREFIX_OF_STRUCK, bytes(block))
            place = _first_in_block(regexes, bytes(block), start - offset)
            if place is not None:
                return offset + place
        return None

    def quote(self, place: int) -> str:
        """Returns the line around a place, without TensorFlow's time stamp and source file."""
        before = self.lines[max(place - _REACH, 0) : place].rpartition(b"\n")[2]
        after = self.lines[place : place + _REACH].partition(b"\n")[0]
        line = (before + after).decode("utf-8", "ignore")
        # A URL that has been cut short could no longer be recognised.
        message = redaction.clean(_LOG_PREFIX.sub("", line).strip())
        if len(message) > _LONGEST_QUOTE:
            return message[: _LONGEST_QUOTE - 3] + "..."
        return message

    def _search(self, pattern: str) -> Optional[int]:
        for start, regexes in self._candidates([pattern]).items():
            place = _first_in_block(regexes, self.flat, start)
            if place is not None:
                return place
        return None

    def _candidates(self, patterns: Sequence[str]) -> Dict[int, List[Pattern[bytes]]]:
        """Returns the patterns that may match in each block, by the block's start and in order."""
        by_start: Dict[int, List[Pattern[bytes]]] = {}
        for words, starts in self._blocks_by_words.items():
            regexes = [
                re.compile(pattern.encode(), re.MULTILINE)
                for pattern in patterns
                if self._may_match(pattern, words)
            ]
            if regexes:
                by_start.update(dict.fromkeys(starts, regexes))
        return dict(sorted(by_start.items()))

    def _may_match(self, pattern: str, words: str) -> bool:
        alternatives = self._keywords[pattern]
        return any(all(keyword in words for keyword in needed) for needed in alternatives)


def _squeezed(text: bytes) -> bytes:
    """Repeated replacing is several times as fast as a regular expression on a long log."""
    for run, replacement in _WHITE_SPACE.items():
        while run in text:
            text = text.replace(run, replacement)
    return text


def _words_in(block: bytes) -> str:
    """Returns the distinct words and runs of punctuation in a block, each between spaces."""
    # Without their numbers, most lines are the same.
    distinct_lines = b" ".join(set(block.translate(_WITHOUT_DIGITS).split(b"\n")))
    words = distinct_lines.translate(_ONLY_LETTERS).split()
    punctuation = distinct_lines.translate(_ONLY_PUNCTUATION).split()
    return " " + b" ".join(sorted({*words, *punctuation})).decode() + " "


def _strike_out(block: bytearray, regex: Pattern[bytes], text: bytes) -> None:
    """Overwrites the block wherever the pattern matches in `text`, which has the same offsets."""
    for match in regex.finditer(text):
        block[match.start() : match.end()] = _STRUCK * len(match[0])


def _first_in_block(regexes: List[Pattern[bytes]], text: bytes, start: int) -> Optional[int]:
    """A match that begins after the block may have been cut short, and is left to the next."""
    end = start + BLOCK
    matches = (regex.search(text, start, end + _REACH) for regex in regexes)
    return min((match.start() for match in matches if match and match.start() < end), default=None)
