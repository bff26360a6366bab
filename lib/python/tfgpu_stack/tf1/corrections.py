"""Operations for which the runtime's kernel gives other values than TensorFlow 1's did.

A correction changes an operation's inputs so that the runtime's kernel gives the old values. It is
written once, with a `Builder` for graphs or one for eager execution.
"""

import abc
import functools
import math
from typing import Any, Callable, Dict, List

# For each type, a number so small that one over its square is infinite.
TINY = {"float32": 1e-30, "float64": 1e-300}


class Builder(abc.ABC):
    @abc.abstractmethod
    def apply(self, op_type: str, *inputs: Any) -> Any:
        """Returns the output of an operation whose inputs settle all its attributes."""

    @abc.abstractmethod
    def full_like(self, tensor: Any, value: float) -> Any:
        """Returns a tensor of the same shape and type that is filled with `value`."""

    @abc.abstractmethod
    def select(self, condition: Any, chosen: Any, original: Any) -> Any:
        """Returns a broadcast choice that can stand for `original`, though it may be larger."""


def _ignore_nan_in_second(neutral: float, build: Builder, inputs: List[Any]) -> List[Any]:
    """Where the second argument was NaN, Maximum and Minimum returned the first.

    Programs rely on that in `tf.maximum(1e-10, x / total)`. The runtime returns NaN.
    """
    first, second = inputs
    if not _may_be_nan(second) or _are_multiples(first, second):
        return inputs
    return [first, _without_nan(build, second, neutral)]


def _replace_nan(value: float, build: Builder, inputs: List[Any]) -> List[Any]:
    """The kernel took a NaN in its first input for `value`, and the runtime's returns NaN."""
    tensor, *others = inputs
    if not _may_be_nan(tensor):
        return inputs
    return [_without_nan(build, tensor, value), *others]


def _skip_nan_in_segments(neutral: float, build: Builder, inputs: List[Any]) -> List[Any]:
    """SegmentMax and SegmentMin skipped NaN, but copied a segment of one row as it was.

    At a NaN the runtime forgets the rows before it, so it may return a number that is wrong.
    """
    data, segment_ids = inputs
    if not data.dtype.is_floating:
        return inputs
    ones = build.full_like(segment_ids, 1)
    # No GPU kernel sums segments of integers, so this also keeps a graph's operation ON_CPU.
    sizes = build.apply("Gather", build.apply("SegmentSum", ones, segment_ids), segment_ids)
    is_alone = build.apply("Equal", sizes, ones)
    return [build.apply("Select", is_alone, data, _without_nan(build, data, neutral)), segment_ids]


def _digamma_at_poles(build: Builder, inputs: List[Any]) -> List[Any]:
    """Digamma was infinite at its poles, as it is at infinity. The runtime returns NaN."""
    (x,) = inputs
    return [build.apply("Select", _is_pole(build, x), build.full_like(x, math.inf), x)]


def _polygamma_at_poles(build: Builder, inputs: List[Any]) -> List[Any]:
    """Order 0 is Digamma. The others had the infinity to which they overflow just above zero."""
    order, x = inputs
    is_digamma = build.apply("Equal", order, build.full_like(order, 0))
    above_zero = build.full_like(order, TINY[x.dtype.base_dtype.name])
    substitute = build.apply("Select", is_digamma, build.full_like(order, math.inf), above_zero)
    return [order, build.select(_is_pole(build, x), substitute, x)]


def _zeta_at_poles(build: Builder, inputs: List[Any]) -> List[Any]:
    """At the poles of `q`, Zeta was what it is for an `x` of 1: infinite, and NaN below that."""
    x, q = inputs
    one = build.full_like(x, 1)
    at_most_one = build.apply("Select", build.apply("Less", x, one), x, one)
    return [build.select(_is_pole(build, q), at_most_one, x), q]


