"""Just enough of TensorFlow 1 and 2 for the probes. It becomes a stand-in wheel's tensorflow/__init__.py.

HOMEBREW_STANDIN_GPU says how its GPUs behave: unset (none), `works`, `two`, `falls-back`, `wrong`, or in the
convolution `aborts` or `hangs`. As in the real one, an empty CUDA_VISIBLE_DEVICES hides them.
"""

import contextlib
import ctypes
import math as _math
import os
import sys
import time
from types import SimpleNamespace as Names

__version__ = "VERSION"
float32 = "float32"

_MODE = os.environ.get("HOMEBREW_STANDIN_GPU")
_GPUS = range({None: 0, "two": 2}.get(_MODE, 1) if os.environ.get("CUDA_VISIBLE_DEVICES") != "" else 0)
_state = Names(device="/cpu:0", soft=True)

_framework = os.path.join(os.path.dirname(__file__), "libtensorflow_framework.so.2")
if os.path.exists(_framework):
    ctypes.CDLL(_framework)


def _flat(value):
    return [x for item in value for x in _flat(item)] if isinstance(value, list) else [value]


class _Tensor:
    def __init__(self, kind, compute=None, *inputs):
        self.op, self._compute, self._inputs = Names(type=kind), compute, inputs
        self.on_gpu = "gpu" in _state.device.lower()
        name = _state.device.strip("/").upper() if _MODE != "falls-back" else "CPU:0"
        self.device = f"/job:localhost/replica:0/task:0/device:{name}"

    def value(self, feeds):
        if self in feeds:
            return feeds[self]
        if self.on_gpu and self.op.type == "Conv2D" and _MODE in ("aborts", "hangs"):
            time.sleep(3600 if _MODE == "hangs" else 0)
            print("F0000 conv.cc:12] Check failed: the stand-in gives up", file=sys.stderr, flush=True)
            os.abort()
        result = self._compute(*(each.value(feeds) for each in self._inputs))
        return [x + 1 for x in result] if self.on_gpu and _MODE == "wrong" and self._inputs else result

    def numpy(self, feeds=None):
        return Names(flatten=lambda: Names(tolist=lambda: _flat(self.value(feeds or {}))))

    def __mul__(self, other):
        return _each("Mul", lambda x, y: x * y)(self, other)

    def __add__(self, other):
        return _Tensor("Add", lambda a, b: [x + y for x, y in zip(a, b, strict=True)], self, other)


def _product(a, b):
    return [sum(x * y for x, y in zip(row, column, strict=True)) for row in a for column in zip(*b, strict=True)]


def _convolution(x, w):
    cells = [(i, j) for i in range(2) for j in range(2)]
    return [sum(x[0][r + i][c + j][0] * w[i][j][0][0] for i, j in cells) for r, c in cells]


def _each(kind, function):
    return lambda *xs: _Tensor(kind, lambda *values: list(map(function, *map(_flat, values))), *xs)


def constant(value):
    return _Tensor("Const", lambda: value)


def placeholder(_dtype):
    return _Tensor("Placeholder")


def matmul(a, b):
    return _Tensor("MatMul", _product, a, b)


def function(body, jit_compile=None):
    return body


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
        assert config.allow_soft_placement is False and config.gpu_options.allow_growth

    def run(self, tensor, feeds=None, options=None, run_metadata=None):
        if tensor.op.type == "Step":
            return time.sleep(0.002 if tensor.on_gpu else 0.02)
        run_metadata.partition_graphs = [Names(node=[Names(op=tensor.op.type, device=tensor.device)])]
        return tensor.numpy(feeds)

    def close(self, *_):
        pass

    __exit__ = close


def _step(*_, **__):
    return _Tensor("Step")


def _devices():
    return [Names(device_type="GPU", physical_device_desc=f"device: {n}, name: Stand-in {n}, pci") for n in _GPUS]


tanh = _each("Tanh", _math.tanh)
math = Names(log=_each("Log", _math.log))
nn = Names(conv2d=lambda x, w, **_: _Tensor("Conv2D", _convolution, x, w), relu=_step)
test = Names(is_built_with_xla=lambda: True, is_built_with_cuda=lambda: os.path.exists(_framework))
sysconfig = Names(get_build_info=lambda: {"cuda_version": "12.5.1", "cudnn_version": "9"})
config = Names(
    list_physical_devices=lambda _kind: list(_GPUS),
    set_soft_device_placement=lambda soft: setattr(_state, "soft", soft),
    experimental=Names(get_device_details=lambda number: {"device_name": f"Stand-in {number}"}),
)
Graph, RunMetadata, RunOptions = _graph, Names, lambda output_partition_graphs=False: Names(**locals())
random_normal = Variable = square = reduce_mean = global_variables_initializer = _step
train = Names(GradientDescentOptimizer=lambda _rate: Names(minimize=_step))
compat = Names(v1=sys.modules[__name__])
sys.modules["tensorflow.python"] = Names()
sys.modules["tensorflow.python.client"] = Names(device_lib=Names(list_local_devices=_devices))


def ConfigProto(**settings):
    return Names(gpu_options=Names(), **settings)
