"""The words that a log must have before one of the doctor's patterns can match it."""

import itertools
import re
from re import _parser  # type: ignore[attr-defined]  # The standard library has no public parser of patterns.
from typing import Any

# A pattern is spelt out in lower-case letters, punctuation and these two. Digits count as a gap.
GAP, UNKNOWN = " ", "\0"


def keywords(pattern: str) -> list[list[str]]:
    """Every match has all the words of one of these lists. A space marks where a word is known to begin or end.

    Two or more punctuation marks in a row count as a word too.
    """
    ways = set()
    for spelling in _spell(_parser.parse(pattern)):
        words = set(re.findall(r" ?[a-z]+ ?", re.sub(r"[^a-z\0]", GAP * 2, spelling)))
        longest = sorted(words, key=lambda word: (-len(word), word))[:3]
        ways.add((*longest, *re.findall(r"[^a-z \0]{2,}", spelling)[:1]))
    return [list(way) for way in sorted(ways)]


def _spell(nodes: Any) -> set[str]:
    return set(
        map("".join, itertools.product(*(_spell_node(kind.name, value) for kind, value in nodes)))
    )


def _spell_node(kind: str, value: Any) -> set[str]:
    match kind:
        case "LITERAL":
            return {chr(value).lower() if re.match("[!-/:-~]", chr(value)) else GAP}
        case "CATEGORY" if value.name in ("CATEGORY_DIGIT", "CATEGORY_SPACE", "CATEGORY_NOT_WORD"):
            return {GAP}
        case "RANGE" if value[1] <= ord("9"):
            return {GAP}
        case "AT" if value.name != "AT_NON_BOUNDARY":
            return {GAP}
        case "ASSERT" | "ASSERT_NOT":
            return {""}
        case "SUBPATTERN":
            return _spell(value[-1])
        case "BRANCH":
            return set().union(*map(_spell, value[1]))
        case "IN":
            choices = set().union(*(_spell([each]) for each in value))
            return (
                {UNKNOWN}
                if UNKNOWN in choices
                else {each if each.isalpha() else GAP for each in choices}
            )
        case "MAX_REPEAT" if value[1] == 1 or _spell(value[2]) == {GAP}:
            return _spell(value[2]) | ({""} if value[0] == 0 else set())
    return {UNKNOWN}
