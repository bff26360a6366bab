"""Finds each CUDA library as the imported TensorFlow would, and checks that it loads from the keg."""

import ctypes
import os
from typing import Dict, List, Optional

RTLD_DI_LINKMAP, RTLD_DI_SERINFO, RTLD_DI_SERINFOSIZE = 2, 4, 5


class SearchInfo(ctypes.Structure):
    """The head of glibc's Dl_serinfo. The entries follow it."""

    _fields_ = (("size", ctypes.c_size_t), ("count", ctypes.c_uint))


class SearchEntry(ctypes.Structure):
    _fields_ = (("folder", ctypes.c_char_p), ("flags", ctypes.c_uint))


def resolve(names: List[str], keg: str) -> List[Dict[str, Optional[str]]]:
    folders = search_path() if names else []
    inside = os.path.realpath(keg) + os.sep
    return [{"name": name, "fault": fault(name, folders, inside)} for name in names]


def fault(name: str, folders: List[str], inside: str) -> Optional[str]:
    found = [path for path in (os.path.join(folder, name) for folder in folders) if os.path.exists(path)]
    try:
        library = ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        if not found:
            return "it is in none of the folders that TensorFlow searches"
        try:
            library = ctypes.CDLL(found[0])
        except OSError as error:
            return f"it does not load: {error}"
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    dlinfo(library, RTLD_DI_LINKMAP, ctypes.byref(link_map))
    path = os.path.realpath(os.fsdecode(link_map[1]))
    return None if path.startswith(inside) else f"it comes from {path}, outside the keg"


def search_path() -> List[str]:
    """The dynamic linker's own list for the library that holds TensorFlow's loader."""
    with open("/proc/self/maps", "rb") as maps:
        loaded = {os.fsdecode(line[line.find(b"/") :].rstrip()) for line in maps if b"/" in line}
    loaders = [
        path for name in ("libtensorflow_framework", "_pywrap_tensorflow_internal") for path in loaded if name in path
    ]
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
