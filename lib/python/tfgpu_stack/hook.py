"""Waits for `import tensorflow`. A .pth file runs this at every start of Python, so it imports nothing new."""

import os
import site
import sys

from . import MARK, PLAN, SITE  # noqa: F401 (released programs import MARK from here)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Optional


class Finder:
    """Finds TensorFlow as Python would. Only running it starts the work: many programs just ask if it is there."""

    def find_spec(
        self, name: str, path: "Any" = None, target: "Any" = None
    ) -> "Optional[ModuleSpec]":
        if name != "tensorflow":
            return None
        later = [
            each
            for each in sys.meta_path[sys.meta_path.index(self) + 1 :]
            if hasattr(each, "find_spec")
        ]
        spec: Any = next(
            filter(None, (finder.find_spec(name, path, target) for finder in later)), None
        )
        if spec and hasattr(spec.loader, "exec_module"):
            run = spec.loader.exec_module

            def prepare_and_run(module: "ModuleType") -> None:
                from . import startup

                spec.loader.exec_module = run
                startup.prepare()
                run(module)

            spec.loader.exec_module = prepare_and_run
        return spec  # type: ignore[no-any-return]


def install() -> None:
    put_strays_last()
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())


def put_strays_last() -> None:
    """The user's modules are still found, but a stray NumPy does not replace the one that TensorFlow came with.

    That is for the keg's own Python. In a venv or a project, PYTHONPATH keeps the meaning that Python gives it.
    """
    strays = [site.USER_SITE]
    if os.path.exists(PLAN):
        strays += os.environ.get("PYTHONPATH", "").split(os.pathsep)
    last = {os.path.abspath(folder) for folder in strays if folder} - {SITE}
    sys.path.sort(key=lambda folder: folder in last)
