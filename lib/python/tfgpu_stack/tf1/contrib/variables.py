"""Operations that change a variable."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import gen_resource_variable_ops, gen_state_ops


def zero_initializer(ref: Any) -> Any:
    """Fills a variable with zeros, and returns it. It may have no value yet."""
    with tf.control_dependencies([_assert_new(gen_state_ops.is_variable_initialized(ref))]):
        return tf.assign(ref, tf.zeros(ref.shape, ref.dtype.base_dtype))


def zero_var_initializer(var: Any, dtype: Any, shape: Any) -> Any:
    """Fills a resource variable with zeros, and returns its handle. It may have no value yet."""
    with tf.control_dependencies(
        [_assert_new(gen_resource_variable_ops.var_is_initialized_op(var))]
    ):
        assignment = gen_resource_variable_ops.assign_variable_op(var, tf.zeros(shape, dtype))
    with tf.control_dependencies([assignment]):
        return tf.identity(var)


def obtain_next(list: Any, counter: Any) -> Any:
    """Advances `counter` round the strings of `list`, and returns the one that it reaches."""
    position = tf.assign(counter, (counter + 1) % tf.size(list, out_type=tf.int64))
    return tf.gather(list, position)


def _assert_new(is_initialized: Any) -> Any:
    with tf.device("/device:CPU:0"):
        return tf.Assert(tf.logical_not(is_initialized), ["input is already initialized"])
