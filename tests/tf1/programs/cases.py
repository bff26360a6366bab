"""Runs a program's cases, and writes what each gave as a line of JSON.

    python PROGRAM.py RESULTS [PATTERN]

A case is a function that returns values or tensors. Each gets a graph of its own. They run in a
forked process, so one that aborts TensorFlow is recorded as that, and the others still run.
"""

import json
import os
import re
import sys
import warnings

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.util import nest

tf.logging.set_verbosity(tf.logging.ERROR)
warnings.simplefilter("ignore")
# The converter of TensorFlow Lite starts a program of the environment's.
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]

CASES = {}
_feeds = {}


def case(function):
    """Adds a case that builds a graph."""
    CASES[function.__name__] = function
    return function


def eager(function):
    """Returns a case that calls `function` under eager execution."""

    def run_eagerly():
        with context.eager_mode():
            tf.set_random_seed(1)
            return function()

    run_eagerly.__name__ = function.__name__
    return run_eagerly


def fed(values, dtype=None):
    """Returns a tensor whose values the graph's optimizer cannot see."""
    values = np.asarray(values, dtype)
    if dtype is None and values.dtype == np.float64:
        values = values.astype(np.float32)
    if dtype is None and values.dtype == np.int64:
        values = values.astype(np.int32)
    if tf.executing_eagerly():
        return tf.constant(values)
    placeholder = tf.placeholder(tf.as_dtype(values.dtype), values.shape)
    _feeds[placeholder] = values
    return placeholder


def normal(*shape):
    """Returns a tensor of random values that are the same in every run."""
    return fed(np.random.normal(size=shape))


def with_gradients(function, *inputs):
    """Returns a function's outputs, and its gradients under uneven weights."""
    if tf.executing_eagerly():
        with tf.GradientTape() as tape:
            tape.watch([tensor for tensor in inputs if _is_differentiable(tensor)])
            outputs = function(*inputs)
            loss = _weighted_sum(outputs)
        return outputs, tape.gradient(loss, list(filter(_is_differentiable, inputs)))
    outputs = function(*inputs)
    sources = [*filter(_is_differentiable, inputs), *tf.trainable_variables()]
    return outputs, tf.gradients(_weighted_sum(outputs), sources)


def _is_differentiable(tensor):
    return isinstance(tensor, tf.Tensor) and (tensor.dtype.is_floating or tensor.dtype.is_complex)


def _weighted_sum(outputs):
    total = tf.constant(0.0)
    for output in filter(_is_differentiable, nest.flatten(outputs)):
        flat = tf.cast(tf.real(tf.reshape(output, [-1])), tf.float32)
        total += tf.reduce_sum(flat * tf.cast(tf.range(tf.size(flat)) % 3 + 1, tf.float32))
    return total


def session():
    """Returns a session in which variables and tables have their first values."""
    started = tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=1))
    if tf.global_variables() or tf.local_variables():
        started.run([tf.global_variables_initializer(), tf.local_variables_initializer()], _feeds)
    if tf.get_collection(tf.GraphKeys.TABLE_INITIALIZERS):
        started.run(tf.tables_initializer())
    return started


def train(loss, optimizer=None, steps=3):
    """Returns the loss before each of some steps."""
    optimizer = optimizer or tf.train.GradientDescentOptimizer(0.1)
    step = optimizer.minimize(loss, tf.train.get_or_create_global_step())
    losses = []
    with session() as running:
        for _ in range(steps):
            losses.append(running.run(loss, _feeds))
            running.run(step, _feeds)
    return losses


def _evaluate(result):
    leaves = nest.flatten(result, expand_composites=True)
    symbolic = {
        index: leaf
        for index, leaf in enumerate(leaves)
        if isinstance(leaf, (tf.Tensor, tf.Variable)) and hasattr(leaf, "op")
    }
    if symbolic:
        with session() as running:
            for index, value in running.run(symbolic, _feeds).items():
                leaves[index] = value
    return [_describe(leaf) for leaf in leaves]


def _describe(value):
    if hasattr(value, "numpy"):
        value = value.numpy()
    array = np.asarray(value)
    values = array.ravel()
    if array.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=1).ravel()
    if array.dtype.name == "bfloat16":
        values = values.astype(np.float32)
    if values.dtype.kind in "biuf":
        return {"dtype": array.dtype.name, "shape": array.shape, "values": values.tolist()}
    return {"dtype": "text", "shape": array.shape, "values": [str(item) for item in values]}


def _static_shapes():
    """Programs read these while they build a graph. A shape of unknown rank is None."""
    return {
        f"{tensor.name} ({operation.type})": tensor.shape.dims and tensor.shape.as_list()
        for operation in tf.get_default_graph().get_operations()
        for tensor in operation.outputs
    }


def _run(function):
    np.random.seed(0)
    _feeds.clear()
    try:
        with tf.Graph().as_default():
            tf.set_random_seed(1)
            outputs = _evaluate(function())
            return {"outputs": outputs, "static_shapes": _static_shapes()}
    except Exception as error:
        return {"error": type(error).__name__, "message": str(error)[:600]}


def _run_in_fork(names, path):
    if os.fork() == 0:
        with open(path, "a") as results:
            for name in names:
                print(json.dumps({"case": name, **_run(CASES[name])}), file=results, flush=True)
        os._exit(0)
    os.wait()


def main():
    path, pattern = [*sys.argv[1:], ""][:2]
    names = [name for name in CASES if re.search(pattern, name)]
    open(path, "w").close()
    finished = 0
    while finished < len(names):
        _run_in_fork(names[finished:], path)
        with open(path, "r+") as results:
            finished = len(results.readlines())
            if finished < len(names):
                aborted = {"case": names[finished], "error": "aborted", "message": ""}
                print(json.dumps(aborted), file=results)
                finished += 1
