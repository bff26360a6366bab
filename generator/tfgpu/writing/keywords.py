"""The words that a log must have before one of the doctor's patterns can match it.

A pattern is first written out as its outlines: every text that it can match, in lower-case letters
and punctuation, with GAP for a character that is known not to be a letter, and UNKNOWN for a
stretch of which nothing is known. model/diagnoses.py has limited the syntax that can occur.
"""

import itertools
import re
import string
from collections import deque

GAP = " "
UNKNOWN = "\0"

_WORDS_TO_KEEP = 3
_ESCAPE = r"\\(?:x..|u.{4}|U.{8}|N\{.*?\}|[0-7]{1,3}|.)"
_TOKEN = re.compile(
    rf"""
      {_ESCAPE}
    | \[ \^? \]? (?: \\. | [^]\\] )* \]     # a class
    | \( (?: \? (?: i?: | <?[=!] ) )?       # the start of a group or a look-around
    | (?: \? | \{{ \d*,?\d+ \}} ) \??       # a repeat, perhaps lazy
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_REPEAT = re.compile(r"\?\??|\{(?:(?P<least>\d*),)?(?P<most>\d+)\}\??")
_CLASS_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_LOOK_AROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
_NEVER_LETTERS = (r"\b", r"\d", r"\s", r"\W", r"\n", r"\r", r"\t")


def keywords(pattern: str) -> list[list[str]]:
    """Return lists of words, such that every match has all the words of one list.

    A space marks where a word is known to begin or end. Two or more punctuation marks in a row
    count as a word too.
    """
    outlines = _alternatives(deque(_TOKEN.findall(pattern)))
    return [list(words) for words in sorted({_best_words(outline) for outline in outlines})]


def _best_words(outline: str) -> tuple[str, ...]:
    """Return the longest words of an outline, and its first run of punctuation."""
    # Two gaps, so that the words on both sides each get one.
    letters_only = re.sub(r"[^a-z\0]", GAP * 2, outline)
    words = set(re.findall(r" ?[a-z]+ ?", letters_only))
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    punctuation = re.findall(r"[^a-z \0]{2,}", outline)
    return (*longest_first[:_WORDS_TO_KEEP], *punctuation[:1])


def _alternatives(tokens: deque[str]) -> set[str]:
    """Take the tokens up to the end of a group or of the pattern, and return their outlines."""
    outlines = _sequence(tokens)
    while tokens and tokens.popleft() == "|":
        outlines |= _sequence(tokens)
    return outlines


def _sequence(tokens: deque[str]) -> set[str]:
    parts = []
    while tokens and tokens[0] not in ("|", ")"):
        part = _atom(tokens)
        if tokens and (repeat := _REPEAT.fullmatch(tokens[0])):
            tokens.popleft()
            part = _repeated(part, repeat)
        parts.append(part)
    return {"".join(choice) for choice in itertools.product(*parts)}


def _atom(tokens: deque[str]) -> set[str]:
    token = tokens.popleft()
    if token.startswith("("):
        inside = _alternatives(tokens)
        if token in _LOOK_AROUNDS:
            return {""}
        return inside
    if token.startswith("["):
        return _character_class(token[1:-1])
    if token in ("^", "$"):
        return {GAP}
    if token == ".":
        return {UNKNOWN}
    return {_character(token)}


def _repeated(outlines: set[str], repeat: re.Match[str]) -> set[str]:
    if repeat[0].startswith("?"):
        return outlines | {""}
    most = int(repeat["most"])
    if most != 1 and outlines != {GAP}:
        return {UNKNOWN}
    may_be_absent = most == 0 or (repeat["least"] is not None and int(repeat["least"] or 0) == 0)
    if may_be_absent:
        return outlines | {""}
    return outlines


def _character_class(members: str) -> set[str]:
    if members.startswith("^"):
        return {UNKNOWN}
    outlines = set()
    for first, last in _CLASS_MEMBER.findall(members):
        if not last:
            outline = _character(first)
        elif len(last) == 1 and last <= "9":  # a range that ends before the letters
            outline = GAP
        else:
            outline = UNKNOWN
        if outline == UNKNOWN:
            return {UNKNOWN}
        outlines.add(outline if outline.isalpha() else GAP)
    return outlines


def _character(token: str) -> str:
    """Return the outline of one character, which may be escaped."""
    if token in _NEVER_LETTERS:
        return GAP
    if token.startswith("\\") and token[1].isalnum():
        return UNKNOWN
    character = token[-1]
    if character in string.ascii_letters + string.punctuation:
        return character.lower()
    return GAP
