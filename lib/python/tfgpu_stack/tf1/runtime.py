"""The runtime's compiled modules, loaded by their paths and without any of its Python code."""

import functools
import importlib.util
import os
import re
from typing import Any, Dict

from . import PACKAGE, VERSION_HEADER

_site_packages = ""


def start(site_packages: str) -> None:
    """Loads the runtime in `site_packages`, and has it compute as TensorFlow 1 did."""
    global _site_packages
    _site_packages = site_packages
    # All other modules are linked to this one.
    extension("python/_pywrap_tensorflow_internal")
    # TF32 keeps 10 bits of a float32's 23 in products and convolutions. TensorFlow 1 kept all.
    extension("python/util/_pywrap_tensor_float_32_execution").enable(False)


def path(*names: str) -> str:
    """Returns a path in the runtime's package."""
    return os.path.join(_site_packages, "tensorflow", *names)


def counterpart(file: str) -> str:
    """Returns the runtime's file for one in TensorFlow 1's package, and any other as it is."""
    package = os.path.join(_site_packages, PACKAGE, "")
    if file.startswith(package):
        return path(file[len(package) :])
    return file


@functools.lru_cache(maxsize=None)
def extension(name: str) -> Any:
    """Returns a compiled module, such as `python/_pywrap_tfe`."""
    module_name = "tensorflow." + name.replace("/", ".")
    spec: Any = importlib.util.spec_from_file_location(module_name, path(name + ".so"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.lru_cache(maxsize=None)
def interface_versions() -> Dict[str, int]:
    """Returns the numbers that TensorFlow 1's own library had, such as `GRAPH_DEF_VERSION`."""
    with open(os.path.join(_site_packages, VERSION_HEADER), encoding="utf-8") as header:
        definitions = re.findall(r"^#define TF_(\w+) (\d+)", header.read(), re.MULTILINE)
    return {name: int(number) for name, number in definitions}


def version() -> str:
    """Returns the runtime's own release."""
    return str(extension("python/_pywrap_tf_session").get_version())


@functools.lru_cache(maxsize=None)
def op_def(op_type: str) -> Any:
    """Returns the runtime's definition of an operation, or None if it has no such operation."""
    from tensorflow.core.framework import op_def_pb2

    serialized = extension("python/_op_def_registry").get(op_type)
    if serialized is None:
        return None
    return op_def_pb2.OpDef.FromString(serialized)
