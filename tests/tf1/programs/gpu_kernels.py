"""Prints, as JSON, what can be known about a GPU run without a GPU."""

import json

import tensorflow as tf
from tensorflow.python.framework import kernels
from tensorflow.python.ops import gen_image_ops

from tfgpu_stack.tf1 import runtime


def matches(kernel, node):
    return all(
        node.attr[constraint.name].type in constraint.allowed_values.list.type
        for constraint in kernel.constraint
    )


def has_gpu_kernel(operation):
    return any(
        kernel.device_type in ("GPU", "DEFAULT") and matches(kernel, operation.node_def)
        for kernel in kernels.get_registered_kernels_for_op(operation.type).kernel
    )


def build_all_that_we_add_to():
    from tensorflow.contrib.image.python.ops import distort_image_ops

    for dtype in (tf.float16, tf.float32, tf.float64):
        x = tf.placeholder(dtype)
        for function in (tf.sign, tf.reduce_max, tf.reduce_min, tf.digamma):
            function(x)
        tf.minimum(x, tf.maximum(x, x))
        if dtype != tf.float16:
            tf.zeta(x, tf.polygamma(x, x))
    x = tf.placeholder(tf.float32, [2, 4, 4, 3])
    ids = tf.placeholder(tf.int32, [3, 2, 2])
    gen_image_ops.non_max_suppression_v2(tf.zeros([1, 4]), [1.0], 1, 0.5)
    tf.contrib.seq2seq.gather_tree(ids, ids, [3, 3], 0)
    tf.gradients(tf.contrib.resampler.resampler(x, x[..., :2]), x)
    distort_image_ops.adjust_hsv_in_yiq(x, 0.1)
    tf.contrib.framework.zero_initializer(tf.Variable([1.0]))


def kept_on_cpu():
    """Returns the operations that have to share a device with one that has no GPU kernel."""
    with tf.Graph().as_default() as graph:
        tf.segment_max([1.0], [1])
        tf.segment_min([1.0], tf.constant([1], tf.int64))
    return sorted(
        group.decode().replace("loc:@", "")
        for operation in graph._nodes_by_name.values()
        if operation.type == "SegmentSum" and not has_gpu_kernel(operation)
        for group in operation.colocation_groups()
    )


with tf.device("/gpu:0"):
    build_all_that_we_add_to()
operations = tf.get_default_graph()._nodes_by_name.values()
# A correction names no device, since it is kept with the operation that it corrects.
on_gpu = [found for found in operations if "GPU" in found.device or "/tfgpu_" in found.name]
report = {
    "checked": len(on_gpu),
    "without_kernel": [operation.name for operation in on_gpu if not has_gpu_kernel(operation)],
    "kept_on_cpu": kept_on_cpu(),
    "tf32": runtime.extension("python/util/_pywrap_tensor_float_32_execution").is_enabled(),
}
print(json.dumps(report))
