"""Eager execution: its tensors, its context and running one operation."""

import collections.abc
import threading
from typing import Any, Sequence

from .. import corrections, runtime

__all__ = [
    "TFE_MIRRORING_ALL",
    "TFE_MIRRORING_NONE",
    "TF_ATTR_SHAPE",
    "TF_ATTR_TYPE",
    "TFE_ContextEndStep",
    "TFE_ContextGetMirroringPolicy",
    "TFE_ContextOptionsSetMirroringPolicy",
    "TFE_ContextSetThreadLocalMirroringPolicy",
    "TFE_ContextStartStep",
    "TFE_DeleteCancellationManager",
    "TFE_Py_Execute",
    "TFE_Py_FastPathExecute",
    "TFE_Py_InitEagerTensor",
]

_tfe = runtime.extension("python/_pywrap_tfe")
_utils = runtime.extension("python/util/_pywrap_utils")

TF_ATTR_SHAPE = int(_tfe.TF_ATTR_SHAPE)
TF_ATTR_TYPE = int(_tfe.TF_ATTR_TYPE)
TFE_MIRRORING_NONE = 0
TFE_MIRRORING_ALL = 1


class _Unused:
    """Stands for a type that the runtime asks about, and of which TensorFlow 1 has no objects."""


_utils.RegisterType("MutableMapping", collections.abc.MutableMapping)
_utils.RegisterType("ObjectProxy", _Unused)
_utils.RegisterType("VariableSpec", _Unused)


def TFE_Py_InitEagerTensor(base_class: Any) -> Any:
    from tensorflow.python.eager import core

    def to_numpy(tensor: Any) -> Any:
        try:
            return tensor._numpy_internal()
        except core._NotOkStatusException as error:
            raise core._status_to_exception(error.code, error.message) from None

    base_class._numpy = to_numpy
    tensor_class = _tfe.TFE_Py_InitEagerTensor(base_class)
    _utils.RegisterType("EagerTensor", tensor_class)
    return tensor_class


class _Context(threading.local):
    """What the runtime's fast path reads from a context, and TensorFlow 1 passes as arguments."""

    _context_handle = None


_context = _Context()
_thread_data = _tfe.EagerContextThreadLocalData(_context, is_eager=lambda: True, device_spec=None)


def TFE_Py_FastPathExecute(
    handle: Any, device: str, op_type: str, name: Any, callbacks: Any, *inputs_and_attrs: Any
) -> Any:
    if callbacks or op_type in corrections.CORRECTIONS:
        from tensorflow.python.eager import core

        # The caller then converts the inputs, calls `TFE_Py_Execute`, and runs the callbacks.
        raise core._FallbackException()
    _context._context_handle = handle
    _thread_data.device_name = device
    return _tfe.TFE_Py_FastPathExecute(_context, op_type, name, *inputs_and_attrs)


def TFE_Py_Execute(
    handle: Any, device: str, op_type: Any, inputs: Sequence[Any], attrs: Any, output_count: int
) -> Any:
    if isinstance(op_type, bytes):
        op_type = op_type.decode()
    if op_type in corrections.ON_CPU:
        from tensorflow.python.eager import context

        with context.device("CPU:0"):
            device = context.context().device_name
            inputs = _corrected(op_type, inputs)
    elif op_type in corrections.CORRECTIONS:
        inputs = _corrected(op_type, inputs)
    return _tfe.TFE_Py_Execute(handle, device, op_type, inputs, attrs, output_count)


def _corrected(op_type: str, inputs: Sequence[Any]) -> Sequence[Any]:
    """Returns the inputs to run an operation on. A tape goes on to record those that were given."""
    from tensorflow.python.eager import tape
    from tensorflow.python.framework import ops

    if not all(isinstance(tensor, ops.EagerTensor) for tensor in inputs):
        # The runtime will refuse them, and the caller then adds the operation to their graph.
        return inputs
    with tape.stop_recording():
        return corrections.CORRECTIONS[op_type](_EagerBuilder(), list(inputs))


class _EagerBuilder(corrections.Builder):
    def apply(self, op_type: str, *inputs: Any) -> Any:
        from tensorflow.python.eager import context

        current = context.context()
        _context._context_handle = current._handle
        _thread_data.device_name = current.device_name
        return _tfe.TFE_Py_FastPathExecute(_context, op_type, None, *inputs)

    def full_like(self, tensor: Any, value: float) -> Any:
        from tensorflow.python.framework import constant_op

        filler = constant_op.constant(value, tensor.dtype)
        return self.apply("Fill", self.apply("Shape", tensor), filler)

    def select(self, condition: Any, chosen: Any, original: Any) -> Any:
        return self.apply("SelectV2", condition, chosen, original)


def TFE_ContextGetMirroringPolicy(handle: Any) -> int:
    """Returns that copies of remote tensors are kept, since the runtime always keeps them."""
    return TFE_MIRRORING_ALL


def _left_to_the_runtime(*arguments: Any) -> None:
    """Stands for housekeeping that the runtime does by itself, and that changes no value."""


TFE_ContextOptionsSetMirroringPolicy = _left_to_the_runtime
TFE_ContextSetThreadLocalMirroringPolicy = _left_to_the_runtime
TFE_ContextStartStep = _left_to_the_runtime
TFE_ContextEndStep = _left_to_the_runtime
TFE_DeleteCancellationManager = _left_to_the_runtime
