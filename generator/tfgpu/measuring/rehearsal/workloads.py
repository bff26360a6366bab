"""What TensorFlow is made to do. It runs in the stack's own Python, 3.6 or later, with the stand-ins as arguments.

Importing is the slowest part, so it is done once. Each line of input then names a card, which gets a forked process,
and a line of output says how that ended. Nothing is computed, so no value is looked at.
"""

import ctypes
import functools
import gc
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


class Workloads:
    def __init__(self, driver: ctypes.CDLL) -> None:
        import numpy  # type: ignore[import-not-found]
        import tensorflow

        self.driver, self.numpy, self.tf = driver, numpy, tensorflow
        self.eager = int(self.tf.__version__.split(".")[0]) >= 2
        parameters = inspect.signature(self.tf.function).parameters if self.eager else ()
        # While XLA was experimental, a stack is not held to it unless it brings a ptxas. No package has CUDA 10's.
        names = (
            ("jit_compile", "experimental_compile") if shutil.which("ptxas") else ("jit_compile",)
        )
        self.xla = next(({name: True} for name in names if name in parameters), {})
        if self.xla:
            os.environ["XLA_FLAGS"] = (
                os.environ.get("XLA_FLAGS", "") + " --xla_gpu_autotune_level=0"
            )
        self.layers = self.tf.keras.layers  # Keras is imported at first use.
        # Some releases check each new variable by a value from the card, where nothing is computed.
        checks: Any = sys.modules.get("tensorflow.python.ops.gen_logging_ops")
        if self.eager and checks:
            real = checks._assert
            checks._assert = lambda *given, **named: (
                None if self.tf.executing_eagerly() else real(*given, **named)
            )

    def run_all(self) -> None:
        tf, square, image, window = self.tf, (2, 2), (1, 3, 3, 1), (2, 2, 1, 1)
        if self.eager:
            tf.config.set_soft_device_placement(False)
        self.run("element-wise product", lambda: self.compute(tf.multiply, square, square))
        self.run("sum", lambda: self.compute(tf.reduce_sum, square))
        self.run("MatMul", lambda: self.compute(tf.matmul, square, square), launches=False)
        self.run(
            "convolution",
            lambda: self.compute(lambda x, w: tf.nn.conv2d(x, w, [1] * 4, "VALID"), image, window),
        )
        if self.xla:
            compiled = tf.function(
                lambda x: tf.tanh(x) + tf.math.log(x), autograph=False, **self.xla
            )
            self.run("XLA function", lambda: self.compute(compiled, square))
        # Releases that generate kernels at run time do so for this one.
        self.run(
            "reciprocal square root", lambda: self.compute(getattr(tf, "math", tf).rsqrt, square)
        )
        if self.eager:
            tf.config.set_soft_device_placement(True)  # Keras leaves its input pipeline to that.
        model = self.run("Keras fit", lambda: self.fit(dense=True))
        # Keras 3 has turned XLA on by itself. Before it XLA is a choice, and one that cannot multiply matrices on
        # Kepler; that is no reason to deny those cards a release that trains on them.
        if "jit_compile" in inspect.signature(model.compile).parameters and not getattr(
            model, "jit_compile", None
        ):
            self.run("Keras fit with XLA", lambda: self.fit(dense=False, jit_compile=True))

    def run_cub(self) -> None:
        """Every kernel of CUB's that the wheels hold. CUB sizes its launches by the target of its code."""
        tf, large = self.tf, (1 << 19,)
        workloads = (
            ("large sum", tf.reduce_sum, large),
            ("maximum of rows", lambda x: tf.reduce_max(x, 1), (4, 4096)),
            ("top_k", lambda x: tf.nn.top_k(x, 2048).values, (4, 4096)),
            ("histogram", lambda x: tf.histogram_fixed_width(x, [0.0, 2.0], 16), large),
            ("where", tf.where, large),
            ("small dynamic_partition", self.partition, (16,)),
            ("large dynamic_partition", self.partition, large),
        )
        for name, function, shape in workloads:
            self.run(name, functools.partial(self.compute, function, shape))

    def partition(self, values: Any) -> Any:
        return self.tf.dynamic_partition(values, self.tf.cast(values, "int32"), 2)[0]

    def run_probes(self, launcher: str, adapted: bool) -> None:
        """Runs what `verify` runs on a card, up to where it compares values."""
        load = runpy.run_path(launcher)["load"]
        devices = load("devices")
        tf = self.tf
        (gpu,) = self.run("verify: list of cards", lambda: devices.list_gpus(tf), launches=False)
        for check in load("kernel_checks").for_stack(tf, adapted):
            compute = functools.partial(devices.compute, tf, check, gpu)
            self.run("verify: " + check.name, compute, launches=False)
        self.run("verify: training step", lambda: load("training").train(tf, gpu))

    def run(self, name: str, action: Any, launches: bool = True) -> Any:
        print("rehearsal: workload " + name, file=sys.stderr, flush=True)
        before = self.driver.rehearsal_launches()
        result = action()
        if launches and self.driver.rehearsal_launches() == before:
            raise RuntimeError(name + " launched no kernel on the card")
        return result

    def compute(self, function: Any, *shapes: Any) -> None:
        tf, values = self.tf, [self.numpy.ones(shape, "float32") for shape in shapes]
        if self.eager:
            with tf.device(GPU):
                result = function(*map(tf.constant, values))
            if not result.device.endswith(GPU):
                raise RuntimeError("it ran on " + result.device)
            result.numpy()
            return
        # Inputs that are fed cannot be folded on the CPU, and a session places nothing softly unless it is told to.
        with tf.Graph().as_default(), tf.Session() as session:
            inputs = [tf.placeholder("float32", shape) for shape in shapes]
            with tf.device(GPU):
                result = function(*inputs)
            session.run(result, {each: values[number] for number, each in enumerate(inputs)})

    def fit(self, dense: bool, **options: Any) -> Any:
        layers, ones = self.layers, self.numpy.ones
        # With a fixed batch no shape is worked out on the card, where it would come out as rubbish.
        inputs = layers.Input((4, 4, 1), batch_size=2)
        features = layers.Flatten()(layers.Conv2D(2, 2)(inputs))
        model = self.tf.keras.models.Model(inputs, layers.Dense(2)(features) if dense else features)
        model.compile(optimizer="sgd", loss="mse", **options)
        model.fit(
            ones((2, 4, 4, 1), "float32"),
            ones((2, *model.output_shape[1:]), "float32"),
            2,
            verbose=0,
        )
        return model


