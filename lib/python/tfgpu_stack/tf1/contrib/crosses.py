"""Crossed columns for `tf.contrib.layers`. The kernel moved to the core, as SparseCross."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import gen_sparse_ops

SEPARATOR = "_X_"
FIRST_HASH = 0xDECAFCAFFE
# The constant of TensorFlow's Hash64Combine, as an int64.
MIXER = 0x9E3779B97F4A7800 - 2**64


def sparse_feature_cross_v2(dense: Any, **arguments: Any) -> Any:
    """Returns the indices, values and shape of the crosses."""
    return gen_sparse_ops.sparse_cross(dense_inputs=dense, **arguments)


def sparse_feature_cross(hashed_output: bool, num_buckets: int, **arguments: Any) -> Any:
    """Returns the same, with the weaker hash that was contrib's default.

    A checkpoint's weights are stored by these hashes, so no other would do.
    """
    if hashed_output:
        return _hashed_crosses(num_buckets, **arguments)
    return sparse_feature_cross_v2(hashed_output=False, num_buckets=0, hash_key=0, **arguments)


def _hashed_crosses(
    num_buckets: int, indices: Any, values: Any, shapes: Any, dense: Any, **types: Any
) -> Any:
    """Crosses the features' numbers as text, and then combines the numbers of each cross."""
    crossed_indices, crosses, shape = sparse_feature_cross_v2(
        indices=indices,
        values=[_numbers_as_text(column) for column in values],
        shapes=shapes,
        dense=[_numbers_as_text(column) for column in dense],
        hashed_output=False,
        num_buckets=0,
        hash_key=0,
        out_type=tf.string,
        internal_type=tf.string,
    )
    column_count = len(values) + len(dense)
    parts = tf.strings.split(crosses, SEPARATOR).values
    numbers = tf.reshape(tf.strings.to_number(parts, tf.int64), [-1, column_count])

    # The sums wrap round, as the kernel's did.
    combined = tf.constant(FIRST_HASH, tf.int64)
    for number in tf.unstack(numbers, num=column_count, axis=1):
        shifts = tf.bitwise.left_shift(combined, 10) + tf.bitwise.right_shift(combined, 4)
        combined = tf.bitwise.bitwise_xor(combined, number + MIXER + shifts)
    return crossed_indices, _remainder(combined, num_buckets or tf.int64.max), shape


def _numbers_as_text(column: Any) -> Any:
    """An integer feature is its own number, and a string's is its fingerprint."""
    if column.dtype != tf.string:
        return tf.as_string(column)
    fingerprints = tf.bitcast(tf.fingerprint(tf.reshape(column, [-1, 1])), tf.int64)
    return tf.reshape(tf.as_string(fingerprints), tf.shape(column))


def _remainder(bits: Any, divisor: int) -> Any:
    """Divides an int64 as if it had no sign, in which case a negative one is 2**64 larger."""
    remainder = bits % divisor
    unsigned = (remainder - divisor + 2**64 % divisor) % divisor
    return tf.where(bits < 0, unsigned, remainder)
