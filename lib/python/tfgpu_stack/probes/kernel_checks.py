"""The operations that placement.py runs, each with its right value as plain Python computes it on the CPU."""

import inspect
import math
import operator
from typing import Any, Callable, List, NamedTuple, Optional, Sequence


class Check(NamedTuple):
    """`uses` is what does the work on a GPU. `summary` turns the result into what is compared with `expected`."""

    name: str
    uses: str
    function: Callable[..., Any]
    inputs: List[Any]
    expected: Sequence[float]
    tolerance: float = 1e-3
    compiled: bool = False
    summary: Callable[[List[float]], List[float]] = list

    def title(self, on_gpu: bool) -> str:
        return f"{self.name} ({self.uses})" if on_gpu else self.name

    def fault(self, result: List[float]) -> Optional[str]:
        got = self.summary(result)
        if len(got) != len(self.expected):
            return f"it gave {len(got)} values, not {len(self.expected)}"
        for number, (value, right) in enumerate(zip(got, self.expected), 1):
            if not math.isclose(value, right, rel_tol=self.tolerance):
                return f"it gave {value:.9g}, not {right:.9g}, as value {number}"
        return None


# A filter of one cell, or as large as the image, would go to cuBLAS and not to cuDNN.
IMAGE = [[[[3.0 * row + column + 1] for column in range(3)] for row in range(3)]]
WINDOW = [[[[2.0 * row + column + 1]] for column in range(2)] for row in range(2)]
CONVOLVED, CELLS = [37, 47, 67, 77], [(0, 0), (0, 1), (1, 0), (1, 1)]
# Of each class that multinomial may draw. With so many draws, a share that is 10% off is seven standard deviations.
SHARES, DRAWS = [0, 0.2, 0.3, 0.5, 0], 20000


def for_stack(tf: Any, adapted: bool) -> List[Check]:
    """Returns all the checks of a stack. XLA does not run on the cards of an adapted wheel."""
    if adapted:
        return for_every_stack(tf) + for_adapted_wheels(tf)
    return for_every_stack(tf) + for_xla(tf)


def for_every_stack(tf: Any) -> List[Check]:
    left, right = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
    return [
        Check("MatMul", "cuBLAS", tf.matmul, [left, right], [22, 28, 49, 64]),
        Check(
            "element-wise product",
            "TensorFlow's kernels",
            operator.mul,
            [left, left],
            [1, 4, 9, 16, 25, 36],
        ),
        Check("convolution", "cuDNN", lambda x, w: convolve(tf, x, w), [IMAGE, WINDOW], CONVOLVED),
    ]


def for_xla(tf: Any) -> List[Check]:
    """Only for releases in which XLA is no longer experimental. tanh and log come from libdevice."""
    parameters = inspect.signature(tf.function).parameters if hasattr(tf, "function") else ()
    if not ("jit_compile" in parameters and tf.test.is_built_with_xla()):
        return []
    values = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]
    expected = [math.tanh(x) + math.log(x) for x in range(1, 7)]
    return [
        Check(
            "XLA function",
            "ptxas",
            lambda x: tf.tanh(x) + tf.math.log(x),
            [values],
            expected,
            compiled=True,
        )
    ]


def for_adapted_wheels(tf: Any) -> List[Check]:
    """What adapting could break with no error: CUB's launch sizes, and the rewritten atomic of multinomial.

    TensorFlow uses CUB only above certain sizes, hence these. Whole numbers keep every float exact, so that a single
    element that is missed shows.
    """
    many = [float(number * number % 13 + 1) for number in range(2**19 + 77)]
    rows = [many[start : start + 5003] for start in range(0, 4 * 5003, 5003)]
    some = many[:50021]
    shuffled = [float(number * 7919 % 5003) for number in range(5003)]
    largest = sorted(range(len(shuffled)), key=shuffled.__getitem__, reverse=True)[:200]
    flags = [float(value > 4) for value in some]
    numbers, labels = list(map(float, range(len(some)))), [value % 3 for value in some]
    partitioned = sorted(range(len(some)), key=labels.__getitem__)
    gradient = [
        sum(CONVOLVED[2 * r + c] * IMAGE[0][r + i][c + j][0] for r, c in CELLS) for i, j in CELLS
    ]
    stepped = [weight - slope * 0.01 for weight, slope in enumerate(gradient, 1)]
    logits = [[math.log(share) if share else -1e9 for share in SHARES]]

    def exactly(
        name: str, function: Callable[..., Any], inputs: List[Any], expected: Sequence[float]
    ) -> Check:
        return Check(name, "adapted kernels", function, inputs, expected, tolerance=0)

    def partition(x: Any, parts: Any) -> Any:
        return tf.concat(tf.dynamic_partition(x, tf.cast(parts, tf.int32), 3), 0)

    def step(x: Any, w: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(w)
            loss = tf.nn.l2_loss(convolve(tf, x, w))
        return w - tape.gradient(loss, w) * 0.01

    def multinomial(kind: str) -> Check:
        def draw(x: Any) -> Any:
            return tf.random.categorical(x, DRAWS, dtype=getattr(tf, kind))

        return Check(
            f"multinomial, {kind}",
            "adapted kernels",
            draw,
            [logits],
            [*SHARES, 0],
            0.1,
            summary=shares,
        )

    return [
        exactly("large sum", tf.reduce_sum, [many], [sum(many)]),
        exactly("row reduction", lambda x: tf.reduce_sum(x, 1), [rows], list(map(sum, rows))),
        exactly("top_k", lambda x: tf.nn.top_k(x, len(largest)).indices, [shuffled], largest),
        exactly(
            "where",
            lambda x: tf.where(tf.cast(x, tf.bool)),
            [flags],
            [n for n, on in enumerate(flags) if on],
        ),
        exactly(
            "histogram",
            lambda x: tf.histogram_fixed_width(x, [0.5, 16.5], 16),
            [some],
            [some.count(value) for value in range(1, 17)],
        ),
        exactly("dynamic_partition", partition, [numbers, labels], partitioned),
        Check("gradient step", "cuDNN", step, [IMAGE, WINDOW], stepped, 1e-4),
        multinomial("int32"),
        multinomial("int64"),
    ]


def convolve(tf: Any, image: Any, window: Any) -> Any:
    return tf.nn.conv2d(image, window, strides=[1, 1, 1, 1], padding="VALID")


def shares(draws: List[float]) -> List[float]:
    """Of each class, and last of all that is no class."""
    counts = [draws.count(number) for number in range(len(SHARES))]
    return [count / DRAWS for count in [*counts, len(draws) - sum(counts)]]
