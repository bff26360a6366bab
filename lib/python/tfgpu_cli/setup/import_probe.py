"""Runs in an environment, on Python 3.6 or later, and tries the names that a project uses.

Standard input has a JSON list of [name, is_import]. For each, one line is printed: MARK, and a
JSON object that is empty if the name works.
"""

import importlib
import json
import os
import sys
from types import ModuleType
from typing import Dict

MARK = "tfgpu-tried "


def resolve_import(name: str) -> None:
    """Does what `import a.b.c` or `from a.b import c` does."""
    parent, _, last = name.rpartition(".")
    if parent and (hasattr(importlib.import_module(parent), last) or last == "*"):
        return
    try:
        importlib.import_module(name)
    except ImportError as error:
        if parent and error.name == name:
            raise ImportError(f"{parent} has no {last}") from None
        raise


def resolve_attribute(name: str) -> None:
    """Follows a name through modules. What lies below a class or an object may be set later."""
    path, *parts = name.split(".")
    found: object = importlib.import_module(path)
    for part in parts:
        if not isinstance(found, ModuleType):
            return
        path += f".{part}"
        try:
            found = getattr(found, part)
        except AttributeError:
            # Another of the project's files may import this submodule.
            resolve_import(path)
            found = sys.modules[path]


def outcome(name: str, is_import: bool) -> Dict[str, str]:
    try:
        if is_import:
            resolve_import(name)
        else:
            resolve_attribute(name)
    except BaseException as error:  # Some modules exit where they lack something.
        result = {"error": f"{type(error).__name__}: {error}"}
        if isinstance(error, ModuleNotFoundError) and error.name:
            result["missing"] = error.name
        return result
    return {}


def main() -> None:
    for name, is_import in json.load(sys.stdin):
        result = json.dumps(outcome(name, is_import))
        os.write(1, f"\n{MARK}{result}\n".encode())
    os._exit(0)  # A module may have left a thread running.


if __name__ == "__main__":
    main()
