"""Turns bytes into text, and saved or pasted terminal output back into what the tool printed."""

import codecs
import re
import sys
from pathlib import Path

from tfgpu_cli.errors import InputError

MAX_MEGABYTES = 64

# The escape character, also as a pager, JSON or a programming language writes it.
_ESCAPE_SPELLINGS = ("\x1b", "^[", r"\u001b", r"\x1b", r"\033")
# What follows it for a colour or a move of the cursor, a window's title, or the return to ASCII.
_AFTER_ESCAPE = r"(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\a\x1b\n]{0,500}(?:\a|\x1b\\)|\(B)"
# Control characters, and those that hide or reorder text.
_UNSEEN_CHARACTER = "[\0-\b\v-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff]"
# `re` skips ahead quickly only where a pattern starts with a single character, so this is no "+".
_UNSEEN = re.compile(f"{_UNSEEN_CHARACTER}{_UNSEEN_CHARACTER}*")
# What mail programs and Markdown put before a quoted line.
_QUOTE_MARKS = re.compile(r"\n {0,3}> ?(?:> ?){0,7}")
# What web pages and word processors make of a tool's spaces, quotes, dashes and rules.
_LOOKALIKES = {
    " ": "\xa0\u2007\u2009\u202f\u3000\ufffd",
    "'": "\u2018\u2019",
    '"': "\u201c\u201d",
    "|": "\u2502",
    ":": "\uff1a",
    "-": "\u2010\u2011\u2013",
    "...": "\u2026",
}


def decode(data: bytes) -> str:
    """Decodes UTF-8, or UTF-16 behind its byte order mark, as PowerShell saves it."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    return data.decode("utf-8-sig", "replace")


def read_if_any(*path: str) -> str:
    """Returns a file's text, or "" if it is missing, unreadable or no regular file."""
    file = Path(*path)
    try:
        return decode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return ""


def plain(text: str) -> str:
    """Returns the text with "\\n" line ends, and no colour, quote mark or unseen character."""
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    for escape in _ESCAPE_SPELLINGS:
        # A log may have 64 MB, and a search for one character is by far the quickest.
        if escape[0] in text:
            text = re.sub(re.escape(escape) + _AFTER_ESCAPE, "", text)
    text = _UNSEEN.sub("", text)
    for meant, lookalikes in _LOOKALIKES.items():
        for lookalike in lookalikes:
            text = text.replace(lookalike, meant)
    # The pattern starts at a line end, which is far quicker to search for than a line's start.
    return _QUOTE_MARKS.sub("\n", "\n" + text)[1:]


def read(source: str) -> str:
    """Returns the plain text of a file that the user names, or of standard input for "-"."""
    name = "Standard input" if source == "-" else source
    limit = MAX_MEGABYTES * 1024 * 1024
    try:
        data = _first_bytes(source, limit + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {name}: {error.strerror}. Name a text file, or - for standard input."
        ) from None
    if len(data) > limit:
        raise InputError(
            f"{name} is over {MAX_MEGABYTES} MB. Pass its end, as `tail -c 1000000` gives."
        )
    text = decode(data)
    if _looks_binary(text):
        raise InputError(f"{name} is not text. Unpack it, or copy the text out of the terminal.")
    text = plain(text)
    if not text or text.isspace():
        raise InputError(f"{name} is empty. Errors go to standard error: save with `2>&1`.")
    return text


def _first_bytes(source: str, count: int) -> bytes:
    if source == "-":
        return sys.stdin.buffer.read(count)
    with open(source, "rb") as file:
        return file.read(count)


def _looks_binary(text: str) -> bool:
    """Whether over a quarter of its start is rare control characters or could not be decoded."""
    # UTF-16 without a byte order mark is half zeros.
    head = text[:4096].replace("\0", "")
    strange = re.findall("[\x01-\x06\x0e-\x1a\ufffd]", head)
    return len(strange) > len(head) / 4
