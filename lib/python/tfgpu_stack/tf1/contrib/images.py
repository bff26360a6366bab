"""Colour and geometry for `tf.contrib.image`."""

from typing import Any

import tensorflow.compat.v1 as tf

# The NTSC matrices, rounded as the kernel had them.
RGB_TO_YIQ = [[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]]
YIQ_TO_RGB = [
    [1.0, 0.95617069, 0.62143257],
    [1.0, -0.2726886, -0.64681324],
    [1.0, -1.103744, 1.70062309],
]


def adjust_hsv_in_yiq(images: Any, delta_h: Any, scale_s: Any, scale_v: Any) -> Any:
    """Returns RGB images with their hue turned, and their saturation and value scaled."""
    cosine = scale_v * scale_s * tf.cos(delta_h)
    sine = scale_v * scale_s * tf.sin(delta_h)
    in_yiq = tf.stack([[scale_v, 0.0, 0.0], [0.0, cosine, -sine], [0.0, sine, cosine]])
    in_rgb = tf.matmul(YIQ_TO_RGB, tf.matmul(in_yiq, RGB_TO_YIQ))
    pixels = tf.matmul(tf.reshape(images, [-1, 3]), tf.cast(in_rgb, images.dtype), transpose_b=True)
    adjusted = tf.reshape(pixels, tf.shape(images))
    adjusted.set_shape(images.shape)
    return adjusted


def image_projective_transform(images: Any, transforms: Any, interpolation: str) -> Any:
    """Returns the transformed images, at their own size."""
    from tensorflow.contrib.image.ops import gen_image_ops

    size = tf.shape(images)[1:3]
    return gen_image_ops.image_projective_transform_v2(images, transforms, size, interpolation)
