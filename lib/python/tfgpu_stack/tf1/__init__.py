"""TensorFlow 1 for cards that its own kernels do not serve.

The Python code is TensorFlow 1's own, unchanged, out of the official wheel. Only the compiled part
is a later release's, which is called the runtime here. So a program builds the very graph that it
always built, with the same names, seeds and gradients, and the runtime computes it.

    site-packages/tensorflow/        the runtime's wheel, of which only the libraries are used
    site-packages/tensorflow_core/   TensorFlow 1's Python code, without its kernels

`bindings` gives that code the compiled functions that it expects, and `patches` lists all else that
is changed in memory.
"""

import os
from types import ModuleType

PACKAGE = "tensorflow_core"
# TensorFlow 1's `tensorflow/__init__.py`, whose usual place the runtime has taken.
ROOT_MODULE = PACKAGE + "/tensorflow/__init__.py"
VERSION_HEADER = PACKAGE + "/include/tensorflow/core/public/version.h"


def is_installed(module: ModuleType) -> bool:
    """Returns whether the `tensorflow` that is being imported is a runtime for TensorFlow 1."""
    return os.path.isfile(os.path.join(_site_packages(module), ROOT_MODULE))


def execute(module: ModuleType) -> None:
    """Makes `module` TensorFlow 1. Call it in place of the loader's `exec_module`."""
    from . import loading

    loading.execute(module, _site_packages(module))


def _site_packages(module: ModuleType) -> str:
    return os.path.dirname(os.path.dirname(module.__file__ or ""))
