"""Finds each CUDA library as the imported TensorFlow would, and checks that it loads from the keg or environment."""

import contextlib
import ctypes
import glob
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List, Optional, Set

Result = Dict[str, Optional[str]]

RTLD_DI_LINKMAP, RTLD_DI_SERINFO, RTLD_DI_SERINFOSIZE = 2, 4, 5


class SearchInfo(ctypes.Structure):
    """The head of glibc's Dl_serinfo. The entries follow it."""

    _fields_ = (("size", ctypes.c_size_t), ("count", ctypes.c_uint))


class SearchEntry(ctypes.Structure):
    _fields_ = (("folder", ctypes.c_char_p), ("flags", ctypes.c_uint))


def resolve(names: List[str], folders: List[str], homes: List[str]) -> List[Result]:
    return [{"name": name, "fault": fault(name, folders, homes)} for name in names]


def fault(name: str, folders: List[str], homes: List[str]) -> Optional[str]:
    try:
        path = os.path.realpath(path_of(load(name, folders)))
    except OSError as error:
        return str(error)
    return None if is_inside(path, homes) else f"it comes from {path}, outside {place(homes)}"


def load(name: str, folders: List[str]) -> ctypes.CDLL:
    """A library that is already loaded wins. Otherwise it is the first in `folders`."""
    with contextlib.suppress(OSError):
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    found = [
        path for path in (os.path.join(folder, name) for folder in folders) if os.path.exists(path)
    ]
    if not found:
        raise FileNotFoundError("it is in none of the folders that TensorFlow searches")
    try:
        return ctypes.CDLL(found[0])
    except OSError as error:
        raise OSError(f"it does not load: {error}") from error


def path_of(library: ctypes.CDLL) -> str:
    """As it was opened, links unresolved: that is where the library looks for its neighbours."""
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    dlinfo(library, RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return os.fsdecode(link_map[1])


def is_inside(path: str, homes: List[str]) -> bool:
    return any(
        (path + os.sep).startswith(os.path.join(os.path.realpath(home), "")) for home in homes
    )


def place(homes: List[str]) -> str:
    return "the environment" if homes == [sys.prefix] else "the keg"


def loaded() -> Set[str]:
    with open("/proc/self/maps", "rb") as maps:
        return {os.fsdecode(line[line.find(b"/") :].rstrip()) for line in maps if b"/" in line}


def search_path() -> List[str]:
    """The dynamic linker's own list for the library that holds TensorFlow's loader."""
    names = ("libtensorflow_framework", "_pywrap_tensorflow_internal")
    loaders = [path for name in names for path in loaded() if name in path]
    library = ctypes.CDLL(loaders[0], os.RTLD_NOLOAD)
    head = SearchInfo()
    dlinfo(library, RTLD_DI_SERINFOSIZE, ctypes.byref(head))
    buffer = ctypes.create_string_buffer(bytes(head), head.size)
    dlinfo(library, RTLD_DI_SERINFO, buffer)
    entries = (SearchEntry * head.count).from_buffer(buffer, ctypes.sizeof(head))
    return [os.fsdecode(entry.folder) for entry in entries]


def system_folders() -> List[str]:
    """Those in the dynamic linker's cache, which its own list leaves out."""
    if not os.path.exists("/sbin/ldconfig"):
        return []
    listing = subprocess.run(["/sbin/ldconfig", "-p"], stdout=subprocess.PIPE).stdout
    return list(dict.fromkeys(re.findall(r"64.*\) => (.+)/libcu", os.fsdecode(listing))))


def needed_by(tf: Any, folders: List[str]) -> List[str]:
    """For a TensorFlow that no stack describes. Empty if it does not tell its CUDA, as before 2.3."""
    versions = major_versions(tf)
    if not versions:
        return []
    cuda, cudnn = versions
    names = [f"libcublas.so.{cuda}", f"libcudnn.so.{cudnn}"]
    for pattern in (
        f"libcudart.so.{cuda}*",
        "libcufft.so.*",
        "libcusolver.so.*",
        "libcusparse.so.*",
    ):
        found = [
            path
            for each in folders
            for path in sorted(glob.glob(os.path.join(glob.escape(each), pattern)))
        ]
        names.append(os.path.basename(found[0]) if found else pattern)
    return names


def major_versions(tf: Any) -> List[str]:
    """Of CUDA and cuDNN. The newest wheels name them only in what their extra `and-cuda` requires."""
    info = tf.sysconfig.get_build_info() if hasattr(tf.sysconfig, "get_build_info") else {}
    if "cuda_version" in info and "cudnn_version" in info:
        return [str(info[key]).split(".")[0] for key in ("cuda_version", "cudnn_version")]
    for file in Path(tf.__file__).parents[1].glob("t[ef]*.dist-info/METADATA"):
        floors = dict(
            re.findall(
                r"Requires-Dist: nvidia-(cublas|cudnn)\b.*>=(\d+).*and-cuda",
                file.read_text("utf-8"),
            )
        )
        if len(floors) == 2:
            return [floors["cublas"], floors["cudnn"]]
    return []


def dlinfo(library: ctypes.CDLL, request: int, answer: object) -> None:
    if ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(library._handle), request, answer) != 0:
        raise OSError("dlinfo failed")
