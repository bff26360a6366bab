"""What any user of a Linux machine can see of its processes."""

import contextlib
from pathlib import Path


def running_commands():
    """Returns the command line of every process, one to a line."""
    lines = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):  # The process has ended.
            lines.append(file.read_text(errors="replace").replace("\0", " "))
    return "\n".join(lines)
