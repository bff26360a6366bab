"""Runs once, just before TensorFlow is imported."""

import ctypes
import os
import sys
from typing import Dict

from . import cuda, driver_name, first_run
from .faults import faults, is_in_keg, tensorflow_folder, warnings
from .first_run import KERNEL_CACHE_BYTES
from .stack import Stack, find


def prepare() -> None:
    os.environ.setdefault("CUDA_CACHE_MAXSIZE", str(KERNEL_CACHE_BYTES))
    try:
        stack = find()
        if not stack:
            raise ValueError("stack.json is missing")
        found = cuda.files(stack)
        tools = cuda.xla_folder(stack, found)
        if tools:
            cuda.point_xla_at(tools)
        if sys.platform == "linux":
            driver_name.provide()
            load_libraries(stack, found)
        for fault in [*faults(stack), *warnings(stack)]:
            say(f"{fault.cause} {fault.fix}")
        notice = stack.adapted and first_run.keep_kernels(stack.id)
        if notice:
            say(notice)
    except (OSError, ValueError, TypeError) as error:
        say(
            f"TensorFlow may not find CUDA: {error}. Install tfgpu-stack or the keg again, or make a new venv."
        )


def load_libraries(stack: Stack, found: Dict[str, str]) -> None:
    """A library that is loaded wins every later search for its name.

    A keg's own TensorFlow has links to all of them. Any other searches a list of folders that has gaps.
    """
    twins = cuda.cudnn_twins(stack, found)
    wanted = {*cuda.shadowed(found), *twins.values()}
    if not is_in_keg(stack, tensorflow_folder()):
        wanted |= {
            name for name in found if name in stack.libraries or name.startswith(cuda.HELPERS)
        }
    taken = cuda.loaded_from_elsewhere(found)
    if taken:
        say(
            f"This process has already loaded {', '.join(taken.values())}, which TensorFlow will use in place of its "
            "own. Run TensorFlow and the package that loaded it (PyTorch, JAX) in separate processes."
        )
    for name in sorted(wanted - set(taken), key=cuda.load_order):
        try:
            ctypes.CDLL(found[name])
        except OSError as error:
            say(
                f"{name} does not load, so TensorFlow may run on the CPU: {error}. Run: python -m tfgpu_stack verify"
            )
        else:
            if name.startswith("libnvrtc.so."):
                driver_name.alias(
                    "libnvrtc.so", name
                )  # cuDNN 8 opens this name, and a wheel holds no links.
            for twin in (twin for twin, soname in twins.items() if soname == name):
                driver_name.alias(twin, name)


def say(message: str) -> None:
    # Before 3.9, Python buffers a standard error that goes to a file.
    print(f"tfgpu: {message}", file=sys.stderr, flush=True)
