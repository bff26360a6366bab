"""What TensorFlow is made to do in a rehearsal. Nothing is computed, so no value is looked at.

This is a script for the stack's own Python, 3.6 or later. Its arguments are the stand-ins, the
driver first. Importing is the slowest part, so it is done once. Each line of input then names a
card, which gets a forked process, and a line of output gives that process's exit status.
"""

import ctypes
import functools
import gc
import importlib
import inspect
import json
import os
import re
import runpy
import shutil
import signal
import sys
import traceback
from typing import Any

SECONDS = 1200
GPU = "/device:GPU:0"
CUDA_LIBRARY = (
    r"/.+/lib(?:cu(?:da|blas|dnn|fft|pti|rand|solver|sparse)|nccl|nvJitLink|nvrtc|nvidia)[^/\s]*"
)

# The shapes of the inputs.
SQUARE = (2, 2)
IMAGE = (1, 3, 3, 1)
WINDOW = (2, 2, 1, 1)
ROWS = (4, 4096)
LARGE = (1 << 19,)
SEQUENCES = (3, 2, 4)  # time, batch, features


class Workloads:
    def __init__(self, driver: ctypes.CDLL) -> None:
        import numpy  # type: ignore[import-not-found]
        import tensorflow

        self.driver = driver
        self.numpy = numpy
        self.tf = tensorflow
        self.eager = int(self.tf.__version__.split(".")[0]) >= 2
        self.xla_option = self._xla_option()
        if self.xla_option:
            flags = os.environ.get("XLA_FLAGS", "")
            os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_autotune_level=0"
        # Keras is imported at its first use, which is best made before the forks.
        self.layers = self.tf.keras.layers
        # A TensorFlow 1 on another release's runtime is there for programs that use contrib.
        self.contrib: Any = None
        if "tfgpu_stack.tf1.loading" in sys.modules:
            self.contrib = importlib.import_module("tensorflow.contrib")
        if self.eager:
            self._skip_eager_assertions()

    def _xla_option(self) -> str:
        """Returns the option by which tf.function compiles, or nothing if XLA is not rehearsed."""
        if not self.eager:
            return ""
        parameters = inspect.signature(self.tf.function).parameters
        if "jit_compile" in parameters:
            return "jit_compile"
        # While XLA was experimental, it is asked only of a stack that brings a ptxas.
        if "experimental_compile" in parameters and shutil.which("ptxas"):
            return "experimental_compile"
        return ""

    def _skip_eager_assertions(self) -> None:
        """Some releases check each new variable by a value from the card, which has none."""
        operations: Any = sys.modules.get("tensorflow.python.ops.gen_logging_ops")
        if not operations:
            return
        real_assert = operations._assert

        def assert_in_graphs(*arguments: Any, **options: Any) -> Any:
            if self.tf.executing_eagerly():
                return None
            return real_assert(*arguments, **options)

        operations._assert = assert_in_graphs

    def run_all(self) -> None:
        tf = self.tf
        if self.eager:
            tf.config.set_soft_device_placement(False)
        self.run_operation("element-wise product", tf.multiply, SQUARE, SQUARE)
        self.run_operation("sum", tf.reduce_sum, SQUARE)
        self.run("MatMul", lambda: self.compute(tf.matmul, SQUARE, SQUARE), launches=False)
        self.run_operation(
            "convolution", lambda x, w: tf.nn.conv2d(x, w, [1] * 4, "VALID"), IMAGE, WINDOW
        )
        if self.xla_option:
            options = {"autograph": False, self.xla_option: True}
            compiled = tf.function(lambda x: tf.tanh(x) + tf.math.log(x), **options)
            self.run_operation("XLA function", compiled, SQUARE)
        # Releases that generate kernels at run time do so for this one.
        self.run_operation("reciprocal square root", getattr(tf, "math", tf).rsqrt, SQUARE)
        self.run_keras()
        if self.contrib:
            self.run_contrib()

    def run_contrib(self) -> None:
        """Runs graphs as TensorFlow 1's programs build them."""
        tf = self.tf
        self.run_operation("corrected maximum", tf.maximum, SQUARE, SQUARE)
        self.run_operation("corrected reduction", tf.reduce_max, SQUARE)
        self.run("slim network", lambda: self.train(self.slim_network, (2, 8, 8, 3)))
        self.run("LSTM", lambda: self.train(self.lstm, SEQUENCES))
        self.run("fused LSTM", lambda: self.train(self.fused_lstm, SEQUENCES))

    def slim_network(self, images: Any) -> Any:
        slim = self.contrib.slim
        features = slim.conv2d(images, 4, 3, normalizer_fn=slim.batch_norm)
        features = slim.max_pool2d(features, 2)
        features = slim.dropout(self.tf.reshape(features, (2, 64)))
        return slim.softmax(slim.fully_connected(features, 3))

    def lstm(self, sequences: Any) -> Any:
        """It is unrolled, since a loop's condition would need a value from the card."""
        rnn = self.contrib.rnn
        cell = rnn.MultiRNNCell([rnn.LSTMCell(4), rnn.GRUCell(4)])
        outputs, _ = rnn.static_rnn(cell, self.tf.unstack(sequences), dtype="float32")
        return outputs[-1]

    def fused_lstm(self, sequences: Any) -> Any:
        outputs, _ = self.contrib.rnn.LSTMBlockFusedCell(4)(sequences, dtype="float32")
        return outputs

    def train(self, network: Any, shape: Any) -> None:
        """Takes one step of Adam in a session, which places the operations as it likes."""
        tf = self.tf
        with tf.Graph().as_default(), tf.Session() as session:
            inputs = tf.placeholder("float32", shape)
            step = tf.train.AdamOptimizer().minimize(tf.nn.l2_loss(network(inputs)))
            session.run(tf.global_variables_initializer())
            before = self.driver.rehearsal_launches()
            updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
            session.run([step, updates], {inputs: self.numpy.ones(shape, "float32")})
        if self.driver.rehearsal_launches() == before:
            raise RuntimeError("the training step launched no kernel on the card")

    def run_keras(self) -> None:
        if self.eager:
            # Keras leaves the placement of its input pipeline to this.
            self.tf.config.set_soft_device_placement(True)
        model = self.run("Keras fit", lambda: self.fit(dense=True))
        # Keras 3 has turned XLA on by itself. Before it XLA is a choice, and one that cannot
        # multiply matrices on Kepler. That is no reason to deny those cards a release.
        offers_xla = "jit_compile" in inspect.signature(model.compile).parameters
        if offers_xla and not getattr(model, "jit_compile", None):
            self.run("Keras fit with XLA", lambda: self.fit(dense=False, jit_compile=True))

    def run_cub(self) -> None:
        """Launches every kernel of CUB's in the wheel. CUB sizes them by the target of its code."""
        tf = self.tf

        def partition(values: Any) -> Any:
            return tf.dynamic_partition(values, tf.cast(values, "int32"), 2)[0]

        self.run_operation("large sum", tf.reduce_sum, LARGE)
        self.run_operation("maximum of rows", lambda x: tf.reduce_max(x, 1), ROWS)
        self.run_operation("top_k", lambda x: tf.nn.top_k(x, 2048).values, ROWS)
        self.run_operation(
            "histogram", lambda x: tf.histogram_fixed_width(x, [0.0, 2.0], 16), LARGE
        )
        self.run_operation("where", tf.where, LARGE)
        self.run_operation("small dynamic_partition", partition, (16,))
        self.run_operation("large dynamic_partition", partition, LARGE)

    def run_probes(self, launcher: str, adapted: bool, large: bool) -> None:
        """Runs what `verify` runs on a card, up to where it compares values."""
        load = runpy.run_path(launcher)["load"]
        devices = load("devices")
        tf = self.tf
        (gpu,) = self.run("verify: list of cards", lambda: devices.list_gpus(tf), launches=False)
        for check in load("kernel_checks").for_stack(tf, adapted):
            compute = functools.partial(devices.compute, tf, check, gpu)
            self.run("verify: " + check.name, compute, launches=False)
        self.run("verify: training step", lambda: load("training").train(tf, gpu))
        if large:
            self.run_large_checks(load("large_checks"), gpu)

    def run_large_checks(self, checks: Any, gpu: Any) -> None:
        for check in checks.CHECKS:
            # cuFFT has no stand-in, and the real one needs a real driver.
            if check is checks.FOURIER_TRANSFORM:
                continue
            for dtype in check.types:
                compute = functools.partial(checks.compute, self.tf, check, gpu, dtype)
                self.run(f"verify: {check.name} in {dtype}", compute, launches=False)

    def run_operation(self, name: str, function: Any, *shapes: Any) -> None:
        self.run(name, lambda: self.compute(function, *shapes))

    def run(self, name: str, action: Any, launches: bool = True) -> Any:
        """Logs a workload's name, and returns its result. `launches` says that a kernel has to."""
        print("rehearsal: workload " + name, file=sys.stderr, flush=True)
        before = self.driver.rehearsal_launches()
        result = action()
        if launches and self.driver.rehearsal_launches() == before:
            raise RuntimeError(name + " launched no kernel on the card")
        return result

    def compute(self, function: Any, *shapes: Any) -> None:
        """Calls `function` on the card, with an input of ones for each shape."""
        tf = self.tf
        values = [self.numpy.ones(shape, "float32") for shape in shapes]
        if self.eager:
            with tf.device(GPU):
                result = function(*map(tf.constant, values))
            if not result.device.endswith(GPU):
                raise RuntimeError("it ran on " + result.device)
            result.numpy()
            return
        # Inputs that are fed cannot be folded on the CPU. A session's soft placement is off.
        with tf.Graph().as_default(), tf.Session() as session:
            inputs = [tf.placeholder("float32", shape) for shape in shapes]
            with tf.device(GPU):
                result = function(*inputs)
            session.run(result, {tensor: values[index] for index, tensor in enumerate(inputs)})

    def fit(self, dense: bool, **options: Any) -> Any:
        """Trains a convolution, and perhaps a dense layer, for one step. Returns the model."""
        # With a fixed batch no shape is worked out on the card, where it would come out as rubbish.
        inputs = self.layers.Input((4, 4, 1), batch_size=2)
        outputs = self.layers.Flatten()(self.layers.Conv2D(2, 2)(inputs))
        if dense:
            outputs = self.layers.Dense(2)(outputs)
        model = self.tf.keras.models.Model(inputs, outputs)
        model.compile(optimizer="sgd", loss="mse", **options)
        images = self.numpy.ones((2, 4, 4, 1), "float32")
        targets = self.numpy.ones((2, *model.output_shape[1:]), "float32")
        model.fit(images, targets, batch_size=2, verbose=0)
        return model


