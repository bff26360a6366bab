"""The part of `tfgpu venv` that stays in the environment. A .pth file calls `share` at start-up."""

# These are importlib.machinery's classes. Importing that would double what this file costs.
import _frozen_importlib_external as machinery
import os
import site
import sys

SHARED = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
BYTE_CODE = os.path.join(os.path.dirname(SHARED), "byte-code")


class Loader(machinery.SourceFileLoader):
    """Reads the keg's byte code, and keeps what that lacks in the environment.

    That way no import changes the keg.
    """

    def get_data(self, path: str) -> bytes:
        if path.endswith(".pyc") and os.path.exists(BYTE_CODE + path):
            return super().get_data(BYTE_CODE + path)
        return super().get_data(path)

    def set_data(self, path: str, data: object, *, _mode: int = 0o666) -> None:
        super().set_data(BYTE_CODE + path, data, _mode=_mode)  # type: ignore[arg-type]


def share() -> None:
    """Makes the keg's packages importable, after the environment's own."""
    if finder not in sys.path_hooks:
        sys.path_hooks.insert(0, finder)
        sys.path_importer_cache.clear()
        site.addsitedir(SHARED)


def finder(folder: str) -> machinery.FileFinder:
    """Returns a finder with our loader, for a folder of the keg's packages or standard library."""
    standard_library = os.path.dirname(os.__file__)
    is_kegs = (folder + os.sep).startswith((SHARED + os.sep, standard_library + os.sep))
    if not is_kegs or not os.path.isdir(folder):
        raise ImportError("This folder is for Python's own finders.")
    return machinery.FileFinder(
        folder,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
