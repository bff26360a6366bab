"""Finds syntax that only Python 2 accepts."""

import ast
import re
import warnings

_NOT_AN_OPERATOR = r"(?!(?:if|else|in|is|and|or|for|not +in|as|import)\b)"
# Each starts with plain text, for which `re` searches far more quickly than for alternatives.
_IN_LOGICAL_LINES = [
    re.compile(pattern)
    for pattern in (
        rf'print(?<![\w.]print)(?: *+["{{]|\s(?<!\n) *+{_NOT_AN_OPERATOR}\w)',
        rf'exec(?<![\w.]exec)(?: *+"| ++{_NOT_AN_OPERATOR}\w)',
        r"except(?<!\wexcept)\b *+(?:[\w.]++|\([^()\n]*+\)) *+, *+[a-z_]\w*+ *+:",
        r"raise(?<!\wraise) ++[\w.]++ *+,",
        r"lambda(?<!\wlambda) *+\(",
        r"def(?<!\wdef) ++\w++ *+\((?:[\w\s]*+,){0,20}+\s*+\(",
        r'ur(?<!\wur)""',
        r"`[^`\n]{1,200}+`",
        r"<>",
        r"0(?<![\w.]0)(?<![\d.][eE][-+]0)0*+[1-7][0-7]*+(?![\w.])",
    )
]
_LONG_SUFFIX = re.compile(r"L(?<=\dL)\b")
_LONG_NUMBER = re.compile(r"(?<![\w.])(\d+|0[xX][\da-fA-F]+)$")


def first_offset(code: str) -> int | None:
    """Returns where the logical lines first have such syntax."""
    offsets = [match.start() for pattern in _IN_LOGICAL_LINES if (match := pattern.search(code))]
    for suffix in _LONG_SUFFIX.finditer(code):
        if _LONG_NUMBER.search(code, max(suffix.start() - 40, 0), suffix.start()):
            offsets.append(suffix.start())
            break
    return min(offsets, default=None)


def line_with_mixed_tabs(source: str) -> int | None:
    """Returns the line whose indentation makes sense only if a tab is eight spaces."""
    if "\t" not in source or "\n\t" not in source or "\n " not in source:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except TabError as error:
        return error.lineno
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    return None
