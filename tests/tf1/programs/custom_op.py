"""Compiles zero_out.cc into a folder as TensorFlow's guide says, and prints what it computes."""

import os
import subprocess
import sys

import tensorflow as tf
from tensorflow.python.eager import context

source = os.path.join(os.path.dirname(__file__), "zero_out.cc")
library = os.path.join(sys.argv[1], "zero_out.so")
flags = tf.sysconfig.get_compile_flags() + tf.sysconfig.get_link_flags()
subprocess.check_call(
    ["g++", "-std=c++14", "-w", "-shared", "-fPIC", source, "-o", library, *flags]
)

module = tf.load_op_library(library)
print(tf.Session().run(module.zero_out([1, 2, 3])).tolist())
with context.eager_mode():
    print(module.zero_out(tf.constant([1.0, 2.0, 3.0]), keep=2).numpy().tolist())
