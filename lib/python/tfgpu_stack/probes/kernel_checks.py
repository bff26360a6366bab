"""The operations that the probes run, each with its right value as plain Python computes it."""

import inspect
import math
import operator
from typing import Any, Callable, List, NamedTuple, Optional, Sequence

# A filter of one cell, or one as large as the image, would go to cuBLAS and not to cuDNN.
IMAGE = [[[[3.0 * row + column + 1] for column in range(3)] for row in range(3)]]
WINDOW = [[[[2.0 * row + column + 1]] for column in range(2)] for row in range(2)]
CONVOLVED = [37, 47, 67, 77]
# The probability of each class that multinomial may draw.
SHARES = [0, 0.2, 0.3, 0.5, 0]
# With so many draws, a share that is 10% off is seven standard deviations away.
DRAWS = 20000
ADAPTED_KERNELS = "adapted kernels"


class Check(NamedTuple):
    name: str
    uses: str  # what does the work on a GPU
    function: Callable[..., Any]
    inputs: List[Any]
    expected: Sequence[float]
    tolerance: float = 1e-3
    compiled: bool = False
    # It turns the result into what is compared with `expected`.
    summary: Callable[[List[float]], List[float]] = list

    def title(self, on_gpu: bool) -> str:
        if on_gpu:
            return f"{self.name} ({self.uses})"
        return self.name

    def fault(self, result: List[float]) -> Optional[str]:
        """Returns how the result differs from what is expected, if it does."""
        values = self.summary(result)
        if len(values) != len(self.expected):
            return f"it gave {len(values)} values, not {len(self.expected)}"
        for number, (value, expected) in enumerate(zip(values, self.expected), 1):
            if not math.isclose(value, expected, rel_tol=self.tolerance):
                return f"it gave {value:.9g}, not {expected:.9g}, as value {number}"
        return None


def for_stack(tf: Any, adapted: bool) -> List[Check]:
    """Returns all the checks of a stack. XLA does not run on the cards of an adapted wheel."""
    checks = _basic_checks(tf)
    if adapted:
        # Adapting could break CUB's launch sizes, or multinomial's rewritten atomic, with no error.
        checks += _cub_checks(tf)
        checks += [_gradient_step(tf), _multinomial(tf, "int32"), _multinomial(tf, "int64")]
    elif _has_xla(tf):
        checks.append(_xla_function(tf))
    return checks


def _basic_checks(tf: Any) -> List[Check]:
    left = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
    right = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
    squares = [1, 4, 9, 16, 25, 36]
    return [
        Check("MatMul", "cuBLAS", tf.matmul, [left, right], [22, 28, 49, 64]),
        Check("element-wise product", "TensorFlow's kernels", operator.mul, [left, left], squares),
        Check("convolution", "cuDNN", lambda x, w: _convolve(tf, x, w), [IMAGE, WINDOW], CONVOLVED),
    ]


def _has_xla(tf: Any) -> bool:
    """Returns whether this release has XLA, and no longer calls it experimental."""
    if not hasattr(tf, "function"):
        return False
    is_official = "jit_compile" in inspect.signature(tf.function).parameters
    return is_official and bool(tf.test.is_built_with_xla())


def _xla_function(tf: Any) -> Check:
    def from_libdevice(x: Any) -> Any:
        return tf.tanh(x) + tf.math.log(x)

    values = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
    expected = [math.tanh(x) + math.log(x) for x in range(1, 7)]
    return Check("XLA function", "ptxas", from_libdevice, [values], expected, compiled=True)


def _cub_checks(tf: Any) -> List[Check]:
    """Returns checks that are large enough for TensorFlow to use CUB.

    Whole numbers keep every float exact, so that a single element that is missed shows.
    """
    many = [float(number * number % 13 + 1) for number in range(2**19 + 77)]
    some = many[:50021]

    rows = [many[start : start + 5003] for start in range(0, 4 * 5003, 5003)]
    row_sums = [sum(row) for row in rows]

    shuffled = [float(number * 7919 % 5003) for number in range(5003)]
    largest = sorted(range(len(shuffled)), key=lambda index: shuffled[index], reverse=True)[:200]

    flags = [float(value > 4) for value in some]
    flagged = [index for index, flag in enumerate(flags) if flag]

    counts = [some.count(value) for value in range(1, 17)]

    indices = [float(index) for index in range(len(some))]
    labels = [value % 3 for value in some]
    partitioned = sorted(range(len(some)), key=lambda index: labels[index])

    def partition(x: Any, parts: Any) -> Any:
        return tf.concat(tf.dynamic_partition(x, tf.cast(parts, tf.int32), 3), 0)

    def exact(
        name: str, function: Callable[..., Any], inputs: List[Any], expected: Sequence[float]
    ) -> Check:
        return Check(name, ADAPTED_KERNELS, function, inputs, expected, tolerance=0)

    return [
        exact("large sum", tf.reduce_sum, [many], [sum(many)]),
        exact("row reduction", lambda x: tf.reduce_sum(x, 1), [rows], row_sums),
        exact("top_k", lambda x: tf.nn.top_k(x, len(largest)).indices, [shuffled], largest),
        exact("where", lambda x: tf.where(tf.cast(x, tf.bool)), [flags], flagged),
        exact("histogram", lambda x: tf.histogram_fixed_width(x, [0.5, 16.5], 16), [some], counts),
        exact("dynamic_partition", partition, [indices, labels], partitioned),
    ]


def _gradient_step(tf: Any) -> Check:
    rate = 0.01

    def step(image: Any, window: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(window)
            loss = tf.nn.l2_loss(_convolve(tf, image, window))
        return window - tape.gradient(loss, window) * rate

    # The window and the convolution's result both have these cells.
    cells = [(0, 0), (0, 1), (1, 0), (1, 1)]
    expected = []
    for weight, (down, across) in enumerate(cells, 1):
        pixels = [IMAGE[0][row + down][column + across][0] for row, column in cells]
        slope = sum(output * pixel for output, pixel in zip(CONVOLVED, pixels))
        expected.append(weight - slope * rate)
    return Check("gradient step", "cuDNN", step, [IMAGE, WINDOW], expected, tolerance=1e-4)


def _multinomial(tf: Any, dtype: str) -> Check:
    def draw(logits: Any) -> Any:
        return tf.random.categorical(logits, DRAWS, dtype=getattr(tf, dtype))

    logits = [[math.log(share) if share else -1e9 for share in SHARES]]
    name = f"multinomial, {dtype}"
    expected = [*SHARES, 0]
    return Check(name, ADAPTED_KERNELS, draw, [logits], expected, tolerance=0.1, summary=_shares)


def _shares(draws: List[float]) -> List[float]:
    """Returns the share of each class, and last the share of the draws that are no class."""
    counts = [draws.count(number) for number in range(len(SHARES))]
    return [count / DRAWS for count in [*counts, len(draws) - sum(counts)]]


def _convolve(tf: Any, image: Any, window: Any) -> Any:
    return tf.nn.conv2d(image, window, strides=[1, 1, 1, 1], padding="VALID")
