"""`tf.contrib.reduce_slice_ops`: reductions over ranges of one axis."""

from typing import Any, Callable

import tensorflow.compat.v1 as tf


def reduce_slice_sum(data: Any, indices: Any, axis: Any) -> Any:
    return _reduce(tf.reduce_sum, data, indices, axis)


def reduce_slice_prod(data: Any, indices: Any, axis: Any) -> Any:
    return _reduce(tf.reduce_prod, data, indices, axis)


def reduce_slice_max(data: Any, indices: Any, axis: Any) -> Any:
    return _reduce(tf.reduce_max, data, indices, axis)


def reduce_slice_min(data: Any, indices: Any, axis: Any) -> Any:
    return _reduce(tf.reduce_min, data, indices, axis)


def _reduce(reduction: Callable[..., Any], data: Any, indices: Any, axis: Any) -> Any:
    """`indices` has a start and an end in each row, or is one list of boundaries."""
    boundaries = tf.cast(tf.reshape(indices, [-1]), tf.int32)
    has_pairs = tf.equal(tf.rank(indices), 2) & tf.equal(tf.shape(indices)[-1], 2)
    stride = tf.where(has_pairs, 2, 1)
    starts = boundaries[:-1:stride]
    ends = boundaries[1::stride]

    axis = tf.cast(axis, tf.int32)
    axis_first = tf.concat([[axis], tf.range(axis), tf.range(axis + 1, tf.rank(data))], axis=0)
    rows = tf.transpose(data, axis_first)
    reduced = tf.map_fn(
        lambda bounds: reduction(rows[bounds[0] : bounds[1]], axis=0), (starts, ends), data.dtype
    )
    return tf.transpose(reduced, tf.invert_permutation(axis_first))
