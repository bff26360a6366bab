"""The two operations behind `tf.contrib.factorization`'s weighted alternating least squares."""

from typing import Any, Tuple

import tensorflow.compat.v1 as tf


def masked_matmul(a: Any, b: Any, mask_indices: Any, transpose_a: Any, transpose_b: Any) -> Any:
    """Returns the elements of a matrix product at `mask_indices`, and computes no others."""
    rows = tf.cond(transpose_a, lambda: tf.transpose(a), lambda: a)
    columns = tf.cond(transpose_b, lambda: b, lambda: tf.transpose(b))
    products = tf.gather(rows, mask_indices[:, 0]) * tf.gather(columns, mask_indices[:, 1])
    return tf.reduce_sum(products, axis=1)


def wals_compute_partial_lhs_and_rhs(
    factors: Any,
    factor_weights: Any,
    unobserved_weights: Any,
    input_weights: Any,
    input_indices: Any,
    input_values: Any,
    entry_weights: Any,
    input_block_size: Any,
    input_is_transpose: Any,
) -> Tuple[Any, Any]:
    """Returns what the observed entries add to both sides of each row's normal equations."""
    rows = tf.where(input_is_transpose, input_indices[:, 1], input_indices[:, 0])
    columns = tf.where(input_is_transpose, input_indices[:, 0], input_indices[:, 1])
    weights = tf.cond(
        tf.size(entry_weights) > 0,
        lambda: entry_weights,
        lambda: tf.gather(input_weights, rows) * tf.gather(factor_weights, columns),
    )
    vectors = tf.gather(factors, columns)
    outer_products = weights[:, None, None] * vectors[:, :, None] * vectors[:, None, :]
    targets = ((unobserved_weights + weights) * input_values)[:, None] * vectors
    return (
        tf.unsorted_segment_sum(outer_products, rows, input_block_size),
        tf.unsorted_segment_sum(targets, rows, input_block_size),
    )
