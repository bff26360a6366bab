format: 1

sources:
  tf-44832: tensorflow/tensorflow#44832, and the README of NVIDIA/tensorflow.

# Added to a refusal of a release that was asked for by name.
advice:
  tensorflow-1:
    before: 2
    oldest: 8.0
    text: >-
      On such a card TensorFlow 1's own wheels give NaN with no error. Run its code on TensorFlow 2 through
      `tf.compat.v1`, or use NVIDIA's own build of 1.15: https://github.com/NVIDIA/tensorflow
    source: tf-44832
