"""Tells the owner of a venv that its keg now has another version of Python.

Such a venv no longer finds its own site-packages. It still reads the keg's standard library, so
that is where this file stands.
"""

import os
import sys

# This is importlib.machinery's class, without the cost of importing that at every start.
from _frozen_importlib_external import PathFinder


def _warn_if_venv_is_empty() -> None:
    version = "{}.{}".format(*sys.version_info)
    is_our_venv = os.path.exists(os.path.join(sys.prefix, "tfgpu-venv.json"))
    if is_our_venv and not os.path.isdir(os.path.join(sys.prefix, f"lib/python{version}")):
        import shlex

        print(
            f"tfgpu: The keg has Python {version} now, so this environment is empty. "
            f"Run: brew tfgpu venv {shlex.quote(sys.prefix)}",
            file=sys.stderr,
        )


def _run_hidden_sitecustomize() -> None:
    """pip's isolated builds and coverage tools bring a module of this name, which this hides."""
    here = os.path.abspath(os.path.dirname(__file__))
    other_folders = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = PathFinder.find_spec(__name__, other_folders)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_warn_if_venv_is_empty()
_run_hidden_sitecustomize()
