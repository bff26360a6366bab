"""The tap's files. A checkout, a tap and the installed package all have the same layout."""

import functools
import json
import os
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]


@functools.lru_cache(maxsize=None)
def load(name: str) -> Any:
    """Returns a table that the generator wrote to lib/data/. It is shared, so do not change it."""
    return json.loads((ROOT / "lib/data" / f"{name}.json").read_bytes())


def cache_folder() -> Path:
    """Returns the user's folder for what tfgpu can download or measure again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tfgpu").absolute()


def say(key: str, **values: object) -> str:
    """Returns a sentence of the generator's judging/sentences.py that names no command."""
    return str(load("verdicts")["sentences"][key].format(**values))
