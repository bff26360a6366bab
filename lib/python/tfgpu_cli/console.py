"""Printing: colour, warnings, JSON, and the filter that all output passes through."""

import contextlib
import io
import json
import os
import sys
import threading
from typing import Iterator, List, Optional, Sequence, TextIO, cast

from tfgpu_stack import redaction

_STYLE_CODES = {"reset": 0, "bold": 1, "red": 31, "green": 32, "yellow": 33}
# `paint` adds a random number to its escape sequences, and the filter passes only those that have
# it. Text from a file or another program cannot know the number.
_SIGNATURE = int.from_bytes(os.urandom(8), "big")
_SIGNED = {style: f"\x1b[{code};{_SIGNATURE}m" for style, code in _STYLE_CODES.items()}
_OWN_SEQUENCES = {_SIGNED[style]: f"\x1b[{code}m" for style, code in _STYLE_CODES.items()}


class _FilteredStream(io.TextIOBase):
    """Passes text on to a stream without its secrets and control characters.

    It holds a line back until its end or a flush, since `print` writes a line in pieces.
    """

    encoding = "utf-8"

    def __init__(self, target: TextIO) -> None:
        self.target = target
        self._unfinished: List[str] = []
        self._lock = threading.RLock()

    def write(self, text: str) -> int:
        lines, line_end, rest = text.rpartition("\n")
        with self._lock:
            if line_end:
                self._unfinished.append(lines + line_end)
                self._pass_on()
            if rest:
                self._unfinished.append(rest)
        return len(text)

    def flush(self) -> None:
        with self._lock:
            self._pass_on()
            self.target.flush()

    def close(self) -> None:
        """Does nothing: the target belongs to whoever opened it."""

    def isatty(self) -> bool:
        return self.target.isatty()

    def fileno(self) -> int:
        return self.target.fileno()

    def _pass_on(self) -> None:
        text = "".join(self._unfinished)
        self._unfinished.clear()
        self.target.write(redaction.clean(text, _OWN_SEQUENCES))


def filter_output() -> None:
    """Filters standard output and standard error for the rest of the process, tracebacks too."""
    sys.stdout = _filtered(sys.stdout)
    sys.stderr = _filtered(sys.stderr)


@contextlib.contextmanager
def filtered_output() -> Iterator[None]:
    """Filters standard output and standard error for the length of a `with` block."""
    stdout = _filtered(sys.stdout)
    stderr = _filtered(sys.stderr)
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            yield
        finally:
            stdout.flush()
            stderr.flush()


def unfiltered(stream: TextIO) -> TextIO:
    """Returns the stream behind the filter, for a display that has to move the cursor.

    The caller passes all the text that it shows through `redaction.clean`.
    """
    stream.flush()
    if isinstance(stream, _FilteredStream):
        return stream.target
    return stream


def paint(text: str, color: str, on: Optional[TextIO] = None) -> str:
    """Returns the text in colour if it goes to a terminal: `on`, or else standard output."""
    # Homebrew renames NO_COLOR. By that variable's convention, any value turns colour off.
    unwanted = os.environ.get("NO_COLOR") or os.environ.get("HOMEBREW_NO_COLOR")
    if unwanted or not (on or sys.stdout).isatty():
        return text
    return _SIGNED[color] + text + _SIGNED["reset"]


def warn(message: str) -> None:
    _complain("Warning:", "yellow", message)


def error(message: str) -> None:
    _complain("Error:", "red", message)


def print_json(value: object) -> None:
    """Prints a value as JSON. Its strings are cleaned before JSON's escapes can disguise them."""
    print(json.dumps(redaction.clean_json(value), indent=2), file=unfiltered(sys.stdout))


def section(heading: str, items: Sequence[str]) -> List[str]:
    """Returns the lines of an indented list, or no lines if it is empty."""
    if not items:
        return []
    return [f"{heading}:", *(f"  {item}" for item in items)]


def _filtered(stream: TextIO) -> TextIO:
    # A second filter would take the first one's colours for a stranger's.
    return cast(TextIO, _FilteredStream(unfiltered(stream)))


def _complain(label: str, color: str, message: str) -> None:
    sys.stdout.flush()
    print(paint(label, color, sys.stderr), message, file=sys.stderr)
