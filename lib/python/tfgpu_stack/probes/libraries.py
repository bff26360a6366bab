"""Finds each CUDA library as the imported TensorFlow would, and checks where it comes from.

`folders` are those that TensorFlow searches, and `homes` those that a library has to be inside.
"""

import contextlib
import ctypes
import glob
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List, Optional, Set, Tuple

# The `name` of a library, and its `fault` or None.
Result = Dict[str, Optional[str]]

# Requests of glibc's dlinfo.
RTLD_DI_LINKMAP = 2
RTLD_DI_SERINFO = 4
RTLD_DI_SERINFOSIZE = 5
# The libraries that hold TensorFlow's loader. Old releases have only the second.
LOADERS = ("libtensorflow_framework", "_pywrap_tensorflow_internal")


class SearchInfo(ctypes.Structure):
    """The head of glibc's Dl_serinfo. The entries follow it."""

    _fields_ = (("size", ctypes.c_size_t), ("count", ctypes.c_uint))


class SearchEntry(ctypes.Structure):
    _fields_ = (("folder", ctypes.c_char_p), ("flags", ctypes.c_uint))


def resolve(names: List[str], folders: List[str], homes: List[str]) -> List[Result]:
    return [{"name": name, "fault": _fault(name, folders, homes)} for name in names]


def _fault(name: str, folders: List[str], homes: List[str]) -> Optional[str]:
    try:
        path = os.path.realpath(path_of(load(name, folders)))
    except OSError as error:
        return str(error)
    if is_inside(path, homes):
        return None
    return f"it comes from {path}, outside {name_of(homes)}"


def load(name: str, folders: List[str]) -> ctypes.CDLL:
    """Returns the library of that name that is already loaded, or else the first in `folders`."""
    with contextlib.suppress(OSError):
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.exists(path):
            try:
                return ctypes.CDLL(path)
            except OSError as error:
                raise OSError(f"it does not load: {error}") from error
    raise FileNotFoundError("it is in none of the folders that TensorFlow searches")


def path_of(library: ctypes.CDLL) -> str:
    """Returns the path with its links unresolved, which is where the library seeks its parts."""
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    _dlinfo(library, RTLD_DI_LINKMAP, ctypes.byref(link_map))
    # The second member of `struct link_map` is the path.
    return os.fsdecode(link_map[1])


def is_inside(path: str, homes: List[str]) -> bool:
    prefixes = tuple(os.path.join(os.path.realpath(home), "") for home in homes)
    return (path + os.sep).startswith(prefixes)


def name_of(homes: List[str]) -> str:
    if homes == [sys.prefix]:
        return "the environment"
    return "the keg"


def loaded() -> Set[str]:
    """Returns the path of each file that this process has mapped."""
    with open("/proc/self/maps", "rb") as maps:
        return {os.fsdecode(path) for path in re.findall(rb"/.*", maps.read())}


def search_path() -> List[str]:
    """Returns the folders that the dynamic linker searches for TensorFlow's loader."""
    loaders = [path for name in LOADERS for path in loaded() if name in path]
    library = ctypes.CDLL(loaders[0], os.RTLD_NOLOAD)
    head = SearchInfo()
    _dlinfo(library, RTLD_DI_SERINFOSIZE, ctypes.byref(head))
    buffer = ctypes.create_string_buffer(bytes(head), head.size)
    _dlinfo(library, RTLD_DI_SERINFO, buffer)
    entries = (SearchEntry * head.count).from_buffer(buffer, ctypes.sizeof(head))
    return [os.fsdecode(entry.folder) for entry in entries]


def system_folders() -> List[str]:
    """Returns CUDA's folders in the dynamic linker's cache, which `search_path` leaves out."""
    if not os.path.exists("/sbin/ldconfig"):
        return []
    listing = subprocess.run(["/sbin/ldconfig", "-p"], stdout=subprocess.PIPE).stdout
    return list(dict.fromkeys(re.findall(r"64.*\) => (.+)/libcu", os.fsdecode(listing))))


def needed_by(tf: Any, folders: List[str]) -> List[str]:
    """Returns the libraries of a TensorFlow that no stack describes. Before 2.3 it tells none."""
    versions = _cuda_and_cudnn(tf)
    if not versions:
        return []
    cuda, cudnn = versions
    # The numbers of these do not follow from CUDA's.
    patterns = (f"libcudart.so.{cuda}*", "libcufft.so.*", "libcusolver.so.*", "libcusparse.so.*")
    others = [_first_match(pattern, folders) for pattern in patterns]
    return [f"libcublas.so.{cuda}", f"libcudnn.so.{cudnn}", *others]


def _first_match(pattern: str, folders: List[str]) -> str:
    """Returns the first file name that matches, or the pattern, to be reported as missing."""
    for folder in folders:
        paths = glob.glob(os.path.join(glob.escape(folder), pattern))
        if paths:
            return os.path.basename(min(paths))
    return pattern


def _cuda_and_cudnn(tf: Any) -> Optional[Tuple[str, str]]:
    """Returns the major versions that this TensorFlow was built for, if it tells them."""
    build: Dict[str, Any] = getattr(tf.sysconfig, "get_build_info", dict)()
    if "cuda_version" in build and "cudnn_version" in build:
        return str(build["cuda_version"]).split(".")[0], str(build["cudnn_version"]).split(".")[0]
    # The newest wheels name them only in what their extra `and-cuda` requires.
    requirement = r"Requires-Dist: nvidia-(cublas|cudnn)\b.*>=(\d+).*and-cuda"
    for metadata in Path(tf.__file__).parents[1].glob("t[ef]*.dist-info/METADATA"):
        lower_bounds = dict(re.findall(requirement, metadata.read_text("utf-8")))
        if len(lower_bounds) == 2:
            return lower_bounds["cublas"], lower_bounds["cudnn"]
    return None


def _dlinfo(library: ctypes.CDLL, request: int, answer: object) -> None:
    if ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(library._handle), request, answer) != 0:
        raise OSError("dlinfo failed")
