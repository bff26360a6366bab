"""Starts the command from a tap, where nothing is installed: `python lib/python/tfgpu_cli`."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Optional

_PACKAGES_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class _OwnPackages:
    """Finds tfgpu's packages beside this one, ahead of any copy that an environment holds."""

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        if path is None and name.startswith("tfgpu_"):
            return PathFinder.find_spec(name, [_PACKAGES_FOLDER])
        return None


sys.meta_path.insert(0, _OwnPackages())

from tfgpu_cli.main import main  # noqa: E402

sys.exit(main())
