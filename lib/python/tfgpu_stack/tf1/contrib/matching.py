"""Matching and labelling for `tf.contrib.image`."""

from typing import Any, Tuple

import tensorflow.compat.v1 as tf


def bipartite_match(distance_mat: Any, num_valid_rows: Any, top_k: int) -> Tuple[Any, Any]:
    """Pairs rows with columns, the nearest first. Returns each row's column and each column's row.

    One that has no partner gets -1.
    """
    rows, columns = tf.unstack(tf.shape(distance_mat), num=2)
    valid_rows = tf.cast(tf.reshape(num_valid_rows, []), tf.int32)
    valid_rows = tf.where(valid_rows < 0, rows, valid_rows)
    pair_count = tf.minimum(valid_rows, columns)
    if top_k > 0:
        pair_count = tf.minimum(pair_count, top_k)
    nearest_first = tf.argsort(tf.reshape(distance_mat[:valid_rows], [-1]), stable=True)
    pair_rows = nearest_first // tf.maximum(columns, 1)
    pair_columns = nearest_first % tf.maximum(columns, 1)

    def match_nearest(column_of_row: Any, row_of_column: Any) -> Tuple[Any, Any]:
        row_is_free = tf.gather(column_of_row, pair_rows) < 0
        column_is_free = tf.gather(row_of_column, pair_columns) < 0
        nearest = tf.where(row_is_free & column_is_free)[0, 0]
        row = pair_rows[nearest]
        column = pair_columns[nearest]
        return (
            tf.where_v2(tf.equal(tf.range(rows), row), column, column_of_row),
            tf.where_v2(tf.equal(tf.range(columns), column), row, row_of_column),
        )

    unmatched = (tf.fill([rows], -1), tf.fill([columns], -1))
    column_of_row, row_of_column = tf.while_loop(
        lambda *_: True,
        match_nearest,
        unmatched,
        shape_invariants=(tf.TensorShape([None]), tf.TensorShape([None])),
        maximum_iterations=pair_count,
        back_prop=False,
    )
    return column_of_row, row_of_column


def image_connected_components(image: Any) -> Any:
    """Returns a label for each pixel of [batch, height, width], shared by equal neighbours.

    Pixels that are zero get 0. The other labels are arbitrary, and contrib numbers them afterwards.
    """
    shape = tf.shape(image)
    is_set = tf.not_equal(image, tf.zeros_like(image))
    pixels = tf.reshape(tf.range(tf.size(image)), shape)
    joins_down = is_set[:, 1:] & tf.equal(image[:, 1:], image[:, :-1])
    joins_right = is_set[:, :, 1:] & tf.equal(image[:, :, 1:], image[:, :, :-1])
    starts = tf.concat(
        [
            tf.boolean_mask(pixels[:, :-1], joins_down),
            tf.boolean_mask(pixels[:, :, :-1], joins_right),
        ],
        axis=0,
    )
    ends = tf.concat(
        [
            tf.boolean_mask(pixels[:, 1:], joins_down),
            tf.boolean_mask(pixels[:, :, 1:], joins_right),
        ],
        axis=0,
    )

    def has_split_component(labels: Any) -> Any:
        return tf.reduce_any(tf.not_equal(tf.gather(labels, starts), tf.gather(labels, ends)))

    def merge(labels: Any) -> Any:
        """A label is a pixel. Each takes the lowest that it touches, and hands it on."""
        start_labels = tf.gather(labels, starts)
        end_labels = tf.gather(labels, ends)
        lower = tf.minimum(start_labels, end_labels)
        higher = tf.maximum(start_labels, end_labels)
        merged = tf.minimum(labels, tf.unsorted_segment_min(lower, higher, tf.size(labels)))
        return tf.gather(merged, merged)

    labels = tf.while_loop(
        has_split_component,
        merge,
        [tf.reshape(pixels, [-1])],
        shape_invariants=[tf.TensorShape([None])],
        back_prop=False,
    )
    components = tf.cast(tf.reshape(labels, shape) + 1, tf.int64) * tf.cast(is_set, tf.int64)
    components.set_shape(image.shape)
    return components
