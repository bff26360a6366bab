"""What setup is doing, on standard error: its steps, and on a terminal what is on its way."""

import contextlib
import re
import sys
import time
from types import TracebackType

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from tfgpu_cli import console
from tfgpu_stack import redaction

_STARTED = ("Downloading", "Building")
_FINISHED = ("Downloaded", "Built")


class Progress:
    def __init__(self) -> None:
        self._console = Console(
            file=console.unfiltered(sys.stderr), highlight=False, soft_wrap=True
        )
        self._step_started = time.monotonic()
        # The clients' lines about unfinished work, by package.
        self._running: dict[str, str] = {}
        self._spinner = Spinner("dots")
        self._display = contextlib.ExitStack()

    def __enter__(self) -> "Progress":
        if self._console.is_terminal:
            live = Live(console=self._console, get_renderable=self._status, transient=True)
            self._display.enter_context(live)
            # Live has put streams of its own in place of the filtered ones.
            self._display.enter_context(console.filtered_output())
        return self

    def __exit__(self, _type: object, _error: object, _traceback: TracebackType | None) -> None:
        self._display.close()

    def step(self, text: str) -> None:
        self._step_started = time.monotonic()
        self._console.print(Text(f"==> {redaction.clean(text)}", "bold"))

    def client_said(self, line: str) -> None:
        """Shows a client's line if it is about a download or a build."""
        line = redaction.clean(line).strip()
        match = re.match(r"(\w+) (\S+)", line)
        if not match:
            return
        verb, package = match.groups()
        if verb in _STARTED:
            self._running[package] = line
        elif verb in _FINISHED:
            self._running.pop(package, None)
        else:
            return
        if not self._console.is_terminal:
            self._console.print(Text(f"    {line}"))

    def _status(self) -> Spinner:
        seconds = time.monotonic() - self._step_started
        lines = [f"{seconds:.0f} s", *list(self._running.values())]
        self._spinner.update(text=Text("\n".join(lines)))
        return self._spinner
