"""Writes the code that runs beside TensorFlow, lib/python/tfgpu_stack, into an environment."""

import os
from pathlib import Path
from typing import Dict

HOME = Path(__file__).absolute().parents[1]
DESCRIPTION = "tfgpu_stack/stack.json"
# Nothing that is installed uses this part yet.
_LEFT_OUT = "tfgpu_stack/tf1/"


def files() -> Dict[str, bytes]:
    """Return the start-up code and the probes, by their path in site-packages."""
    paths = [HOME / "tfgpu_stack.pth", *HOME.glob("tfgpu_stack/**/*.py")]
    names = sorted(path.relative_to(HOME).as_posix() for path in paths)
    return {name: (HOME / name).read_bytes() for name in names if not name.startswith(_LEFT_OUT)}


def write(site: Path, description: str) -> None:
    """Write the code into `site`, with the `description` of the stack that it reads."""
    for name, content in {**files(), DESCRIPTION: description.encode()}.items():
        replace_file(site / name, content)


def replace_file(path: Path, content: bytes) -> None:
    """Write a new file. One that is there may be a hard link into a cache, and is not written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(f"{path}.new")
    partial.write_bytes(content)
    os.replace(partial, path)
