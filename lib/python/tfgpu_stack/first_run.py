"""Looks after the driver's cache for a wheel that has only PTX for the card.

That is an adapted wheel, or one that is older than the card. The PTX is what the driver compiles at
first use and then keeps. lib/c/first_run.h does the same for libtensorflow.
"""

import contextlib
import os
import re
from pathlib import Path
from typing import List, Optional

from . import packages
from .stack import Stack

# The most that the driver accepts. Its default cannot keep all of TensorFlow's kernels.
KERNEL_CACHE_BYTES = 4 * 1024**3
# TensorFlow's kernels for one card come to about 90 MB. A smaller cache than this lacks most.
COMPILED_BYTES = 32 * 1024**2
# From CUDA 11.7 the driver may compile only the kernels that a program uses.
COMPILED_LAZILY_BYTES = 1024**2
# A cache with a lower limit than this may lose some.
NEEDED_BYTES = 128 * 1024**2
# probes/child.py knows the notice by its first words.
NOTICE = (
    "First run: for a card of compute capability {card}, NVIDIA's driver has to compile "
    "TensorFlow's kernels. When the card is first used, expect several minutes with no output, and "
    "far longer on an old machine."
)
ADAPTED_FOR = "3.0"


def keep_kernels(stack: Stack, capabilities: List[str]) -> Optional[str]:
    """Names the cache to the driver, and returns a notice if the kernels have yet to be compiled.

    The stack gets a cache of its own for each driver. Then no other program evicts its kernels,
    and the cache's size shows whether they are there.
    """
    cards = [card for card in capabilities if card in stack.from_ptx]
    if not stack.adapted and not cards:
        return None
    # The driver's file is named for its version. With no driver there is nothing to compile.
    driver = re.search(r"/(libcuda\.so\.[\d.]+)", packages.text("/proc/self/maps"))
    if not driver:
        return None
    own_cache = os.path.expanduser(f"~/.nv/ComputeCache-{stack.id}/{driver[1]}")
    folder = os.environ.get("CUDA_CACHE_PATH") or own_cache
    os.environ["CUDA_CACHE_PATH"] = folder
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if stack.adapted:
        return _notice(ADAPTED_FOR, folder, COMPILED_BYTES)
    return _notice(cards[0], folder, COMPILED_LAZILY_BYTES)


def _notice(card: str, folder: str, compiled_bytes: int) -> Optional[str]:
    notice = NOTICE.format(card=card)
    every_time = f"{notice} This will happen at every start, because"
    if os.environ.get("CUDA_CACHE_DISABLE") == "1":
        return f"{every_time} CUDA_CACHE_DISABLE is set. Unset it."
    limit = os.environ.get("CUDA_CACHE_MAXSIZE", "")
    if limit.isdigit() and int(limit) < NEEDED_BYTES:
        return f"{every_time} CUDA_CACHE_MAXSIZE is too small. Unset it."
    with contextlib.suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
        if sum(file.stat().st_size for file in Path(folder).rglob("*")) >= compiled_bytes:
            return None
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        return f"{every_time} {folder} cannot be written. Set CUDA_CACHE_PATH to a folder that can."
    return f"{notice} This happens once: they are kept in {folder}."
