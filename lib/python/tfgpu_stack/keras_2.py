"""Keeps Keras 2 for a project that was moved to a TensorFlow with Keras 3.

The package tf-keras is Keras 2 for those releases. TensorFlow takes it as `tf.keras` when a
variable says so, and `Finder` gives it the name `keras` as well.
"""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Optional

SWITCH = "TF_USE_LEGACY_KERAS"
# TensorFlow's own reading of that variable.
_ON = ("1", "true", "True")
# Up to 2.12 Keras had its inner modules, such as `keras.engine`, beside the public ones.
_PACKAGES = ("tf_keras", "tf_keras.src")


def install() -> None:
    """A user who has set the variable to 0 gets Keras 3 under both names."""
    is_wanted = os.environ.setdefault(SWITCH, "1") in _ON
    if is_wanted and not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())


class Finder:
    """Finds tf-keras's very modules under the names of Keras's, so that no class exists twice."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        top, dot, inner_name = name.partition(".")
        if top != "keras":
            return None
        for package in _PACKAGES:
            real_name = package + dot + inner_name
            if _exists(real_name):
                loader: Any = Alias(real_name)
                return ModuleSpec(name, loader)
        return None


class Alias:
    """A loader that puts another module in the place of the one that it is given."""

    def __init__(self, real_name: str) -> None:
        self._real_name = real_name

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._real_name)


def _exists(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:  # Its parent does not exist either.
        return False
