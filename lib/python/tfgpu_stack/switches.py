"""Reads environment variables that are either on or off."""

import os

_OFF = ("", "0", "false", "no")


def is_on(name: str) -> bool:
    """Whether the variable is set to anything but 0, false, no or nothing, in any letter case."""
    return os.environ.get(name, "").strip().lower() not in _OFF
