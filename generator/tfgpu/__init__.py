"""The generator of the tfgpu Homebrew tap.

This file and cli/__init__.py are the way into every command, so they also load on Python 3.6, and
import nothing else of the generator.

The user's command and the packages that it needs are in the tap's lib/python. The wheel holds that
folder inside this package, since at the top level of site-packages tfgpu_stack would overwrite the
package of that name which `tfgpu export` writes. `_TapPackageFinder` makes them importable.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_TAP_PACKAGES = ("tfgpu_cli", "tfgpu_keg", "tfgpu_stack", "tfgpu_venv")


def _tap_packages_folder() -> str:
    here = os.path.dirname(os.path.abspath(__file__))
    in_wheel = os.path.join(here, "tap", "lib", "python")
    if os.path.isdir(in_wheel):
        return in_wheel
    checkout = os.path.dirname(os.path.dirname(here))
    return os.path.join(checkout, "lib", "python")


class _TapPackageFinder:
    """Finds the tap's own packages, ahead of any others with their names."""

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        if name not in _TAP_PACKAGES:
            return None
        return PathFinder.find_spec(name, [_tap_packages_folder()])


def _forget_exported_stack() -> None:
    """Unload the tfgpu_stack of the environment that we run in, which its .pth file has imported.

    It may be from another release, with other modules than our command imports.
    """
    loaded_from = getattr(sys.modules.get("tfgpu_stack"), "__file__", None)
    if not loaded_from:
        return
    ours = os.path.join(_tap_packages_folder(), "tfgpu_stack", "__init__.py")
    if os.path.realpath(loaded_from) != os.path.realpath(ours):
        for name in list(sys.modules):
            if name.partition(".")[0] == "tfgpu_stack":
                del sys.modules[name]


sys.meta_path.insert(0, _TapPackageFinder())
_forget_exported_stack()
