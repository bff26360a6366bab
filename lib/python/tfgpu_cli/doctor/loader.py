"""Which files the user's dynamic loader would take for a library."""

import os
import re
import shutil
from typing import Dict, List, NamedTuple, Sequence

from tfgpu_cli import process
from tfgpu_cli.doctor.variables import LISTS, Setting
from tfgpu_cli.text import read_if_any


class Library(NamedTuple):
    """A file, and in words the setting through which the loader finds it."""

    path: str
    origin: str


def overriding(sonames: Sequence[str], settings: List[Setting], root: str) -> List[Library]:
    """Returns the files that these settings or the system's preloads load for the sonames."""
    preloaded = re.sub("#.*", "", read_if_any(root, "etc/ld.so.preload"))
    path_lists = [setting for setting in settings if setting.name in LISTS]
    path_lists.append(Setting("LD_PRELOAD", preloaded, "/etc/ld.so.preload"))
    stems = {_stem(soname) for soname in sonames}
    origins: Dict[str, str] = {}
    for setting in path_lists:
        paths = [path for path in re.split(r"[:;\s\0]+", setting.value) if path.startswith("/")]
        if setting.name == "LD_LIBRARY_PATH":
            paths = [os.path.join(folder, soname) for folder in paths for soname in sonames]
        for path in paths:
            if _stem(path) in stems and os.path.isfile(path):
                origins.setdefault(path, setting.origin)
    return [Library(path, origin) for path, origin in origins.items()]


def cached(soname: str, root: str) -> List[Library]:
    """Returns the 64-bit files that the loader's cache has for a soname, in its order."""
    ldconfig = shutil.which("ldconfig", path=f"{root}/sbin:{root}/usr/sbin")
    if not ldconfig:
        return []
    listing = process.capture([ldconfig, "-p"], timeout=10).stdout
    paths = re.findall(rf"\s{re.escape(soname)} \(.*64.*\) => (.+)", listing)
    return [Library(path, "the loader's cache") for path in paths]


def _stem(path: str) -> str:
    """Returns a library's name without its folder and version: libcudnn."""
    return os.path.basename(path).partition(".so")[0]
