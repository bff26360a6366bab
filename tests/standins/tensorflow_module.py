"""Just enough of TensorFlow 1 and 2 for the probes, as a stand-in wheel's tensorflow/__init__.py.

As in the real one, an empty CUDA_VISIBLE_DEVICES hides the GPUs. HOMEBREW_STANDIN_GPU says how
they behave:

    unset, works, two        there are none, one or two, and they compute correctly
    falls-back               every operation lands on the CPU
    wrong, wrong:OP          every value is wrong, or one value of one operation
    aborts, hangs            in the convolution
    needs-growth             the convolution fails without memory growth
    step-raises, step-hangs  in training
    loss:VALUE               training gives this loss
"""

import contextlib
import ctypes
import math as _math
import os
import random as _random
import sys
import time
from types import SimpleNamespace as Names

__version__ = "VERSION"
float32, int32, int64, bool = "float32", "int32", "int64", "bool"

_MODE = os.environ.get("HOMEBREW_STANDIN_GPU")
_GPUS = range({None: 0, "two": 2}.get(_MODE, 1))
if os.environ.get("CUDA_VISIBLE_DEVICES") == "":
    _GPUS = range(0)
_state = Names(device="/cpu:0", soft=True, session_grows=False)

_framework = os.path.join(os.path.dirname(__file__), "libtensorflow_framework.so.2")
if os.path.exists(_framework):
    ctypes.CDLL(_framework)


def _flat(value):
    if not isinstance(value, list):
        return [value]
    return [x for item in value for x in _flat(item)]


def _grows():
    return os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH") == "true" or _state.session_grows


def _fail_in_convolution():
    if _MODE == "hangs":
        time.sleep(3600)
    if _MODE == "aborts":
        print("F0000 conv.cc:12] Check failed: the stand-in gives up", file=sys.stderr, flush=True)
        os.abort()
    if _MODE == "needs-growth" and not _grows():
        raise RuntimeError("Failed to get convolution algorithm.")


def _train(on_gpu):
    if on_gpu and _MODE == "step-hangs":
        time.sleep(3600)
    if on_gpu and _MODE == "step-raises":
        nodes = "\n\t[[node a]]\n\t[[node b]]\n\t[[node c]]"
        raise RuntimeError(f"Failed to get convolution algorithm.{nodes}")
    time.sleep(0.002 if on_gpu else 0.02)


class _Tensor:
    def __init__(self, kind, compute=None, *inputs):
        self.op, self._compute, self._inputs = Names(type=kind), compute, inputs
        self.on_gpu = "gpu" in _state.device.lower()
        name = _state.device.strip("/").upper() if _MODE != "falls-back" else "CPU:0"
        self.device = f"/job:localhost/replica:0/task:0/device:{name}"

    def value(self, feeds):
        if self in feeds:
            return feeds[self]
        if self.on_gpu and self.op.type == "Conv2D":
            _fail_in_convolution()
        result = self._compute(*(tensor.value(feeds) for tensor in self._inputs))
        if self.on_gpu and f"wrong:{self.op.type}" == _MODE:
            return [*result[:-1], result[-1] - 1]
        if self.on_gpu and _MODE == "wrong" and self._inputs:
            return [x + 1 for x in result]
        return result

    def numpy(self, feeds=None):
        return Names(flatten=lambda: Names(tolist=lambda: _flat(self.value(feeds or {}))))

    def __mul__(self, other):
        if isinstance(other, float):
            return _element_wise("Mul", lambda x: x * other)(self)
        return _element_wise("Mul", lambda x, y: x * y)(self, other)

    def __sub__(self, other):
        return _element_wise("Sub", lambda x, y: x - y)(self, other)

    def __add__(self, other):
        return _Tensor("Add", lambda a, b: [x + y for x, y in zip(a, b, strict=True)], self, other)


def _product(a, b):
    return [
        sum(x * y for x, y in zip(row, column, strict=True))
        for row in a
        for column in zip(*b, strict=True)
    ]


def _convolution(x, w):
    cells = [(i, j) for i in range(2) for j in range(2)]
    return [sum(x[0][r + i][c + j][0] * w[i][j][0][0] for i, j in cells) for r, c in cells]


def _element_wise(kind, function):
    return lambda *xs: _Tensor(kind, lambda *values: list(map(function, *map(_flat, values))), *xs)


def constant(value, shape=None):
    return _Tensor("Const", lambda: value)


def placeholder(_dtype, _shape=None):
    return _Tensor("Placeholder")


def matmul(a, b):
    return _Tensor("MatMul", _product, a, b)


def reduce_sum(x, axis=None):
    return _Tensor(
        "RowSum" if axis else "Sum", lambda value: list(map(sum, value if axis else [value])), x
    )


def _top_k(x, k):
    return Names(
        indices=_Tensor("TopKV2", lambda v: sorted(range(len(v)), key=lambda n: -v[n])[:k], x)
    )


