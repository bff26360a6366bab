"""Gradients under eager execution, which the tape computes."""

from types import SimpleNamespace
from typing import Any, Callable

from .. import runtime

__all__ = [
    "TFE_Py_RecordGradient",
    "TFE_Py_RegisterForwardGradientFunction",
    "TFE_Py_RegisterGradientFunction",
    "TFE_Py_RegisterVSpace",
    "TFE_Py_TapeSetRecordOperation",
    "TFE_Py_TapeSetShouldRecord",
]

_tfe = runtime.extension("python/_pywrap_tfe")

TFE_Py_TapeSetShouldRecord = _tfe.TFE_Py_TapeSetShouldRecordBackprop


def TFE_Py_RecordGradient(op_type: str, inputs: Any, attrs: Any, outputs: Any, name: Any) -> Any:
    name_scope = None
    return _tfe.TFE_Py_RecordGradient(op_type, inputs, attrs, outputs, name_scope)


def TFE_Py_TapeSetRecordOperation(op_type: str, outputs: Any, inputs: Any, backward: Any) -> Any:
    forward = None
    return _tfe.TFE_Py_TapeSetRecordOperation(op_type, outputs, inputs, backward, forward)


def TFE_Py_RegisterGradientFunction(gradient: Callable[..., Any]) -> None:
    def without_name_scope(*arguments: Any) -> Any:
        return gradient(*arguments[:-1])

    _tfe.TFE_Py_RegisterGradientFunction(without_name_scope)


def TFE_Py_RegisterForwardGradientFunction(gradient: Callable[..., Any]) -> None:
    """Only the module `forwardprop` calls this. It is not public, and its results would be None."""
    raise ImportError(
        "tfgpu: tensorflow.python.eager.forwardprop does not work with the kernels that "
        "TensorFlow 1 uses on this card. Use two nested tf.GradientTape instead."
    )


def TFE_Py_RegisterVSpace(space: Any) -> None:
    """Tells the tape how to add and make gradients. The runtime asks for two more functions."""

    def zeros_like(tensor: Any) -> Any:
        return space.zeros_fn(space.graph_shape_fn(tensor), tensor.dtype)

    def ones_like(tensor: Any) -> Any:
        return space.ones_fn(space.graph_shape_fn(tensor), tensor.dtype)

    def zeros_unless_opaque(tensor: Any) -> Any:
        if tensor.dtype.name in ("resource", "variant"):
            return None
        return zeros_like(tensor)

    _tfe.TFE_Py_RegisterVSpace(
        SimpleNamespace(
            zeros_like_fn=zeros_unless_opaque, ones_like_fn=ones_like, **space._asdict()
        )
    )
