"""Imports TensorFlow 1, with substitutes for its compiled modules and with the patches."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, Callable, List, Optional, Sequence

from . import PACKAGE, ROOT_MODULE, patches, runtime

Step = Callable[[Any], None]


def execute(module: ModuleType, site_packages: str) -> None:
    """Runs TensorFlow 1's root module in `module`, which was made for the runtime's."""
    runtime.start(site_packages)
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())

    loader = SourceFileLoader(module.__name__, os.path.join(site_packages, ROOT_MODULE))
    module.__file__ = loader.path
    # None of the runtime's Python code may be found. This folder has `tensorflow.nn` and the like.
    module.__path__ = [os.path.join(site_packages, PACKAGE, "_api", "v1")]
    loader.exec_module(module)


class Finder:
    """Finds the modules that `patches` names, and leaves all others to Python."""

    def find_spec(
        self, name: str, path: Optional[Sequence[str]] = None, target: Optional[ModuleType] = None
    ) -> Optional[ModuleSpec]:
        # TensorFlow 1 imports its modules under both names, and some of them twice.
        package, _, inner_name = name.partition(".")
        if package not in ("tensorflow", PACKAGE):
            patch = patches.OTHER_PACKAGES.get(name)
        elif inner_name in patches.SUBSTITUTES:
            loader: Any = Loader([patches.SUBSTITUTES[inner_name]])
            return ModuleSpec(name, loader)
        else:
            patch = patches.find(inner_name)

        if patch is None:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is not None:
            spec.loader = Loader([spec.loader.exec_module, patch])
        return spec  # type: ignore[no-any-return]


class Loader:
    """Fills a new module by calling each step with it."""

    def __init__(self, steps: List[Step]) -> None:
        self._steps = steps

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for step in self._steps:
            step(module)
