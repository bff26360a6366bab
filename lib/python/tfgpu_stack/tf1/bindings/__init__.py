"""The module `pywrap_tensorflow_internal`, through which TensorFlow 1 reaches all compiled code.

The runtime has most of its functions under the same names, spread over many modules. The files here
supply those that have gone or changed, under TensorFlow 1's names and with its arguments.
"""

import importlib
from types import ModuleType

from .. import runtime

# Where two have the same name, the later one's is meant.
RUNTIME_MODULES = (
    "python/_pywrap_tfe",
    "python/_pywrap_tf_session",
    "python/_pywrap_events_writer",
    "python/_pywrap_tf_cluster",
    "python/_pywrap_tf_item",
    "python/_pywrap_toco_api",
    "python/lib/core/_pywrap_bfloat16",
    "python/lib/io/_pywrap_file_io",
    "python/platform/_pywrap_stacktrace_handler",
    "python/util/_pywrap_kernel_registry",
    "python/util/_pywrap_stat_summarizer",
    "python/util/_pywrap_tfprof",
    "python/util/_pywrap_util_port",
    "python/util/_pywrap_utils",
)
OUR_MODULES = (
    "checkpoints",
    "custom_ops",
    "eager",
    "errors",
    "files",
    "globbing",
    "graphs",
    "profiler",
    "records",
    "tape",
    "tools",
)


def fill(module: ModuleType) -> None:
    """Gives an empty module the runtime's names, and then ours."""
    for name in RUNTIME_MODULES:
        for attribute, value in vars(runtime.extension(name)).items():
            if not attribute.startswith("_"):
                setattr(module, attribute, value)
    for name in OUR_MODULES:
        part = importlib.import_module(f"{__name__}.{name}")
        for attribute in part.__all__:
            setattr(module, attribute, getattr(part, attribute))
