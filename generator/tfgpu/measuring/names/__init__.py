"""Reads from the wheels which names each series of TensorFlow and its Keras have."""