def _suppress_at_threshold(build: Builder, inputs: List[Any]) -> List[Any]:
    """A box was suppressed when its overlap reached the threshold. Now it has to exceed it."""
    boxes, scores, max_count, threshold, *others = inputs
    if threshold.dtype.base_dtype.name != "float32":
        return inputs
    zero = build.full_like(threshold, 0)
    # No threshold may be below zero. Every overlap reaches zero, so only the best box was kept.
    at_most_one = build.apply("Minimum", max_count, build.full_like(max_count, 1))
    max_count = build.apply("Select", build.apply("Equal", threshold, zero), at_most_one, max_count)
    return [boxes, scores, max_count, build.apply("NextAfter", threshold, zero), *others]


def _suppress_at_any_threshold(build: Builder, inputs: List[Any]) -> List[Any]:
    """The same for overlaps that the program computes, whose threshold may be below zero."""
    overlaps, scores, max_count, threshold, *others = inputs
    # The next number below zero is so small that a kernel would take it for zero.
    off_zero = build.apply("Sub", threshold, build.full_like(threshold, 1e-30))
    lower = build.apply("NextAfter", off_zero, build.full_like(threshold, -math.inf))
    return [overlaps, scores, max_count, lower, *others]


def _shape_from_first_input(build: Builder, inputs: List[Any]) -> Any:
    """A transposed convolution had the static shape that was asked for.

    The runtime takes the batch size from the images, so it loses one that only the request has.
    """
    sizes = inputs[0]
    # This never runs. Its static shape is all that the runtime can tell of the values of `sizes`.
    return build.apply("Fill", sizes, build.apply("Size", sizes)).shape


CORRECTIONS: Dict[str, Callable[[Builder, List[Any]], List[Any]]] = {
    "Digamma": _digamma_at_poles,
    "Max": functools.partial(_replace_nan, -math.inf),
    "Maximum": functools.partial(_ignore_nan_in_second, -math.inf),
    "Min": functools.partial(_replace_nan, math.inf),
    "Minimum": functools.partial(_ignore_nan_in_second, math.inf),
    "NonMaxSuppressionV2": _suppress_at_threshold,
    "NonMaxSuppressionV3": _suppress_at_threshold,
    "NonMaxSuppressionV4": _suppress_at_threshold,
    "NonMaxSuppressionV5": _suppress_at_threshold,
    "NonMaxSuppressionWithOverlaps": _suppress_at_any_threshold,
    "Polygamma": _polygamma_at_poles,
    "SegmentMax": functools.partial(_skip_nan_in_segments, -math.inf),
    "SegmentMin": functools.partial(_skip_nan_in_segments, math.inf),
    # Sign is the gradient of Abs, so an L1 loss with missing labels masked out depends on it.
    "Sign": functools.partial(_replace_nan, 0),
    "Zeta": _zeta_at_poles,
}


# TensorFlow 1 had no GPU kernel for these. The runtime's gives an empty segment the most extreme
# number in place of zero: https://github.com/tensorflow/tensorflow/issues/58123
ON_CPU = ("SegmentMax", "SegmentMin")

# These return what TensorFlow 1 knew of the shape of an operation's output, and programs read.
STATIC_SHAPES: Dict[str, Callable[[Builder, List[Any]], Any]] = {
    "Conv2DBackpropInput": _shape_from_first_input,
}


def _without_nan(build: Builder, tensor: Any, value: float) -> Any:
    is_nan = build.apply("IsNan", tensor)
    return build.apply("Select", is_nan, build.full_like(tensor, value), tensor)


def _is_pole(build: Builder, tensor: Any) -> Any:
    """Returns where a tensor is a whole number that is not above zero."""
    nearest = build.apply("Minimum", build.apply("Floor", tensor), build.full_like(tensor, 0))
    return build.apply("Equal", tensor, nearest)


def _may_be_nan(tensor: Any) -> bool:
    return tensor.dtype.is_floating and not _is_finite_constant(tensor)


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
