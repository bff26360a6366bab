"""What setup takes from the stacks' locks."""

import json
import re
from collections.abc import Iterable
from typing import Any

from tfgpu_cli import data
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.setup import names

# A package as a lock has it: its name, version, file, sha256 and size.
Entry = dict[str, Any]


def read(stack: str) -> dict[str, Any]:
    return dict(json.loads((data.ROOT / f"matrix/locks/{stack}.json").read_bytes()))


def versions(entries: Iterable[Entry]) -> dict[str, str]:
    return {entry["name"]: entry["version"] for entry in entries}


def wheels(plan: Plan, python: str) -> list[Entry]:
    """Returns the locked wheels that fit a Python. On another than the lock's, only NVIDIA's do."""
    lock = read(plan.stack.id)
    if lock["inputs"]["python"] == python:
        return list(lock["pip"])
    return cuda_wheels(plan)


def cuda_wheels(plan: Plan, one_card: bool = False) -> list[Entry]:
    """Returns NVIDIA's wheels. `one_card` leaves out those that only several cards use."""
    left_out = plan.stack.for_several_cards if one_card else []
    nvidias = [entry for entry in read(plan.stack.id)["pip"] if entry["name"].startswith("nvidia-")]
    return [entry for entry in nvidias if entry["name"] not in left_out]


def runtime(plan: Plan) -> list[Entry]:
    """Returns the wheel whose libraries take the place of TensorFlow's own, if there is one."""
    return list(read(plan.stack.id).get("runtime", []))


def conda_cuda(plan: Plan) -> list[Entry]:
    """Returns the parts of CUDA that come from conda-forge, since the Python index lacks them."""
    return [entry for entry in read(plan.stack.id)["conda"] if names.is_cuda(entry["name"])]


def conda_python(plan: Plan, python: str) -> list[Entry]:
    """Returns conda-forge's Python and the libraries that it and the stack need, without CUDA.

    Another Python than the stack's is taken from the lock of a stack that has it. If none has,
    Python itself is missing from the list.
    """
    entries = {entry["name"]: entry for entry in read(plan.stack.id)["conda"]}
    entries.pop("python", None)
    wheel_stacks = [stack for stack in plan.table.stacks if stack.os == "linux" and not stack.build]
    for stack in [plan.stack, *wheel_stacks]:
        lock = read(stack.id)
        if lock["inputs"]["python"] == python:
            entries |= {entry["name"]: entry for entry in lock["conda"]}
            break
    return [
        entry
        for entry in entries.values()
        if not names.is_cuda(entry["name"]) and not _is_python_package(entry)
    ]


def _is_python_package(entry: Entry) -> bool:
    """pip and what it needs would lie outside the environment's own site-packages."""
    return bool(re.match(r"noarch/.*-py[^-]*$", entry["file"]))
