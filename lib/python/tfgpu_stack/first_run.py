"""An adapted wheel has only PTX for its card, which the driver compiles at first use and keeps in its cache.

lib/c/first_run.h does the same for libtensorflow.
"""

import contextlib
import os
import re
from pathlib import Path
from typing import Optional

from . import packages

# The most that the driver accepts. Its default cannot keep all the kernels that it compiles from TensorFlow's PTX.
KERNEL_CACHE_BYTES = 4 * 1024**3
# TensorFlow's kernels for one card come to about 90 MB. A cache with less than the first lacks most of them, and
# one that is limited to less than the second may lose some.
COMPILED_BYTES, NEEDED_BYTES = 32 * 1024**2, 128 * 1024**2
# probes/child.py knows the notice by its first words.
NOTICE = (
    "First run: for a card of compute capability 3.0, NVIDIA's driver has to compile TensorFlow's kernels. When the "
    "card is first used, expect several minutes with no output, and far longer on an old machine."
)


def keep_kernels(stack_id: str) -> Optional[str]:
    """Returns the notice if the kernels have yet to be compiled.

    The stack gets a cache of its own for each driver, whose file is named for its version. Then no other program
    evicts its kernels, and the size shows whether they are there. With no driver there is nothing to compile.
    """
    driver = re.search(r"/libcuda\.so\.[\d.]+", packages.text("/proc/self/maps"))
    if not driver:
        return None
    folder = os.environ.get("CUDA_CACHE_PATH") or os.path.expanduser(
        f"~/.nv/ComputeCache-{stack_id}{driver[0]}"
    )
    os.environ["CUDA_CACHE_PATH"] = folder
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    again = f"{NOTICE} This will happen at every start, because"
    limit = os.environ.get("CUDA_CACHE_MAXSIZE", "")
    if os.environ.get("CUDA_CACHE_DISABLE") == "1":
        return f"{again} CUDA_CACHE_DISABLE is set. Unset it."
    if limit.isdigit() and int(limit) < NEEDED_BYTES:
        return f"{again} CUDA_CACHE_MAXSIZE is too small. Unset it."
    with contextlib.suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
        if sum(file.stat().st_size for file in Path(folder).rglob("*")) >= COMPILED_BYTES:
            return None
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        return f"{again} {folder} cannot be written. Set CUDA_CACHE_PATH to a folder that can."
    return f"{NOTICE} This happens once: they are kept in {folder}."
