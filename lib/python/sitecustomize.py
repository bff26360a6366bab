"""Stands in a keg's standard library: all that an environment still reads once the keg has another Python."""

import os
import sys
from _frozen_importlib_external import (
    PathFinder,
)  # importlib.machinery's, without the cost of importing that

_version = "{}.{}".format(*sys.version_info)
_ours = os.path.exists(os.path.join(sys.prefix, "tfgpu-venv.json"))
if _ours and not os.path.isdir(os.path.join(sys.prefix, f"lib/python{_version}")):
    import shlex

    _fix = f"brew tfgpu venv {shlex.quote(sys.prefix)}"
    print(
        f"tfgpu: The keg has Python {_version} now, so this environment is empty. Run: {_fix}",
        file=sys.stderr,
    )

# pip's isolated builds, and coverage tools, bring a module of this name, which this one would hide.
_here = os.path.abspath(os.path.dirname(__file__))
_hidden = PathFinder.find_spec(
    __name__, [folder for folder in sys.path if os.path.abspath(folder) != _here]
)
if _hidden and _hidden.loader:
    from importlib.util import module_from_spec

    sys.modules[__name__] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules[__name__])
