"""Stands in for PEP 668 in a keg whose pip does not heed it. It is copied as tfgpu_managed.py."""

import os
import sys

COMMANDS = ("pip._internal.commands.install", "pip._internal.commands.uninstall")
ELSEWHERE = ("-t", "--target", "--prefix", "--root", "--dry-run")


class Refusal:
    """An import hook that ends pip as it loads a command that would change the keg."""

    def __init__(self, advice: str) -> None:
        self._advice = advice

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in COMMANDS and not any(word.partition("=")[0] in ELSEWHERE for word in sys.argv):
            sys.exit(f"error: externally-managed-environment\n{self._advice}")


def guard(advice: str) -> None:
    """Install the hook, unless this is an environment that only borrows the keg's packages."""
    if os.path.realpath(__file__).startswith(os.path.realpath(sys.prefix) + os.sep):
        sys.meta_path.insert(0, Refusal(advice))
