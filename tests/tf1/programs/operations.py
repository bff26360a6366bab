"""The operations that do not work element by element, with their gradients."""

import contextlib
import functools

import cases
import numpy as np
import tensorflow as tf
from cases import CASES, eager, fed, normal, with_gradients
from tensorflow.python.ops import gen_image_ops

NAN, INF = np.nan, np.inf
IDS = [0, 0, 1, 1, 1, 3]
BOXES = [[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 2, 1, 3], [0.2, 0.1, 0.7, 0.6]]
HALF_OVERLAP = ([[0, 0, 1, 1], [0, 0, 1, 0.5]], [0.9, 0.8])
ONES = [1, 1, 1, 1]
TWOS = [1, 2, 2, 1]
# All lie inside the image, since noise would fill the rest.
GLIMPSES = [(True, True, 0.4), (True, False, 1.0), (False, True, 0.5), (False, False, 2.0)]


def sparse(dense):
    indices = np.array([[0, 0], [0, 2], [1, 1], [3, 0], [3, 3]])
    return tf.SparseTensor(indices, tf.gather_nd(dense, indices), [6, 4])


def positive_definite(x):
    return tf.matmul(x, x, transpose_a=True) + tf.eye(4)


# Each takes a matrix of six rows and four columns.
MATRIX = {
    "argmax": lambda x: [tf.argmax(x, 0), tf.argmax(x, 1)],
    "argmin": lambda x: [tf.argmin(x, 0), tf.argmin(x, 1)],
    "argsort": tf.argsort,
    "as_string": lambda x: tf.as_string(x, precision=3),
    "bias_add": lambda x: tf.nn.bias_add(x, x[1]),
    "boolean_mask": lambda x: tf.boolean_mask(x, x > 0),
    "bucketize": lambda x: tf.raw_ops.Bucketize(input=x, boundaries=[-1, 0, 1]),
    "cast_bool": lambda x: tf.cast(x, tf.bool),
    "cast_half": lambda x: [tf.cast(x, tf.float16), tf.cast(x, tf.bfloat16)],
    "cast_int": lambda x: [tf.cast(x * 5, tf.int32), tf.cast(x * 5, tf.int64)],
    "check_numerics": lambda x: tf.check_numerics(x, "x"),
    "clip_by_global_norm": lambda x: tf.clip_by_global_norm([x, x[0]], 1.0),
    "clip_by_norm": lambda x: tf.clip_by_norm(x, 1.0, axes=[1]),
    "clip_by_value": lambda x: tf.clip_by_value(x, -0.5, 0.5),
    "clip_kernel": lambda x: tf.raw_ops.ClipByValue(t=x, clip_value_min=0.0, clip_value_max=1.0),
    "concat_split": lambda x: tf.split(tf.concat([x, x * 2], 1), [3, 5], 1),
    "cond": lambda x: tf.cond(tf.size(x) > 2, lambda: tf.maximum(0.1, x), lambda: -x),
    "cumprod": lambda x: tf.cumprod(x, exclusive=True),
    "cumsum": lambda x: tf.cumsum(x, 1, reverse=True),
    "dropout": lambda x: tf.nn.dropout(x, 0.5),
    "dynamic_partition": lambda x: tf.dynamic_partition(x, IDS, 4),
    "einsum": lambda x: tf.einsum("ij,kj->ik", x, x),
    "embedding_lookup": lambda x: tf.nn.embedding_lookup(x, IDS, max_norm=1.0),
    "fake_quant": lambda x: tf.fake_quant_with_min_max_args(x, -1, 1),
    "fft": lambda x: [tf.fft(tf.complex(x, x)), tf.signal.irfft(tf.signal.rfft(x))],
    "gather": lambda x: [tf.gather(x, [1, 1, 0], axis=1), tf.gather_nd(x, [[1, 2]])],
    "gather_outside": lambda x: tf.gather(x, [-1]),
    "histogram": lambda x: tf.histogram_fixed_width(tf.clip_by_value(x[2:], -2, 2), [-1.0, 1.0], 4),
    "huber_loss": lambda x: tf.losses.huber_loss(x, x * 3),
    "in_top_k": lambda x: tf.nn.in_top_k(x, IDS, 2),
    "l2": lambda x: [tf.nn.l2_loss(x), tf.nn.l2_normalize(x, 1), tf.norm(x, axis=1)],
    "leaky_relu": lambda x: [tf.maximum(x, 0.2 * x), tf.minimum(x * 0.2, x)],
    "log_softmax": tf.nn.log_softmax,
    "map_fn": lambda x: tf.map_fn(lambda row: tf.minimum(0.3, row), x),
    "matmul": lambda x: tf.matmul(x, x, transpose_b=True),
    "matmul_batch": lambda x: tf.matmul(x[None], tf.stack([x, x]), adjoint_a=True),
    "maximum_broadcast": lambda x: [tf.maximum(1e-10, x), tf.maximum(x[:, :1], x[:1])],
    "moments": lambda x: tf.nn.moments(x, [0]),
    "nth_element": lambda x: tf.raw_ops.NthElement(input=x[2:], n=1),
    "pad": lambda x: [tf.pad(x, [[1, 2], [2, 1]], mode) for mode in ("CONSTANT", "REFLECT")],
    "quantize": lambda x: tf.dequantize(*tf.quantize(x[2:], -3, 3, tf.quint8)),
    "quantize_and_dequantize": lambda x: tf.quantization.quantize_and_dequantize(x[2:], -3, 3),
    "quantize_scaled": lambda x: tf.dequantize(
        *tf.quantize(x[2:], -2, 3, tf.qint8, "SCALED"), "SCALED"
    ),
    "ragged": lambda x: tf.reduce_mean(tf.RaggedTensor.from_value_rowids(x, IDS), 1),
    "reduce_logsumexp": lambda x: tf.reduce_logsumexp(x, 1),
    "reverse": lambda x: [tf.reverse(x, [1]), tf.reverse_sequence(x, IDS, 1), tf.roll(x, 1, 0)],
    "scan": lambda x: tf.scan(tf.add, x),
    "scatter_nd": lambda x: tf.scatter_nd(np.array(IDS)[:, None], x, [5, 4]),
    "searchsorted": lambda x: tf.searchsorted(tf.sort(x[2:]), x[2:]),
    "sigmoid_cross_entropy": lambda x: tf.losses.sigmoid_cross_entropy(tf.ones_like(x), x),
    "slice": lambda x: [x[::-2, 1:], tf.slice(x, [1, 1], [2, -1]), tf.tile(x, [2, 1])],
    "softmax": tf.nn.softmax,
    "softmax_cross_entropy": lambda x: tf.nn.softmax_cross_entropy_with_logits_v2(
        tf.one_hot(IDS, 4), x
    ),
    "sparse_arithmetic": lambda x: tf.sparse.to_dense(tf.sparse.add(sparse(x), sparse(x * 2))),
    "sparse_cross_entropy": lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=IDS, logits=x
    ),
    "sparse_matmul": lambda x: tf.sparse.sparse_dense_matmul(sparse(x), x, adjoint_a=True),
    "sparse_maximum": lambda x: tf.sparse.maximum(sparse(x), sparse(x[::-1])).values,
    "sparse_reduce": lambda x: tf.sparse.reduce_sum(sparse(x), 1),
    "sparse_segment_mean": lambda x: tf.sparse.segment_mean(x, [0, 2, 3], [0, 0, 1]),
    "sparse_softmax": lambda x: tf.sparse.softmax(sparse(x)).values,
    "top_k": lambda x: tf.nn.top_k(x, 2),
    "unique": lambda x: tf.unique_with_counts(tf.reshape(x, [-1])),
    "where": lambda x: [tf.where(x > 0), tf.where(x > 0, x, -x), tf.where_v2(x > 0, x, 0.0)],
}
for name in ("max", "mean", "min", "prod", "sum"):
    for axis in (None, 0, 1):
        reduction = getattr(tf, f"reduce_{name}")
        MATRIX[f"reduce_{name}_{axis}"] = functools.partial(reduction, axis=axis)
    MATRIX[f"segment_{name}"] = functools.partial(getattr(tf, f"segment_{name}"), segment_ids=IDS)
    MATRIX[f"unsorted_segment_{name}"] = functools.partial(
        getattr(tf, f"unsorted_segment_{name}"), segment_ids=IDS[::-1], num_segments=5
    )

