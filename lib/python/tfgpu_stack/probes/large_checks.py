"""Compares a card with the CPU at the sizes of real models, in float32 and float16.

cuBLAS and cuDNN choose their kernels by size and type, so small checks leave most of them untried.
These are for a stack on a card that its TensorFlow is older than.
"""

from typing import Any, Callable, List, NamedTuple, Optional, Sequence, Tuple

from . import devices
from .devices import Device

TITLE = "realistic sizes"
# A result may differ from the CPU's by this share of its norm. TF32 and float16 both round to 10
# bits, an error of 0.05% in each step. A kernel that does not work is off by about 100%.
TOLERANCE = 0.03
FLOATS = ("float32", "float16")

Shape = Tuple[int, ...]


class LargeCheck(NamedTuple):
    """`build` takes TensorFlow 1's interface and a tensor for each shape, and returns results."""

    name: str
    build: Callable[..., List[Any]]
    shapes: Sequence[Shape]
    types: Sequence[str] = FLOATS


def _product(v1: Any, left: Any, right: Any) -> List[Any]:
    return [v1.matmul(left, right)]


def _convolution(v1: Any, images: Any, filters: Any, upstream: Any) -> List[Any]:
    result = v1.nn.conv2d(images, filters, strides=[1] * 4, padding="SAME")
    return [result, *v1.gradients(result, [images, filters], upstream)]


def _batch_normalisation(v1: Any, images: Any, scale: Any, upstream: Any) -> List[Any]:
    scale = v1.cast(scale, "float32")  # It is that for float16 images too.
    result, _, _ = v1.nn.fused_batch_norm(images, scale, scale)
    return [result, *v1.gradients(result, [images, scale], upstream)]


def _recurrent_network(v1: Any, sequences: Any, weights: Any) -> List[Any]:
    """Runs an LSTM. The factor keeps its gates from saturating."""
    steps = v1.unstack(sequences)
    output = cell = v1.zeros_like(steps[0])
    for inputs in steps:
        gates = v1.matmul(v1.concat([inputs, output], 1), weights * 0.05)
        write, keep, show, new = v1.split(gates, 4, axis=1)
        cell = v1.sigmoid(keep) * cell + v1.sigmoid(write) * v1.tanh(new)
        output = v1.sigmoid(show) * v1.tanh(cell)
    return [output, *v1.gradients(output, [weights])]


def _fourier_transform(v1: Any, real: Any, imaginary: Any) -> List[Any]:
    return [v1.signal.fft(v1.complex(real, imaginary))]


_IMAGES = (8, 28, 28, 64)
FOURIER_TRANSFORM = LargeCheck("FFT", _fourier_transform, [(64, 4096)] * 2, types=["float32"])
CHECKS = [
    LargeCheck("matrix product", _product, [(1024, 1024)] * 2),
    LargeCheck("convolution and its gradients", _convolution, [_IMAGES, (3, 3, 64, 64), _IMAGES]),
    LargeCheck("batch normalisation", _batch_normalisation, [_IMAGES, (64,), _IMAGES]),
    LargeCheck("LSTM", _recurrent_network, [(16, 32, 256), (512, 1024)]),
    FOURIER_TRANSFORM,
]


def first_wrong_result(tf: Any, device: Device) -> Optional[str]:
    """Returns the first result that differs from the CPU's. TensorFlow's errors are raised."""
    for check in CHECKS:
        expected = compute(tf, check, devices.CPU, "float32")
        for dtype in check.types:
            error = _relative_error(compute(tf, check, device, dtype), expected)
            if not error <= TOLERANCE:  # NaN fails too.
                return f"{check.name} in {dtype} differs from the CPU's by {error:.0%}"
    return None


def compute(tf: Any, check: LargeCheck, device: Device, dtype: str) -> List[Any]:
    """Returns the check's results as arrays. The inputs are the same for every device and type."""
    import numpy  # type: ignore[import-not-found]

    generator = numpy.random.RandomState(0)
    values = [generator.standard_normal(shape).astype("float16") for shape in check.shapes]
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        inputs = [v1.placeholder(dtype, shape) for shape in check.shapes]
        with tf.device(device.name):
            results = check.build(v1, *inputs)
        with devices.open_session(v1) as session:
            return list(session.run(results, dict(zip(inputs, values))))


def _relative_error(results: List[Any], expected: List[Any]) -> float:
    """Returns the largest error among the results, or NaN if one has that."""
    import numpy

    errors = [
        numpy.linalg.norm(result - right) / numpy.linalg.norm(right)
        for result, right in zip(results, expected)
    ]
    return float(numpy.max(errors))
