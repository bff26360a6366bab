"""Finds the stack's CUDA, and what else on the machine could be taken for it."""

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
    "libnvJitLink",
    "libnvrtc-builtins",
    "libcublasLt",
    "libcublas",
    "libcusparse",
    "libcudnn_graph",
    "libcudnn_ops",
)
# Other libraries open these by name, from folders that they do not search.
HELPERS = ("libnvJitLink.", "libnvrtc", "libcublasLt.")
# The dynamic linker searches these for any name, also one that is not in its cache.
SYSTEM_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib")


def home(stack: Stack) -> Optional[str]:
    """Returns the folder that holds all of CUDA in lib/, bin/ and nvvm/. An export has none."""
    if stack.keg:
        return os.path.join(stack.keg, "libexec/cuda")
    return stack.cuda_folder and os.path.join(sys.prefix, stack.cuda_folder)


def files(stack: Stack) -> Dict[str, str]:
    """Returns the path of ptxas and of each of the stack's libraries, by file name."""
    folder = home(stack)
    paths = _two_levels_below(folder) if folder else _files_of_nvidia_packages(stack)
    by_name = {os.path.basename(path): path for path in paths}
    return {
        name: path
        for name, path in by_name.items()
        if re.fullmatch(r"lib.*\.so[\d.]*|ptxas", name) and os.path.exists(path)
    }


def _files_of_nvidia_packages(stack: Stack) -> List[str]:
    recorded: List[str] = []
    for package in packages.installed().values():
        if package.name in stack.nvidia:
            recorded += package.files()
    # `brew tfgpu venv` records whole folders.
    return recorded + [file for path in recorded for file in _two_levels_below(path)]


def _two_levels_below(folder: str) -> List[str]:
    return glob.glob(os.path.join(glob.escape(folder), "*/*"))


def xla_folder(stack: Stack, own_files: Dict[str, str]) -> Optional[str]:
    """Returns the folder with bin/ptxas and nvvm/libdevice. CUDA 10's packages lack ptxas."""
    folder = home(stack)
    if folder and os.path.isdir(os.path.join(folder, "nvvm")):
        return folder
    if "ptxas" in own_files:
        return os.path.dirname(os.path.dirname(own_files["ptxas"]))
    return None


def point_xla_at(folder: str) -> None:
    """Sets both PATH and XLA's flag, because in some releases PATH wins over the flag."""
    tools = os.path.join(folder, "bin")
    path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join([tools, *(entry for entry in path if entry != tools)])

    flags = os.environ.get("XLA_FLAGS", "").strip()
    names_a_file_of_flags = flags and not flags.startswith("--")
    if names_a_file_of_flags:
        return
    other_flags = re.sub(XLA_FLAG + r"""("[^"]*"|'[^']*'|\S*)""", "", flags).strip()
    if " " in folder:
        folder = f'"{folder}"'
    os.environ["XLA_FLAGS"] = f"{other_flags} {XLA_FLAG}{folder}".strip()


def library_path() -> List[str]:
    return [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) if folder]


def shadowed(own_files: Dict[str, str]) -> List[str]:
    """Returns the libraries that LD_LIBRARY_PATH has too. The dynamic linker looks there first."""
    folders = library_path()
    return [
        name
        for name in own_files
        if name != "ptxas" and any(os.path.exists(os.path.join(folder, name)) for folder in folders)
    ]


def cudnn_aliases(stack: Stack, own_files: Dict[str, str]) -> Dict[str, str]:
    """Returns the names under which cuDNN would find a system's parts, with our parts' sonames.

    cuDNN 9 opens libcudnn_graph.so.9.10.2 and libcudnn_graph.so.9.10 before libcudnn_graph.so.9,
    which is the only name that NVIDIA's wheel has.
    """
    if not any(name.startswith("libcudnn_graph.") for name in own_files):
        return {}
    aliases = {}
    for folder in (*library_path(), *SYSTEM_FOLDERS):
        for path in glob.glob(f"{glob.escape(folder)}/libcudnn_*.so.{stack.cudnn}*"):
            name = os.path.basename(path)
            soname = ".".join(name.split(".")[:3])
            if soname in own_files:
                aliases[name] = soname
    return aliases


def loaded_from_elsewhere(own_files: Dict[str, str]) -> Dict[str, str]:
    """Returns the other copies that this process has already loaded, as after `import torch`."""
    mapped = set(re.findall(r"/.*", packages.text("/proc/self/maps")))
    foreign = mapped - {os.path.realpath(path) for path in own_files.values()}
    by_name = {os.path.basename(path): path for path in sorted(foreign)}
    return {name: path for name, path in by_name.items() if name in own_files}


def load_order(name: str) -> Tuple[int, str]:
    """Returns the key by which libraries are sorted for loading."""
    for rank, prefix in enumerate(LOAD_FIRST):
        if name.startswith(prefix):
            return rank, name
    return len(LOAD_FIRST), name