# Each takes a positive definite matrix.
LINEAR_ALGEBRA = {
    "cholesky": tf.cholesky,
    "determinant": lambda x: [tf.linalg.det(x), tf.linalg.logdet(x)],
    "eigenvalues": tf.linalg.eigvalsh,
    "expm": lambda x: tf.linalg.expm(x / 20),
    "inverse": tf.linalg.inv,
    "parts": lambda x: [
        tf.linalg.band_part(x, 1, 0),
        tf.linalg.diag(x),
        tf.linalg.set_diag(x, x[0]),
    ],
    "qr": tf.linalg.qr,
    "solve": lambda x: [tf.linalg.solve(x, x + 1), tf.linalg.triangular_solve(x, x + 1)],
    "svd": tf.linalg.svd,
}

# Each takes two images of six by six pixels and three channels.
IMAGES = {
    "adjust": lambda x: [tf.image.adjust_hue(x, 0.2), tf.image.adjust_saturation(x, 0.5)],
    "adjust_contrast": lambda x: tf.image.adjust_contrast(x, 0.5),
    "avg_pool": lambda x: tf.nn.avg_pool(x, [1, 3, 3, 1], TWOS, "SAME"),
    "batch_norm": lambda x: tf.nn.fused_batch_norm(x, normal(3), normal(3)),
    "batch_norm_inference": lambda x: tf.nn.fused_batch_norm(
        x, normal(3), normal(3), normal(3), normal(3) ** 2, is_training=False
    )[0],
    "conv2d": lambda x: tf.nn.relu(tf.nn.conv2d(x, normal(3, 3, 3, 2), TWOS, "SAME")),
    "conv2d_dilated": lambda x: tf.nn.atrous_conv2d(x, normal(2, 2, 3, 2), 2, "VALID"),
    "conv2d_transpose": lambda x: tf.nn.conv2d_transpose(
        x, normal(3, 3, 2, 3), [2, 12, 12, 2], TWOS
    ),
    "conv3d_transpose": lambda x: tf.nn.conv3d_transpose(
        x[:, None], normal(1, 3, 3, 2, 3), [2, 1, 6, 6, 2], 1
    ),
    "depthwise_transpose": lambda x: tf.nn.depthwise_conv2d_backprop_input(
        [2, 6, 6, 3], normal(3, 3, 3, 1), x, ONES, "SAME"
    ),
    "reshape": lambda x: [
        tf.reshape(x, [-1, 3]),
        tf.reshape(x, [tf.shape(x)[0], -1, 3]),
        tf.zeros(tf.shape(x)[1:]),
    ],
    "space_to_batch": lambda x: tf.batch_to_space(
        tf.space_to_batch(x, [[0, 0], [0, 0]], 2), [[0, 0], [0, 0]], 2
    ),
    "transpose": lambda x: [
        tf.transpose(x, [0, 3, 1, 2]),
        tf.squeeze(x[:, :1], 1),
        tf.broadcast_to(x, [2, 2, 6, 6, 3]),
    ],
    "conv3d": lambda x: tf.nn.conv3d(x[None], normal(2, 2, 2, 3, 2), [1] * 5, "VALID"),
    "crop_and_resize": lambda x: tf.image.crop_and_resize(x, BOXES, [0, 1, 0, 1], [3, 3]),
    "depthwise_conv2d": lambda x: tf.nn.depthwise_conv2d(x, normal(3, 3, 3, 2), ONES, "SAME"),
    "dilation2d": lambda x: tf.nn.dilation2d(x, normal(2, 2, 3), ONES, ONES, "SAME"),
    "extract_glimpse": lambda x: [
        tf.image.extract_glimpse(x, [2, 2], [[offset, offset]] * 2, centered, normalized)
        for centered, normalized, offset in GLIMPSES
    ],
    "extract_patches": lambda x: tf.extract_image_patches(x, TWOS, TWOS, ONES, "SAME"),
    "fractional_pool": lambda x: tf.nn.fractional_avg_pool(
        x, [1, 1.5, 1.5, 1], deterministic=True, seed=1
    ),
    "hsv": lambda x: tf.image.hsv_to_rgb(tf.image.rgb_to_hsv(tf.abs(x))),
    "lrn": tf.nn.lrn,
    "max_pool": lambda x: tf.nn.max_pool(x, TWOS, TWOS, "VALID"),
    "max_pool3d": lambda x: tf.nn.max_pool3d(x[None], 2, 2, "VALID"),
    "max_pool_with_argmax": lambda x: tf.nn.max_pool_with_argmax(x, TWOS, TWOS, "SAME"),
    "space_to_depth": lambda x: tf.space_to_depth(x, 2),
    "ssim": lambda x: tf.image.ssim(x, x * x, 1.0, filter_size=3),
    "standardization": tf.image.per_image_standardization,
}
for method in range(4):
    for aligned in (False, True):
        IMAGES[f"resize_{method}_{aligned}"] = functools.partial(
            tf.image.resize_images, size=[9, 4], method=method, align_corners=aligned
        )


