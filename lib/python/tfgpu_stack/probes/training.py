"""Trains a small convolutional network from seeded values, to compare a card with the CPU.

The forward pass shows in the first loss, and the gradients in those that follow.
"""

import math
import random
import statistics
import time
from typing import Any, List, NamedTuple, Optional

from . import devices
from .devices import Device

TITLE = "training a small convolutional network"
IMAGES_SHAPE = [32, 32, 32, 3]
CHANNELS = (32, 64, 64)
LEARNING_RATE = 0.1
# The first steps load kernels and choose algorithms, and are not timed.
WARM_UP_STEPS = 3
TIMED_STEPS = 10
# From capability 8.0, convolutions round their inputs to 10 bits by default, an error of 0.05%.
TOLERANCE = 0.01


class Training(NamedTuple):
    losses: List[float]
    seconds_per_step: Optional[float] = None


def train(tf: Any, device: Device, timed: bool = False) -> Training:
    v1 = tf.compat.v1 if devices.is_eager(tf) else tf
    steps = WARM_UP_STEPS
    if timed:
        steps += TIMED_STEPS
    losses = []
    seconds = []
    with tf.Graph().as_default():
        with tf.device(device.name):
            loss = _loss(tf, v1)
            step = v1.train.GradientDescentOptimizer(LEARNING_RATE).minimize(loss)
        with devices.open_session(v1) as session:
            session.run([weights.initializer for weights in v1.trainable_variables()])
            for _ in range(steps):
                start = time.perf_counter()
                value, _ = session.run([loss, step])
                seconds.append(time.perf_counter() - start)
                losses.append(float(value))
    if not timed:
        return Training(losses)
    return Training(losses, statistics.median(seconds[WARM_UP_STEPS:]))


def wrong_loss(on_card: Training, on_cpu: Training) -> Optional[str]:
    """Returns the first loss that differs from the CPU's. NaN differs from everything."""
    for step, (loss, expected) in enumerate(zip(on_card.losses, on_cpu.losses), 1):
        if not math.isclose(loss, expected, rel_tol=TOLERANCE):
            return f"it gave a loss of {loss:.6g} in step {step}, and the CPU {expected:.6g}"
    return None


def _loss(tf: Any, v1: Any) -> Any:
    # Python draws the values, so that they do not depend on a device's own generator.
    generator = random.Random(0)

    def normal(shape: List[int], deviation: float) -> Any:
        count = 1
        for size in shape:
            count *= size
        return tf.constant([generator.gauss(0, deviation) for _ in range(count)], shape=shape)

    features = normal(IMAGES_SHAPE, 1)
    for inputs, outputs in zip((IMAGES_SHAPE[-1], *CHANNELS), CHANNELS):
        # This deviation keeps the features of every layer at about the same size.
        weights = v1.Variable(normal([3, 3, inputs, outputs], math.sqrt(2 / (9 * inputs))))
        features = tf.nn.relu(v1.nn.conv2d(features, weights, strides=[1] * 4, padding="SAME"))
    return tf.reduce_mean(tf.square(features))
