"""Writes the code that runs beside TensorFlow, lib/python/tfgpu_stack, into an environment."""

import json
import os
from pathlib import Path
from typing import Dict

HOME = Path(__file__).absolute().parents[1]
DESCRIPTION = "tfgpu_stack/stack.json"
# A program may import `keras` before TensorFlow, so this has to run as Python starts.
KERAS_2 = "tfgpu_stack_keras_2.pth"
_INTERFACE = "tfgpu_stack/tf1/"


def files(has_runtime: bool = False) -> Dict[str, bytes]:
    """Return the start-up code and the probes, by their path in site-packages.

    Only a stack that has a runtime gets the code that joins TensorFlow 1 to it.
    """
    paths = [HOME / "tfgpu_stack.pth", *HOME.glob("tfgpu_stack/**/*.py")]
    names = sorted(path.relative_to(HOME).as_posix() for path in paths)
    if not has_runtime:
        names = [name for name in names if not name.startswith(_INTERFACE)]
    return {name: (HOME / name).read_bytes() for name in names}


def for_stack(description: str) -> Dict[str, bytes]:
    """Return the files of the stack whose stack.json has this text, that file among them."""
    stack = json.loads(description)
    content = files(has_runtime=bool(stack.get("runtime")))
    content[DESCRIPTION] = description.encode()
    if stack.get("keras_2"):
        content[KERAS_2] = b"import tfgpu_stack.keras_2; tfgpu_stack.keras_2.install()\n"
    return content


def write(site: Path, description: str) -> None:
    """Write the code into `site`, with the `description` of the stack that it reads."""
    for name, content in for_stack(description).items():
        replace_file(site / name, content)


def replace_file(path: Path, content: bytes) -> None:
    """Write a new file. One that is there may be a hard link into a cache, and is not written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = Path(f"{path}.new")
    partial.write_bytes(content)
    os.replace(partial, path)