def photo():
    return fed(np.random.randint(0, 255, [16, 16, 3]), np.uint8)


def example():
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[1, -2]))
    return tf.train.Example(features=tf.train.Features(feature={"a": feature})).SerializeToString()


# NaN alone, first, last, throughout and in the middle. Segment 5 is empty.
SEGMENTS = np.array([NAN, NAN, 1, 1, NAN, NAN, NAN, 2, NAN, 1, 3])[:, None]
SEGMENT_IDS = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4, 6]
WORDS = ["a b  c", "", " Hé ", "12"]
# These take nothing, and have no gradient.
OTHERS = {
    "bincount": lambda: tf.bincount(fed(IDS)),
    "candidate_sampler": lambda: tf.nn.log_uniform_candidate_sampler([[1]], 1, 4, True, 20),
    "confusion_matrix": lambda: tf.confusion_matrix(IDS, IDS[::-1]),
    "ctc": lambda: with_gradients(
        lambda x: tf.nn.ctc_loss(tf.SparseTensor([[0, 0], [0, 1]], [0, 1], [1, 2]), x, [5]),
        normal(5, 1, 4),
    ),
    "ctc_beam_search": lambda: tf.nn.ctc_beam_search_decoder(normal(5, 2, 4), [5, 4], 3, 2),
    "ctc_greedy": lambda: tf.nn.ctc_greedy_decoder(normal(5, 2, 4), [5, 4]),
    "decode_csv": lambda: tf.decode_csv(["1,,x", "-2,nan,"], [[0], [1.5], ["y"]]),
    "decode_raw": lambda: tf.decode_raw(["abcd"], tf.int16),
    "distorted_box": lambda: tf.image.sample_distorted_bounding_box([20, 20, 3], [BOXES[3:]]),
    "division_by_zero": lambda: fed([1]) // fed([0]),
    "draw_boxes": lambda: tf.image.draw_bounding_boxes(normal(1, 6, 6, 3), [BOXES]),
    "edit_distance": lambda: tf.edit_distance(tf.string_split(WORDS), tf.string_split(WORDS[::-1])),
    "hashes": lambda: [
        tf.string_to_hash_bucket(WORDS, 99),
        tf.string_to_hash_bucket_fast(WORDS, 99),
    ],
    "jpeg": lambda: tf.image.decode_jpeg(tf.image.encode_jpeg(photo())),
    "jpeg_as_png": lambda: tf.image.decode_png(tf.image.encode_jpeg(photo()), channels=1),
    "linspace": lambda: [tf.linspace(0.0, 1.0, 7), tf.linspace(2.0, 3.0, 1)],
    "multinomial": lambda: tf.multinomial(normal(3, 9), 20),
    "multinomial_masked": lambda: tf.multinomial(fed([[0, -1e10, -INF, 1, NAN]]), 20),
    "non_max_suppression": lambda: tf.image.non_max_suppression(BOXES, [0.9, 0.8, 0.7, 0.6], 3),
    "non_max_suppression_combined": lambda: tf.image.combined_non_max_suppression(
        fed(BOXES)[None, :, None], normal(1, 4, 2), 2, 3
    ),
    "non_max_suppression_ties": lambda: tf.image.non_max_suppression(BOXES * 2, [0.5] * 8, 5),
    "non_max_suppression_touching": lambda: tf.image.non_max_suppression(*HALF_OVERLAP, 2, 0.5),
    "non_max_suppression_zero": lambda: tf.image.non_max_suppression(
        BOXES, [0.9, 0.8, 0.7, 0.6], 4, 0.0
    ),
    "non_max_suppression_versions": lambda: [
        tf.image.non_max_suppression_padded(*HALF_OVERLAP, 2, 0.5),
        tf.image.non_max_suppression_with_scores(*HALF_OVERLAP, 2, 0.5),
        tf.image.non_max_suppression_overlaps([[1, 0.5], [0.5, 1]], [0.9, 0.8], 2, 0.5),
        tf.image.non_max_suppression_overlaps([[1, 0], [0, 1]], [0.9, 0.8], 2, 0.0),
        gen_image_ops.non_max_suppression_v2(*HALF_OVERLAP, 2, 0.5),
    ],
    "one_hot": lambda: tf.one_hot(fed([-1, 0, 5]), 3),
    "parse_example": lambda: tf.parse_example([example()], {"a": tf.VarLenFeature(tf.int64)}),
    "parse_single_example": lambda: tf.parse_single_example(
        example(), {"a": tf.FixedLenFeature([2], tf.int64)}
    ),
    "png": lambda: tf.image.decode_image(tf.image.encode_png(photo())),
    "py_func": lambda: tf.py_func(lambda x: (x * 2, b"a\0"), [normal(2)], [tf.float32, tf.string]),
    "py_function": lambda: with_gradients(
        lambda x: tf.py_function(tf.square, [x], tf.float32), normal(2)
    ),
    "random_gamma": lambda: tf.random_gamma([5], [0.5, 2.0]),
    "random_integers": lambda: tf.random_uniform([9], -5, 5, tf.int32),
    "random_normal": lambda: [tf.random_normal([9]), tf.truncated_normal([9])],
    "random_poisson": lambda: tf.random_poisson([0.5, 20.0], [5]),
    "random_shuffle": lambda: tf.random_shuffle(tf.range(9)),
    "random_stateless": lambda: tf.random.stateless_normal([5], [1, 2]),
    "random_uniform": lambda: [
        tf.random_uniform([9], dtype=dtype) for dtype in (tf.half, tf.float32, tf.double)
    ],
    "range": lambda: [tf.range(0, 1, 0.1), tf.range(5, -5, -3), tf.range(0)],
    "reduce_integers": lambda: [tf.reduce_mean(fed([-7, 2])), tf.reduce_max(fed([], np.int32))],
    "segments_with_nan": lambda: [
        reduce(fed(np.tile(SEGMENTS, width), dtype), fed(SEGMENT_IDS, index_type))
        for reduce in (tf.segment_max, tf.segment_min)
        for width in (1, 19)
        for dtype, index_type in [("float16", "int32"), ("float32", "int64"), ("int32", "int32")]
    ],
    "special_functions_broadcast": lambda: [
        tf.polygamma(fed([[0.0], [1.0], [2.0], [3.0]]), fed([-2.0, 0.0, 1.5])),
        tf.polygamma(fed([0.0, 1.0, 2.0], "float64"), fed(-1.0, "float64")),
        tf.zeta(fed(3.0), fed([-2.0, 0.0, 1.5])),
        tf.zeta(fed([[0.5], [1.5], [2.0]]), fed([-2.0, -0.5, 1.5])),
    ],
    "sets": lambda: [tf.sets.intersection([IDS], [[1, 3]]), tf.setdiff1d(IDS, [1])],
    "sparse_to_dense": lambda: tf.sparse_to_dense([[0, 1]], [2, 2], 5),
    "string_to_number": lambda: tf.string_to_number(["1e3", " -2", "nan", "inf"]),
    "strings": lambda: [
        tf.string_split(WORDS),
        tf.strings.strip(WORDS),
        tf.strings.length(WORDS),
        tf.regex_replace(WORDS, "[a-c]", "_"),
        tf.substr(WORDS, 0, 2),
        tf.reduce_join(WORDS, separator=","),
        tf.strings.unicode_decode(WORDS, "UTF-8"),
    ],
    "top_k_ties": lambda: [tf.nn.top_k(fed([1.0] * 40), 3), tf.argmax(fed([1.0] * 40))],
}


