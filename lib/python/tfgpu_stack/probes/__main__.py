"""Runs one probe in this Python: `python lib/python/tfgpu_stack/probes PROBE [ARGUMENTS]`.

The Python may have another release of tfgpu_stack, or none, and a project may have modules with
the probes' names. So this copy of the package is loaded from its path, under a name of its own.
"""

import importlib
import importlib.util
import os
import sys
from types import ModuleType

PACKAGE_NAME = "tfgpu_stack_under_probe"
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def load(probe: str) -> ModuleType:
    if PACKAGE_NAME not in sys.modules:
        path = os.path.join(PACKAGE_FOLDER, "__init__.py")
        spec = importlib.util.spec_from_file_location(PACKAGE_NAME, path)
        assert spec and spec.loader
        sys.modules[PACKAGE_NAME] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[PACKAGE_NAME])
    return importlib.import_module(f"{PACKAGE_NAME}.probes.{probe}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(load(sys.argv.pop(1)).main())
