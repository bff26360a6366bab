"""Prints, as JSON, how far standalone Keras's weights end from those that the algorithms define.

The expected values are worked out in NumPy. The official TensorFlow 1 cannot supply them, since its
own depend on a race.
"""

import json
import re
import time

import keras
import numpy as np
import tensorflow as tf
from keras import backend

STEPS = 3
RATE = 0.05
DECAY = 0.5
INPUTS = np.random.RandomState(0).normal(size=[8, 16])
TARGETS = np.random.RandomState(1).normal(size=[8, 16])


def new_model():
    backend.clear_session()
    backend.set_session(tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=8)))
    np.random.seed(0)
    inputs = keras.Input([16])
    outputs = inputs
    for _ in range(3):
        outputs = keras.layers.Dense(16, use_bias=False, kernel_regularizer="l2")(outputs)
    return keras.Model(inputs, outputs)


def delay(variables, pattern, seconds):
    """Has some of those that read the variables start late, so that they lose any race."""
    pause = tf.py_func(lambda: time.sleep(seconds), [], [])
    readers = [reader for variable in variables for reader in variable.value().consumers()]
    for reader in readers:
        if re.search(pattern, reader.name):
            reader._add_control_input(pause)


def loss_and_gradients(weights):
    values = [INPUTS]
    for weight in weights:
        values.append(values[-1] @ weight)
    error = values[-1] - TARGETS
    loss = np.mean(error**2) + 0.01 * sum(np.sum(weight**2) for weight in weights)
    upstream = 2 * error / error.size
    gradients = np.zeros_like(weights)
    for layer in reversed(range(len(weights))):
        gradients[layer] = values[layer].T @ upstream + 0.02 * weights[layer]
        upstream = upstream @ weights[layer].T
    return loss, gradients


def sgd(gradients):
    """Returns the change of the weights after these steps' gradients."""
    return -RATE / (1 + DECAY * (len(gradients) - 1)) * gradients[-1]


def adam(gradients):
    step = len(gradients)
    mean = square = 0
    for gradient in gradients:
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
    rate = RATE * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    return -rate * mean / (np.sqrt(square) + backend.epsilon())


def largest_error(make_optimizer, algorithm):
    model = new_model()
    optimizer = make_optimizer()
    model.compile(optimizer, "mse")
    model._make_train_function()
    delay([optimizer.iterations], "/Cast", 0.05)
    delay(model.weights, "/MatMul_grad/", 0.1)
    delay(model.weights, "weight_regularizer/Square$", 0.2)

    weights = np.array(model.get_weights(), np.float64)
    history = []
    errors = []
    for _ in range(STEPS):
        loss, gradients = loss_and_gradients(weights)
        history.append(gradients)
        weights = weights + algorithm(history)
        errors.append(abs(model.train_on_batch(INPUTS, TARGETS) - loss))
        errors.append(np.abs(model.get_weights() - weights).max())
    assert backend.eval(optimizer.iterations) == STEPS
    return max(errors)


report = {
    "SGD": largest_error(lambda: keras.optimizers.SGD(RATE, decay=DECAY), sgd),
    "Adam": largest_error(lambda: keras.optimizers.Adam(RATE), adam),
}
print(json.dumps(report))
