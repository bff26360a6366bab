"""Everything that differs from TensorFlow 1's own modules, by each module's name in its package."""

import re
from typing import Any, Callable, Dict, Optional

from . import bindings, contrib, exporting, hidden_ops, runtime, standalone_keras
from .bindings import lite
from .contrib import estimator

Patch = Callable[[Any], None]


def _patch_graphs(ops: Any) -> None:
    hidden_ops.patch(ops)
    exporting.patch(ops)


def _patch_sysconfig(sysconfig: Any) -> None:
    """Has a project compile its own operations against the library that will load them."""
    sysconfig._VERSION = runtime.version()
    sysconfig.get_include = lambda: runtime.path("include")
    sysconfig.get_lib = lambda: runtime.path()


# These fill a module in place of its own code, which needs TensorFlow 1's libraries.
SUBSTITUTES: Dict[str, Patch] = {
    "python.pywrap_tensorflow_internal": bindings.fill,
    "lite.python.interpreter_wrapper.tensorflow_wrap_interpreter_wrapper": lite.fill_interpreter,
    "lite.python.optimize.tensorflow_lite_wrap_calibration_wrapper": lite.fill_calibrator,
    "compiler.tf2tensorrt.wrap_py_utils": lite.fill_tensorrt,
}

# These change a module after its own code has run.
PATCHES: Dict[str, Patch] = {
    "python.framework.ops": _patch_graphs,
    "python.platform.sysconfig": _patch_sysconfig,
    "contrib.estimator": estimator.patch,
    "contrib.util.loader": contrib.patch_loader,
}
CONTRIB_OPERATIONS = re.compile(r"contrib\..*\.gen_\w+$")

# These are by the whole name. Keras imports TensorFlow first, so the patch is in time.
OTHER_PACKAGES: Dict[str, Patch] = {"keras.optimizers": standalone_keras.patch}


def find(module_name: str) -> Optional[Patch]:
    """Returns the patch for a module, if it has one."""
    if CONTRIB_OPERATIONS.match(module_name):
        return contrib.patch_operations
    return PATCHES.get(module_name)
