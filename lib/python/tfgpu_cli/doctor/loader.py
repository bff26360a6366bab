"""The libraries that the user's dynamic loader takes before a keg's own."""

import os
import re
import shutil
from typing import Dict, List, Sequence

from tfgpu_cli import process
from tfgpu_cli.doctor.variables import LISTS, Setting
from tfgpu_cli.text import read_if_any


def overriding(sonames: Sequence[str], settings: List[Setting], root: str) -> Dict[str, str]:
    """The files that are loaded in place of these libraries, each with the setting that makes it so."""
    preloaded = re.sub("#.*", "", read_if_any(root, "etc/ld.so.preload"))
    stems = {soname.partition(".so")[0] for soname in sonames}
    found: Dict[str, str] = {}
    lists = [each for each in settings if each.name in LISTS]
    for setting in (*lists, Setting("LD_PRELOAD", preloaded, "/etc/ld.so.preload")):
        paths = [path for path in re.split(r"[:;\s\0]+", setting.value) if path.startswith("/")]
        if setting.name == "LD_LIBRARY_PATH":
            paths = [os.path.join(path, soname) for path in paths for soname in sonames]
        for path in paths:
            if os.path.basename(path).partition(".so")[0] in stems and os.path.isfile(path):
                found.setdefault(path, setting.origin)
    return found


def cached(soname: str, root: str) -> Dict[str, str]:
    """The same for the file that the loader's cache has."""
    ldconfig = shutil.which("ldconfig", path=f"{root}/sbin:{root}/usr/sbin")
    listing = process.capture([ldconfig, "-p"], 10).stdout if ldconfig else ""
    return dict.fromkeys(
        re.findall(rf"\s{re.escape(soname)} \(.*64.*\) => (.+)", listing), "the loader's cache"
    )
