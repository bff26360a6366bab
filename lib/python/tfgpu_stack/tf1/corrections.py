"""Operations for which the runtime's kernel gives other values than TensorFlow 1's did.

A correction changes an operation's inputs so that the runtime's kernel gives the old values. It is
written once for graphs and for eager execution: `add(op_type, *inputs)` applies one operation.
"""

from typing import Any, Callable, Dict, List, Sequence

Add = Callable[..., Any]
Correction = Callable[[Add, List[Any]], List[Any]]


def _ignore_nan_in_second(add: Add, inputs: List[Any]) -> List[Any]:
    """Where the second argument was NaN, Maximum and Minimum returned the first.

    Programs rely on that in `tf.maximum(1e-10, x / total)`. The runtime returns NaN.
    """
    first, second = inputs
    if not first.dtype.is_floating or _is_finite_constant(second) or _are_multiples(first, second):
        return inputs
    return [first, add("SelectV2", add("IsNan", second), first, second)]


CORRECTIONS: Dict[str, Correction] = {
    "Maximum": _ignore_nan_in_second,
    "Minimum": _ignore_nan_in_second,
}


def correct_eager_inputs(op_type: str, inputs: Sequence[Any]) -> List[Any]:
    """Returns the inputs to run an operation on. A tape goes on to record those that were given."""
    from tensorflow.python.eager import tape
    from tensorflow.python.framework import ops
    from tensorflow.python.ops import gen_math_ops

    if not all(isinstance(tensor, ops.EagerTensor) for tensor in inputs):
        # The runtime will refuse them, and the caller then adds the operation to their graph.
        return list(inputs)
    functions = {"IsNan": gen_math_ops.is_nan, "SelectV2": gen_math_ops.select_v2}
    with tape.stop_recording():
        return CORRECTIONS[op_type](lambda name, *given: functions[name](*given), list(inputs))


def _made_by(tensor: Any, op_type: str) -> bool:
    # An eager tensor has no operation.
    return hasattr(tensor, "op") and bool(tensor.op.type == op_type)


def _is_finite_constant(tensor: Any) -> bool:
    """Returns whether a tensor is a constant with only finite values."""
    import numpy  # type: ignore
    from tensorflow.python.framework import tensor_util

    if not _made_by(tensor, "Const"):
        return False
    # `constant_value` would forbid feeding the tensor.
    values = tensor_util.MakeNdarray(tensor.op.get_attr("value"))
    return bool(numpy.isfinite(values.astype("float64")).all())


def _are_multiples(first: Any, second: Any) -> bool:
    """Returns whether one is the other times a constant, so that both are NaN or neither is.

    That is how old programs write a leaky ReLU, which is too large and frequent to slow down.
    """
    return _is_multiple(first, second) or _is_multiple(second, first)


def _is_multiple(product: Any, factor: Any) -> bool:
    from tensorflow.python.framework import tensor_util

    if not _made_by(product, "Mul"):
        return False
    others = [tensor for tensor in product.op.inputs if tensor is not factor]
    if len(others) != 1 or not _is_finite_constant(others[0]):
        return False
    # Zero times infinity would be a new NaN.
    return bool(tensor_util.MakeNdarray(others[0].op.get_attr("value")).all())
