format: 1

sources:
  tf-44832: tensorflow/tensorflow#44832.

# Added to a refusal of a release that was asked for by name. The first that applies is given.
advice:
  tensorflow-1-on-blackwell:
    before: 2
    oldest: 10.0
    text: >-
      On such a card TensorFlow 1's own kernels give NaN with no error, and the runtime that replaces them needs a
      cuDNN that NVIDIA does not support there. The supported way is to port its code to `tf.compat.v1` of
      TensorFlow 2, which has no `contrib`.
    source: [tf-44832, nvidia-notes]
  tensorflow-1:
    before: 2
    oldest: 8.0
    text: >-
      On such a card TensorFlow 1's own kernels give NaN with no error. tensorflow-gpu 1.15 runs its Python programs
      there, on the runtime of a later release. TensorFlow 1's C library has no such form.
    source: tf-44832
