"""`tf.contrib.resampler` and `tf.contrib.periodic_resample`. Both are differentiable."""

from typing import Any, List, Optional

import tensorflow.compat.v1 as tf


def resampler(data: Any, warp: Any) -> Any:
    """Returns `data`, [batch, height, width, channels], interpolated at the (x, y) of `warp`.

    All outside the image counts as zero.
    """
    batch_size, height, width, channels = tf.unstack(tf.shape(data), num=4)
    points = tf.reshape(warp, [batch_size, -1, 2])
    x = points[..., 0]
    y = points[..., 1]
    is_near = (x > -1) & (y > -1) & (x < tf.cast(width, x.dtype)) & (y < tf.cast(height, y.dtype))
    # A point that is far away, infinite or NaN gives zero, and has no gradient.
    x = tf.where(is_near, x, tf.zeros_like(x))
    y = tf.where(is_near, y, tf.zeros_like(y))
    left = tf.floor(x)
    top = tf.floor(y)

    bordered = tf.pad(data, [[0, 0], [1, 1], [1, 1], [0, 0]])
    flat = tf.reshape(bordered, [-1, channels])
    image_starts = tf.range(batch_size)[:, None] * (height + 2) * (width + 2)
    top_left = (
        image_starts + (tf.cast(top, tf.int32) + 1) * (width + 2) + tf.cast(left, tf.int32) + 1
    )

    def corner(down: int, right: int) -> Any:
        return tf.gather(flat, top_left + down * (width + 2) + right)

    rightness = (x - left)[..., None]
    lowness = (y - top)[..., None]
    upper = (1 - rightness) * corner(0, 0) + rightness * corner(0, 1)
    lower = (1 - rightness) * corner(1, 0) + rightness * corner(1, 1)
    samples = (1 - lowness) * upper + lowness * lower
    samples = tf.where_v2(is_near[..., None], samples, tf.zeros_like(samples))

    result = tf.reshape(samples, tf.concat([tf.shape(warp)[:-1], [channels]], axis=0))
    result.set_shape(warp.shape[:-1].concatenate(data.shape[-1:]))
    return result


def periodic_resample(values: Any, shape: Any) -> Any:
    """Returns `values` in `shape`, whose one unknown axis gives its elements to the others."""
    sizes: List[Optional[int]] = tf.TensorShape([_size(size) for size in shape]).as_list()
    source = sizes.index(None)
    growing = [axis for axis in range(len(sizes)) if axis != source]
    old_sizes = tf.unstack(tf.shape(values), num=len(sizes))
    factors = [sizes[axis] // old_sizes[axis] for axis in growing]

    # The source axis is split into a factor for each other axis, the last one's first, and what
    # remains of it.
    source_last = tf.transpose(values, [*growing, source])
    split = tf.reshape(source_last, [*(old_sizes[axis] for axis in growing), *factors[::-1], -1])
    order = []
    for position in range(len(growing)):
        order += [position, 2 * len(growing) - 1 - position]
    order.insert(2 * source, 2 * len(growing))
    result = tf.reshape(tf.transpose(split, order), [size or -1 for size in sizes])
    if values.shape.is_fully_defined():
        known = tf.TensorShape([sizes[axis] for axis in growing]).num_elements()
        sizes[source] = values.shape.num_elements() // known
    result.set_shape(sizes)
    return result


def _size(size: Optional[int]) -> Optional[int]:
    """Returns None for an unknown size, which may also be written as -1."""
    if size == -1:
        return None
    return size
