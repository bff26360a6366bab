"""Makes this Python use the keg's CUDA and packages, whatever else the machine has.

A .pth file calls `prepare` at every start, also in a virtual environment. This runs on Python 3.6 and later.
"""

import os
import sys

SITE = os.path.dirname(os.path.realpath(__file__))
LIBEXEC = os.path.normpath(os.path.join(SITE, "..", "..", ".."))
CUDA = os.path.join(LIBEXEC, "cuda")
XLA_FLAG = "--xla_gpu_cuda_data_dir="

# A library comes after those that it is linked to. The others follow by name.
LOAD_FIRST = ("nvJitLink", "nvrtc-builtins", "cublasLt", "cublas", "cusparse", "cudnn_graph", "cudnn_ops")


def prepare() -> None:
    put_pythonpath_last()
    if os.path.isdir(os.path.join(CUDA, "nvvm")):
        point_xla_at_the_keg()
    if os.environ.get("LD_LIBRARY_PATH"):
        load_shadowed_libraries()
    if os.path.exists(os.path.join(sys.prefix, "tfgpu-venv.json")):
        import tfgpu_venv

        tfgpu_venv.warn(os.path.dirname(LIBEXEC), SITE)


def put_pythonpath_last() -> None:
    """The user's own modules are still found, but a stray NumPy does not replace the pinned one."""
    extra = {os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder}
    sys.path.sort(key=lambda folder: folder in extra and os.path.realpath(folder) != SITE)


def point_xla_at_the_keg() -> None:
    """XLA tries PATH and /usr/local/cuda first, and in some releases PATH wins over its flag. So both are set."""
    tools = os.path.join(CUDA, "bin")
    others = [folder for folder in os.environ.get("PATH", os.defpath).split(os.pathsep) if folder != tools]
    os.environ["PATH"] = os.pathsep.join([tools, *others])
    flags = os.environ.get("XLA_FLAGS", "")
    if flags.strip() and not flags.lstrip().startswith("--"):
        return  # It names a file of flags.
    if XLA_FLAG in flags:
        import re

        flags = re.sub(XLA_FLAG + r"""("[^"]*"|'[^']*'|\S*)""", "", flags)
    folder = f'"{CUDA}"' if " " in CUDA else CUDA
    os.environ["XLA_FLAGS"] = f"{flags.strip()} {XLA_FLAG}{folder}".strip()


def load_shadowed_libraries() -> None:
    """LD_LIBRARY_PATH is searched before TensorFlow's own folders, but a library that is already loaded wins."""
    lib = os.path.join(CUDA, "lib")
    folders = os.environ["LD_LIBRARY_PATH"].split(os.pathsep)
    names = sorted(os.listdir(lib), key=load_order) if os.path.isdir(lib) else []
    shadowed = [name for name in names if any(os.path.exists(os.path.join(folder, name)) for folder in folders)]
    for name in shadowed:
        import ctypes

        try:
            ctypes.CDLL(os.path.join(lib, name))
        except OSError as error:
            sys.stderr.write(f"tfgpu: the keg's {name} does not load, so LD_LIBRARY_PATH's may be used: {error}\n")


def load_order(name: str) -> "tuple[int, str]":
    ranks = [rank for rank, start in enumerate(LOAD_FIRST) if name.startswith("lib" + start)]
    return min(ranks, default=len(LOAD_FIRST)), name
