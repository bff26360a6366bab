"""Versions, graphs, sessions and devices."""

from typing import Any, List, Optional

from .. import runtime

__all__ = [
    "GRAPH_DEF_VERSION",
    "GRAPH_DEF_VERSION_MIN_CONSUMER",
    "GRAPH_DEF_VERSION_MIN_PRODUCER",
    "TENSOR_HANDLE_KEY",
    "InitializePyTrampoline",
    "TF_DeleteServer",
    "TF_GetCode",
    "TF_NewSessionOptions",
    "TF_OperationGetAttrType",
    "TF_OperationInputType",
    "TF_OperationOutputType",
    "TF_Reset",
    "__compiler_version__",
    "__cxx11_abi_flag__",
    "__git_version__",
    "__monolithic_build__",
    "__version__",
    "list_devices",
]

_session = runtime.extension("python/_pywrap_tf_session")
_versions = runtime.interface_versions()

__version__ = "{MAJOR_VERSION}.{MINOR_VERSION}.{PATCH_VERSION}".format(**_versions)
GRAPH_DEF_VERSION = _versions["GRAPH_DEF_VERSION"]
GRAPH_DEF_VERSION_MIN_CONSUMER = _versions["GRAPH_DEF_VERSION_MIN_CONSUMER"]
GRAPH_DEF_VERSION_MIN_PRODUCER = _versions["GRAPH_DEF_VERSION_MIN_PRODUCER"]

# These describe the compiled code, so they are the runtime's.
__git_version__ = _session.get_git_version()
__compiler_version__ = _session.get_compiler_version()
__cxx11_abi_flag__ = _session.get_cxx11_abi_flag()
__monolithic_build__ = _session.get_monolithic_build()
TENSOR_HANDLE_KEY = _session.get_tensor_handle_key()

# `tf.Operation` recognises an imported operation by the name that its class had under SWIG.
_session.TF_Operation.__name__ = "SwigPyObject"

InitializePyTrampoline = runtime.extension(
    "python/lib/core/_pywrap_py_func"
).initialize_py_trampoline


# The runtime returns members of enumerations, where TensorFlow 1 expects numbers.
def TF_GetCode(status: Any) -> int:
    return int(_session.TF_GetCode(status))


def TF_OperationGetAttrType(operation: Any, name: str) -> int:
    return int(_session.TF_OperationGetAttrType(operation, name))


def TF_OperationInputType(operation_input: Any) -> int:
    return int(_session.TF_OperationInputType(operation_input))


def TF_OperationOutputType(output: Any) -> int:
    return int(_session.TF_OperationOutputType(output))


def TF_NewSessionOptions(target: Optional[bytes] = None, config: Any = None) -> Any:
    options = _session._TF_NewSessionOptions()
    if target is not None:
        _session._TF_SetTarget(options, target)
    if config is not None:
        _session._TF_SetConfig(options, config.SerializeToString())
    return options


def TF_Reset(target: bytes, containers: Optional[List[bytes]] = None, config: Any = None) -> None:
    options = TF_NewSessionOptions(target, config)
    try:
        _session.TF_Reset_wrapper(options, containers or [])
    finally:
        _session.TF_DeleteSessionOptions(options)


def TF_DeleteServer(server: Any) -> None:
    """Leaves a server to the end of the process, since one that has started cannot be stopped."""


def list_devices(session_config: Any = None) -> Any:
    serialized = None
    if session_config is not None:
        serialized = session_config.SerializeToString()
    return runtime.extension("python/_pywrap_device_lib").list_devices(serialized)
