"""Finds each CUDA library as the imported TensorFlow would, and checks that it loads from the keg."""

import contextlib
import ctypes
import os
from typing import Dict, List, Optional, Set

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
    return None if is_inside(path, homes) else f"it comes from {path}, outside the keg"


def load(name: str, folders: List[str]) -> ctypes.CDLL:
    """A library that is already loaded wins. Otherwise it is the first in `folders`."""
    with contextlib.suppress(OSError):
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    found = [path for path in (os.path.join(folder, name) for folder in folders) if os.path.exists(path)]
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
    return any((path + os.sep).startswith(os.path.realpath(home) + os.sep) for home in homes)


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


def dlinfo(library: ctypes.CDLL, request: int, answer: object) -> None:
    if ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(library._handle), request, answer) != 0:
        raise OSError("dlinfo failed")
