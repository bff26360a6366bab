"""Makes TensorFlow use the stack's CUDA, whatever else the machine has."""

import glob
import os
import re
import sys
from typing import Dict, List, Optional, Tuple

from . import packages
from .stack import Stack

XLA_FLAG = "--xla_gpu_cuda_data_dir="
# A library comes after those that it is linked to. The others follow by name.
LOAD_FIRST = (
    "nvJitLink",
    "nvrtc-builtins",
    "cublasLt",
    "cublas",
    "cusparse",
    "cudnn_graph",
    "cudnn_ops",
)
# Other libraries open these by name, from folders that they do not search.
HELPERS = ("libnvJitLink.", "libnvrtc", "libcublasLt.")
# The dynamic linker searches these for any name, also one that is not in its cache.
SYSTEM_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib")


def home(stack: Stack) -> Optional[str]:
    """The one that holds all of CUDA in lib/, bin/ and nvvm/. An export has none."""
    if stack.keg:
        return os.path.join(stack.keg, "libexec/cuda")
    return stack.cuda_folder and os.path.join(sys.prefix, stack.cuda_folder)


def files(stack: Stack) -> Dict[str, str]:
    """The path of each of the stack's libraries, and of ptxas, by its name."""
    folder = home(stack)
    if folder:
        paths = glob.glob(os.path.join(glob.escape(folder), "*/*"))
    else:
        recorded = [
            path
            for name, each in packages.installed().items()
            if name in stack.nvidia
            for path in each.files()
        ]
        # `brew tfgpu venv` records whole folders.
        paths = recorded + [
            path for each in recorded for path in glob.glob(glob.escape(each) + "/*/*")
        ]
    named = {os.path.basename(path): path for path in paths}
    return {
        n: path
        for n, path in named.items()
        if re.fullmatch(r"lib.*\.so[\d.]*|ptxas", n) and os.path.exists(path)
    }


def xla_folder(stack: Stack, found: Dict[str, str]) -> Optional[str]:
    """The folder with bin/ptxas and nvvm/libdevice. CUDA 10's packages have only libdevice."""
    folder = home(stack)
    if folder and os.path.isdir(os.path.join(folder, "nvvm")):
        return folder
    return os.path.dirname(os.path.dirname(found["ptxas"])) if "ptxas" in found else None


def point_xla_at(folder: str) -> None:
    """XLA tries PATH and /usr/local/cuda first, and in some releases PATH wins over its flag. So both are set."""
    tools = os.path.join(folder, "bin")
    others = [
        each for each in os.environ.get("PATH", os.defpath).split(os.pathsep) if each != tools
    ]
    os.environ["PATH"] = os.pathsep.join([tools, *others])
    flags = os.environ.get("XLA_FLAGS", "")
    if flags.strip() and not flags.lstrip().startswith("--"):
        return  # It names a file of flags.
    flags = re.sub(XLA_FLAG + r"""("[^"]*"|'[^']*'|\S*)""", "", flags)
    quoted = f'"{folder}"' if " " in folder else folder
    os.environ["XLA_FLAGS"] = f"{flags.strip()} {XLA_FLAG}{quoted}".strip()


def library_path() -> List[str]:
    return [each for each in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) if each]


def shadowed(found: Dict[str, str]) -> List[str]:
    """LD_LIBRARY_PATH is searched before TensorFlow's own folders."""
    folders = library_path()
    return [
        n
        for n in found
        if n != "ptxas" and any(os.path.exists(os.path.join(each, n)) for each in folders)
    ]


def cudnn_aliases(stack: Stack, found: Dict[str, str]) -> Dict[str, str]:
    """The names of the parts of a system's cuDNN of our own version, each with the soname of our part.

    cuDNN 9 opens libcudnn_graph.so.9.10.2 and libcudnn_graph.so.9.10 before libcudnn_graph.so.9, the only name that
    NVIDIA's wheel has.
    """
    if not any(name.startswith("libcudnn_graph.") for name in found):
        return {}
    patterns = [
        f"{glob.escape(each)}/libcudnn_*.so.{stack.cudnn}*"
        for each in (*library_path(), *SYSTEM_FOLDERS)
    ]
    names = [os.path.basename(path) for pattern in patterns for path in glob.glob(pattern)]
    sonames = {name: ".".join(name.split(".")[:3]) for name in names}
    return {name: soname for name, soname in sonames.items() if soname in found}


def loaded_from_elsewhere(found: Dict[str, str]) -> Dict[str, str]:
    """The other copies that this process has already, as after `import torch`."""
    mapped = set(re.findall(r"/.*", packages.text("/proc/self/maps")))
    others = mapped - {os.path.realpath(path) for path in found.values()}
    return {
        os.path.basename(path): path for path in sorted(others) if os.path.basename(path) in found
    }


def load_order(name: str) -> Tuple[int, str]:
    ranks = [rank for rank, start in enumerate(LOAD_FIRST) if name.startswith("lib" + start)]
    return min(ranks, default=len(LOAD_FIRST)), name