def with_edges(shape):
    """Returns random values, with NaN and infinities among the first few."""
    values = np.random.normal(size=shape)
    values.flat[[0, 2, 5, 7]] = [NAN, INF, -INF, NAN]
    return fed(values)


def build_only(function, shape):
    """Leaves a graph whose static shapes are compared."""
    with contextlib.suppress(LookupError):  # The function has no gradient.
        with_gradients(function, tf.placeholder(tf.float32, shape))
    return []


def add(name, function):
    function.__name__ = name
    CASES[name] = function
    CASES[f"{name} eager"] = eager(function)


def add_with_inputs(name, function, shape):
    """A gradient may be missing, or fail on its own, so the values are a case too."""
    inputs = {
        "ordinary": lambda: normal(*shape),
        "edges": lambda: with_edges(shape),
        "empty": lambda: normal(0, *shape[1:]),
    }
    for kind, make in inputs.items():
        CASES[f"{name} {kind}"] = lambda make=make: function(make())
    unknown_shapes = {"batch": [None, *shape[1:]], "sizes": [None] * len(shape), "rank": None}
    for kind, unknown in unknown_shapes.items():
        CASES[f"{name} unknown {kind}"] = functools.partial(build_only, function, unknown)
    add(f"{name} ordinary gradient", lambda: with_gradients(function, normal(*shape)))
    CASES[f"{name} edges gradient"] = lambda: with_gradients(function, with_edges(shape))[1]


for name, function in MATRIX.items():
    add_with_inputs(name, function, (6, 4))
for name, function in IMAGES.items():
    add_with_inputs(name, function, (2, 6, 6, 3))
for name, function in LINEAR_ALGEBRA.items():
    add(name, lambda function=function: with_gradients(function, positive_definite(normal(6, 4))))
for name, function in OTHERS.items():
    add(name, function)
cases.main()
