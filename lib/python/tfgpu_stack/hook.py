"""Waits for `import tensorflow`.

A .pth file runs this at every start of Python, so it imports nothing that is not yet loaded.
"""

import os
import site
import sys

from . import SITE, plan_above

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Optional


class Finder:
    """Finds TensorFlow as Python would, and has the start-up code run just before it.

    Finding it starts no work, since many programs only ask whether it is installed.
    """

    def find_spec(
        self, name: str, path: "Any" = None, target: "Any" = None
    ) -> "Optional[ModuleSpec]":
        if name != "tensorflow":
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        for finder in later_finders:
            spec = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                prepare_before_loading(spec.loader)
                return spec
        return None


def prepare_before_loading(loader: "Any") -> None:
    if not hasattr(loader, "exec_module"):
        return
    exec_module = loader.exec_module

    def prepare_and_exec_module(module: "ModuleType") -> None:
        from . import startup

        # If this raises, the wrapper stays in place, so that another attempt raises too.
        startup.prepare()
        loader.exec_module = exec_module
        with CollectorPaused():
            if not execute_as_tensorflow_1(module):
                exec_module(module)

    loader.exec_module = prepare_and_exec_module


class CollectorPaused:
    """The import makes a great many objects and frees few, so collecting only takes time."""

    def __enter__(self) -> None:
        import gc

        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_error: object) -> None:
        import gc

        if self._was_enabled:
            gc.enable()


def execute_as_tensorflow_1(module: "ModuleType") -> bool:
    """Runs TensorFlow 1 in `module` if that is only its runtime, and returns whether it did."""
    # Only a stack with a runtime has this package.
    if not os.path.isdir(os.path.join(os.path.dirname(__file__), "tf1")):
        return False
    from . import tf1

    if not tf1.is_installed(module):
        return False
    tf1.execute(module)
    return True


def install() -> None:
    put_user_folders_last()
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())


def put_user_folders_last() -> None:
    """Keeps a stray NumPy in the user's folders from replacing the one that TensorFlow came with.

    The user's own modules are still found. PYTHONPATH is moved only for a keg's own Python: in a
    venv or a project it keeps the meaning that Python gives it.
    """
    user_folders = [site.USER_SITE]
    if os.path.exists(plan_above(SITE)):
        user_folders += os.environ.get("PYTHONPATH", "").split(os.pathsep)
    last = {os.path.abspath(folder) for folder in user_folders if folder} - {SITE}
    sys.path.sort(key=lambda folder: folder in last)
