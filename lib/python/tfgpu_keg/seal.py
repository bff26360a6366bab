"""The last step for a keg: its files become read-only, and are listed for `brew tfgpu doctor`."""

import json
import os
import stat

from . import sharing
from .checksums import Checksums

LIST = "tfgpu-files.json"
FORMAT = 1
# Python's `venv` gives an environment's scripts the mode of these, and could never write them a
# second time if they were read-only.
_VENV_TEMPLATES = "/venv/scripts/"
_MACH_O_SIGNATURES = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_OTHERS_MAY_ENTER = 0o055


def seal(keg: str, checksums: Checksums) -> None:
    """Set the modes of the keg's files and folders, and write the list of their checksums.

    A file may be shared with kegs made under another umask, so all may read it, and the folders
    decide who can. Folders stay writable, or Homebrew could not remove the keg.
    """
    umask = os.umask(0)
    os.umask(umask)
    _open_rack(os.path.dirname(keg), umask)

    files = {}
    for folder, _, names in os.walk(keg):
        inherits_group = os.stat(folder).st_mode & stat.S_ISGID
        os.chmod(folder, inherits_group | (0o777 & ~umask))
        if folder == keg:
            continue  # Homebrew and the plan file's writer still have work here.
        for name in names:
            path = f"{folder}/{name}"
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode):
                status = _set_mode(path, status)
                if _stays_as_it_is(keg, folder, name):
                    files[path] = status

    listed = {path[len(keg) + 1 :]: value for path, value in checksums.of(files).items()}
    with open(os.path.join(keg, LIST), "w", encoding="ascii") as file:
        file.write(json.dumps({"format": FORMAT, "files": listed}))


def _open_rack(rack: str, umask: int) -> None:
    """Undo what an earlier install under a stricter umask did to the formula's folder."""
    mode = os.stat(rack).st_mode
    wanted = mode | (_OTHERS_MAY_ENTER & ~umask)
    if wanted != mode:
        os.chmod(rack, wanted)


def _set_mode(path: str, status: os.stat_result) -> os.stat_result:
    """Give the file its mode, and return its status, which is new if it had to be copied."""
    mode = 0o444
    if status.st_mode & stat.S_IXUSR:
        mode = 0o555
    if _VENV_TEMPLATES in path:
        sharing.make_private(path, status)
        status = os.lstat(path)
        mode |= stat.S_IWUSR
    if stat.S_IMODE(status.st_mode) != mode:
        os.chmod(path, mode)
    return status


def _stays_as_it_is(keg: str, folder: str, name: str) -> bool:
    """Return whether Homebrew and Python leave the file alone.

    Homebrew moves licences up from libexec, and relinks a Mac's libraries and programs.
    """
    if folder == f"{keg}/libexec" or name.endswith(".pyc"):
        return False
    if name.endswith((".dylib", ".so")) or folder.endswith("/bin"):
        with open(f"{folder}/{name}", "rb") as file:
            return file.read(4) not in _MACH_O_SIGNATURES
    return True