def perform(workloads: Workloads, order: Any) -> int:
    """Carries out one order of worker.py, and returns the exit status."""
    log = os.open(order["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    os.dup2(log, 2)
    signal.alarm(SECONDS)
    workloads.driver.rehearsal_set_card(
        order["major"], order["minor"], order["virtual_memory"], os.fsencode(order["judge"])
    )
    if order["adapted"]:
        workloads.driver.rehearsal_give_counts()
    try:
        if order.get("probes"):
            workloads.run_probes(order["probes"], order["adapted"], order["large"])
        else:
            workloads.run_all()
            if order["adapted"]:
                workloads.run_cub()
        require_own_libraries()
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def require_own_libraries() -> None:
    with open("/proc/self/maps") as maps:
        loaded = set(re.findall(CUDA_LIBRARY, maps.read()))
    own = tuple(os.path.realpath(path) for path in (sys.prefix, *sys.path, *sys.argv[1:]))
    foreign = sorted(path for path in loaded if not path.startswith(own))
    if foreign:
        raise RuntimeError("it used the machine's own " + ", ".join(foreign))


def perform_in_fork(workloads: Workloads, order: Any) -> int:
    """Returns the exit status, or the negative of the signal that ended the process."""
    child = os.fork()
    if child == 0:
        status = perform(workloads, order)
        sys.stderr.flush()
        # After a device has failed to start, TensorFlow can hang on its way out.
        os._exit(status)
    _, status = os.waitpid(child, 0)
    if os.WIFSIGNALED(status):
        return -os.WTERMSIG(status)
    return os.WEXITSTATUS(status)


def main() -> None:
    # Whatever TensorFlow prints goes to the log, and not among the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # A collection would copy every page of a forked process.
    gc.disable()
    # A library that is already loaded under its soname wins over the real one.
    stand_ins = [ctypes.CDLL(path) for path in sys.argv[1:]]
    signal.alarm(SECONDS)
    workloads = Workloads(driver=stand_ins[0])
    signal.alarm(0)
    print("ready", file=answers)
    for line in sys.stdin:
        print(perform_in_fork(workloads, json.loads(line)), file=answers)


if __name__ == "__main__":
    main()