def where(x):
    return _Tensor("Where", lambda flags: [number for number, flag in enumerate(flags) if flag], x)


def histogram_fixed_width(x, limits, bins):
    def count(values):
        places = [int((value - limits[0]) * bins / (limits[1] - limits[0])) for value in values]
        return [places.count(place) for place in range(bins)]

    return _Tensor("HistogramFixedWidth", count, x)


def dynamic_partition(x, labels, parts):
    def split(values, marks):
        return [
            value
            for part in range(parts)
            for value, mark in zip(values, marks, strict=True)
            if mark == part
        ]

    return _Tensor("DynamicPartition", split, x, labels)


def _categorical(logits, draws, dtype):
    def draw(rows):
        return _random.Random(0).choices(
            range(len(rows[0])), list(map(_math.exp, rows[0])), k=draws
        )

    # One draw more or less would be within chance, so a wrong one is of no class.
    wrong = f"wrong:Multinomial-{dtype}" == _MODE
    return _Tensor(
        f"Multinomial-{dtype}", lambda rows: [*draw(rows)[:-1], 0 if wrong else 1], logits
    )


def GradientTape():
    """It knows one gradient: that of half the squares of a convolution, for the filter."""

    def backwards(x, y):
        return _convolution(x, [[[[y[2 * i + j]]] for j in range(2)] for i in range(2)])

    def gradient(y, _w):
        return _Tensor("Conv2DBackpropFilter", backwards, y._inputs[0], y)

    return contextlib.nullcontext(Names(watch=_same, gradient=gradient))


def _same(x, *_):
    return x


@contextlib.contextmanager
def device(name):
    if _state.soft and not __version__.startswith("1.") and not _state.__dict__.get("graph"):
        raise AssertionError("soft placement was left on")
    _state.device = name
    yield
    _state.device = "/cpu:0"


def _graph():
    _state.graph = True
    return Names(as_default=contextlib.nullcontext)


class Session(contextlib.AbstractContextManager):
    def __init__(self, config):
        assert config.allow_soft_placement is False
        _state.session_grows = config.gpu_options.allow_growth

    def run(self, tensor, feeds=None, options=None, run_metadata=None):
        if tensor == []:
            return None
        if isinstance(tensor, list):
            return [self.run(part) for part in tensor]
        if tensor.op.type == "Loss":
            is_wrong = tensor.on_gpu and _MODE.startswith("loss:")
            return float(_MODE.partition(":")[2]) if is_wrong else 0.5
        if tensor.op.type == "Step":
            return _train(tensor.on_gpu)
        run_metadata.partition_graphs = [
            Names(node=[Names(op=tensor.op.type, device=tensor.device)])
        ]
        return tensor.numpy(feeds)

    def close(self, *_):
        pass

    __exit__ = close


def _step(*_, **__):
    return _Tensor("Step")


def reduce_mean(_x):
    return _Tensor("Loss")


def _devices():
    return [
        Names(device_type="GPU", physical_device_desc=f"device: {n}, name: Stand-in {n}, pci")
        for n in _GPUS
    ]


tanh = _element_wise("Tanh", _math.tanh)
math = Names(log=_element_wise("Log", _math.log))
nn = Names(conv2d=lambda x, w, **_: _Tensor("Conv2D", _convolution, x, w), relu=_step, top_k=_top_k)
nn.l2_loss = cast = concat = _same
random = Names(categorical=_categorical)
test = Names(is_built_with_xla=lambda: True, is_built_with_cuda=lambda: os.path.exists(_framework))
config = Names(
    set_soft_device_placement=lambda soft: setattr(_state, "soft", soft),
    experimental=Names(list_physical_devices=lambda _kind: list(_GPUS)),
)
sysconfig = Names()
# What the real releases have.
_SERIES = tuple(map(int, __version__.split(".")[:2]))
if _SERIES >= (2, 0):
    function = (lambda body, jit_compile=None: body) if _SERIES >= (2, 5) else _same
if _SERIES >= (2, 1):
    config.list_physical_devices = config.experimental.list_physical_devices
if _SERIES >= (2, 3):
    config.experimental.get_device_details = lambda number: {"device_name": f"Stand-in {number}"}
    sysconfig.get_build_info = lambda: (
        {"cuda_version": "12.5.1", "cudnn_version": "9"} if _SERIES < (2, 22) else {}
    )
Graph, RunMetadata, RunOptions = (
    _graph,
    Names,
    lambda output_partition_graphs=False: Names(**locals()),
)
random_normal = Variable = square = _step
trainable_variables = list
train = Names(GradientDescentOptimizer=lambda _rate: Names(minimize=_step))
compat = Names(v1=sys.modules[__name__])
sys.modules["tensorflow.python"] = Names()
sys.modules["tensorflow.python.client"] = Names(device_lib=Names(list_local_devices=_devices))


def ConfigProto(**settings):
    return Names(gpu_options=Names(allow_growth=False), **settings)