def perform(workloads: Workloads, order: Any) -> int:
    log = os.open(order["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    os.dup2(log, 2)
    signal.alarm(SECONDS)
    driver, adapted = workloads.driver, order.get("adapted", False)
    driver.rehearsal_set_card(
        order["major"], order["minor"], order["virtual_memory"], os.fsencode(order["judge"])
    )
    if adapted:
        driver.rehearsal_give_counts()
    try:
        if order.get("probes"):
            workloads.run_probes(order["probes"], adapted)
        else:
            workloads.run_all()
            if adapted:
                workloads.run_cub()
        with open("/proc/self/maps") as maps:
            loaded = set(re.findall(CUDA_LIBRARY, maps.read()))
        own = tuple(os.path.realpath(path) for path in (sys.prefix, *sys.path, *sys.argv[1:]))
        strangers = sorted(path for path in loaded if not path.startswith(own))
        if strangers:
            raise RuntimeError("it used the machine's own " + ", ".join(strangers))
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    gc.disable()  # A collection would copy every page of a forked process.
    # A library that is already loaded under its soname wins over the real one.
    stand_ins = [ctypes.CDLL(path) for path in sys.argv[1:]]
    signal.alarm(SECONDS)
    workloads = Workloads(stand_ins[0])
    signal.alarm(0)
    print("ready", file=answers)
    for line in sys.stdin:
        child = os.fork()
        if not child:
            status = perform(workloads, json.loads(line))
            sys.stderr.flush()
            os._exit(
                status
            )  # After a device has failed to start, TensorFlow can hang on its way out.
        status = os.waitpid(child, 0)[1]
        print(
            -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status), file=answers
        )


if __name__ == "__main__":
    main()
