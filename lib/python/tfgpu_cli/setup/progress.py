"""What setup is doing, on standard error: a line for each step, and on a terminal what is on its way."""

import re
import sys
import time
from types import TracebackType

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text


class Progress:
    def __init__(self) -> None:
        self._console, self._since = (
            Console(file=sys.stderr, highlight=False, soft_wrap=True),
            time.monotonic(),
        )
        self._running: dict[str, str] = {}
        self._spinner = Spinner("dots")
        self._live = Live(console=self._console, get_renderable=self._status, transient=True)

    def __enter__(self) -> "Progress":
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, _type: object, _error: object, _traceback: TracebackType | None) -> None:
        self._live.stop()

    def step(self, text: str) -> None:
        self._since = time.monotonic()
        self._console.print(Text(f"==> {text}", "bold"))

    def client_said(self, line: str) -> None:
        if match := re.fullmatch(r"(Download|Buil)(ing|ding|ed|t) (\S+).*", line.strip()):
            if match[2].endswith("ing"):
                self._running[match[3]] = match[0]
            else:
                self._running.pop(match[3], None)
            if not self._console.is_terminal:
                self._console.print(Text(f"    {match[0]}"))

    def _status(self) -> Spinner:
        lines = [f"{time.monotonic() - self._since:.0f} s", *list(self._running.values())]
        self._spinner.update(text=Text("\n".join(lines)))
        return self._spinner
