"""What one file says by itself. These are plain values, which pass quickly through JSON."""

from typing import NamedTuple

# How surely a statement runs. Of two conditions, the greater holds.
REQUIRED = 0
DEFERRED = 1  # It waits for a call or an ordinary branch.
GUARDED = 2  # The code is prepared for it to be missing.

# A dotted name, its condition, its line, and its notebook's cell or 0.
Mention = tuple[str, int, int, int]


class Facts(NamedTuple):
    """A relative import in `imports` starts with its dots.

    `patched` are the names that the file assigns to, as in `np.float = float`. `provides` are the
    modules that it builds or writes. `fault` says why the file was not read, if it was not.
    """

    imports: list[Mention]
    names: list[Mention]
    python_2: list[Mention]
    patched: list[str]
    provides: list[str]
    is_script: bool = False
    edits_path: bool = False
    fault: str = ""


def unread(fault: str) -> Facts:
    return Facts([], [], [], [], [], fault=fault)
