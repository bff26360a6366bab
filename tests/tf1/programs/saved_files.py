"""Writes a model in each format, or reads them all and checks their predictions.

python saved_files.py write|read FOLDER
"""

import os
import sys

import keras
import numpy as np
import tensorflow as tf

IMAGES = np.linspace(-1, 1, 2 * 6 * 6 * 3).reshape([2, 6, 6, 3])


def keras_model(library):
    layers = library.layers
    return library.models.Sequential(
        [
            layers.SeparableConv2D(2, 3, input_shape=(6, 6, 3)),
            layers.BatchNormalization(),
            layers.MaxPooling2D(),
            layers.Reshape((4, 2)),
            layers.LSTM(2),
        ]
    )


def write_session():
    images = tf.placeholder(tf.float32, [None, 6, 6, 3], "images")
    features = tf.layers.batch_normalization(tf.layers.separable_conv2d(images, 2, 3))
    pooled = tf.layers.max_pooling2d(features, 2, 2)
    largest = tf.map_fn(lambda image: tf.reduce_max(image, [0, 1]), pooled)
    result = tf.identity(largest, "result")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, "./checkpoint.ckpt")
        tf.saved_model.simple_save(session, "saved_model", {"images": images}, {"result": result})
        np.save("session.npy", session.run(result, {images: IMAGES}))


def read_session(restore):
    with tf.Graph().as_default(), tf.Session() as session:
        restore(session)
        check(session.run("result:0", {"images:0": IMAGES}), "session.npy")


def restore_checkpoint(session):
    tf.train.import_meta_graph("checkpoint.ckpt.meta").restore(session, "./checkpoint.ckpt")


def check(predictions, path):
    np.testing.assert_allclose(predictions, np.load(path), atol=1e-5)
    print("checked", path)


action, folder = sys.argv[1:]
os.chdir(folder)
if action == "write":
    write_session()
else:
    read_session(restore_checkpoint)
    read_session(lambda session: tf.saved_model.load(session, ["serve"], "saved_model"))

for name, library in [("keras", keras), ("tf_keras", tf.keras)]:
    library.backend.clear_session()
    if action == "write":
        model = keras_model(library)
        model.save(f"{name}.h5")
        np.save(f"{name}.npy", model.predict(IMAGES))
    else:
        check(library.models.load_model(f"{name}.h5").predict(IMAGES), f"{name}.npy")
