"""Prints its workloads' names, then times the one that each line of input names, in CPU seconds."""

import sys
import time

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

ONE_THREAD = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)


def dense(x):
    return tf.layers.dense(tf.layers.dense(x, 256, tf.nn.relu), 10)


def convolutions(x):
    for channels in (16, 32):
        x = tf.layers.batch_normalization(tf.layers.conv2d(x, channels, 3), training=True)
        x = tf.layers.max_pooling2d(tf.maximum(x, 0.2 * x), 2, 2)
    return tf.layers.dense(tf.layers.flatten(x), 10)


def lstm(x):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(64), x, dtype=tf.float32)[0]


def points(x):
    """Its largest tensor goes through a corrected operation."""
    features = tf.layers.dense(tf.layers.dense(x, 64, tf.nn.relu), 256, tf.nn.relu)
    return tf.layers.dense(tf.reduce_max(features, 1), 10)


def segments(x):
    """The same, with the costliest correction."""
    features = tf.layers.dense(tf.layers.dense(x, 64, tf.nn.relu), 256, tf.nn.relu)
    return tf.layers.dense(tf.segment_max(features, np.arange(int(x.shape[0])) // 16), 10)


def graph_step(model, *shape):
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, shape)
        step = tf.train.AdamOptimizer().minimize(tf.reduce_mean((model(x) - 1) ** 2))
        session = tf.Session(config=ONE_THREAD)
        session.run(tf.global_variables_initializer())
    feeds = {x: np.random.RandomState(0).rand(*shape).astype(np.float32)}
    return lambda: session.run(step, feeds)


def keras_step():
    """Standalone Keras, whose updates wait for all gradients here."""
    import keras

    keras.backend.set_session(tf.Session(config=ONE_THREAD))
    model = keras.Sequential([keras.layers.Dense(256, activation="relu") for _ in range(8)])
    model.compile("adam", "mse")
    x = np.random.RandomState(0).rand(64, 256)
    return lambda: model.train_on_batch(x, x)


def eager_step():
    model = tf.keras.Sequential([tf.keras.layers.Dense(256, "relu"), tf.keras.layers.Dense(10)])
    optimizer = tf.train.AdamOptimizer()

    def step():
        with context.eager_mode():
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(model(tf.ones([64, 784])) ** 2)
            gradients = tape.gradient(loss, model.variables)
            optimizer.apply_gradients(zip(gradients, model.variables))  # noqa: B905

    return step


STEPS = {
    "dense": graph_step(dense, 64, 784),
    "convolutions": graph_step(convolutions, 16, 28, 28, 3),
    "lstm": graph_step(lstm, 16, 20, 32),
    "points": graph_step(points, 8, 256, 16),
    "segments": graph_step(segments, 2048, 16),
    "keras": keras_step(),
    "one_weight": graph_step(lambda x: tf.layers.dense(x, 1), 1, 1),
    "eager": eager_step(),
}
print(*STEPS, flush=True)
for line in sys.stdin:
    step = STEPS[line.strip()]
    step()
    start = time.process_time()
    for _ in range(3):
        step()
    print((time.process_time() - start) / 3, flush=True)
