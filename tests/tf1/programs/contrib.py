"""contrib's packages, and each replacement of a kernel of theirs."""

import functools
import tempfile

import cases
import numpy as np
import tensorflow as tf
from cases import CASES, case, eager, fed, normal, session, train, with_gradients
from tensorflow.contrib.image.python.ops import distort_image_ops
from tensorflow.contrib.input_pipeline.python.ops import input_pipeline_ops
from tensorflow.contrib.layers.python.ops import sparse_feature_cross_op
from tensorflow.contrib.reduce_slice_ops.python.ops import reduce_slice_ops

contrib = tf.contrib
LENGTHS = [5, 3]


@case
def slim():
    from tensorflow.contrib.slim.nets import resnet_v1

    block = resnet_v1.resnet_v1_block("block", base_depth=2, num_units=2, stride=2)
    with contrib.slim.arg_scope(resnet_v1.resnet_arg_scope()):
        logits, _ = resnet_v1.resnet_v1(normal(4, 32, 32, 3), [block], 3)
    names = [variable.name for variable in tf.global_variables()]
    return names, train(tf.reduce_mean(contrib.slim.dropout(logits) ** 2), steps=2)


@case
def slim_learning():
    loss = tf.reduce_mean(contrib.slim.fully_connected(normal(4, 3), 2) ** 2)
    return contrib.training.create_train_op(loss, tf.train.AdamOptimizer())


@case
def layers():
    images = contrib.layers.separable_conv2d(normal(2, 6, 6, 3), 4, 3, 1)
    for normalize in (contrib.layers.instance_norm, contrib.layers.layer_norm):
        images = normalize(images)
    images = contrib.layers.batch_norm(images, updates_collections=None)
    return train(tf.reduce_mean(contrib.layers.flatten(images) ** 3))


def rnn(cell_name):
    cell = getattr(contrib.rnn, cell_name)(4)
    outputs, _ = tf.nn.dynamic_rnn(cell, normal(2, 5, 3), LENGTHS, dtype=tf.float32)
    return train(tf.reduce_sum(outputs**2))


for name in ("GRUBlockCell", "LayerNormBasicLSTMCell", "LSTMBlockCell", "LSTMCell", "NASCell"):
    CASES[name] = functools.partial(rnn, name)


@case
def fused_rnn():
    outputs, _ = contrib.rnn.LSTMBlockFusedCell(4)(normal(5, 2, 3), dtype=tf.float32)
    return train(tf.reduce_sum(outputs**2))


@case
def cudnn_rnn():
    """The layer needs a GPU, so this only builds it, and runs the cell that shares its weights."""
    with tf.Graph().as_default():
        outputs, _ = contrib.cudnn_rnn.CudnnLSTM(2, 4)(tf.zeros([5, 2, 3]))
        tf.gradients(outputs, tf.trainable_variables())
        tf.train.Saver()
        built = [operation.type for operation in tf.get_default_graph().get_operations()]
    cell = contrib.cudnn_rnn.CudnnCompatibleLSTMCell(4)
    return built, tf.nn.dynamic_rnn(cell, normal(2, 5, 3), dtype=tf.float32)


@case
def beam_search():
    seq2seq = contrib.seq2seq
    attention = seq2seq.LuongAttention(4, seq2seq.tile_batch(normal(2, 5, 4), 3))
    cell = seq2seq.AttentionWrapper(contrib.rnn.GRUCell(4), attention)
    decoder = seq2seq.BeamSearchDecoder(
        cell, normal(7, 4), [0, 1], 2, cell.zero_state(6, tf.float32), 3, tf.layers.Dense(7)
    )
    outputs, _, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=6)
    # Its seed depends on how many operations came before.
    return outputs.predicted_ids, lengths, tf.random_normal([2])


def gather_tree():
    results = []
    for steps, lengths in [(6, [6, 3, 0, 9]), (1, [1, 1, 0, 1]), (0, [0, 0, 0, 0])]:
        tokens = fed(np.random.randint(0, 8, [steps, 4, 3]))
        parents = fed(np.random.randint(0, 3, [steps, 4, 3]))
        results.append(contrib.seq2seq.gather_tree(tokens, parents, lengths, 7))
    return results


@case
def crf():
    scores = normal(2, 5, 3)
    likelihood, transitions = contrib.crf.crf_log_likelihood(
        scores, fed(np.random.randint(0, 3, [2, 5])), fed(LENGTHS)
    )
    return train(-tf.reduce_sum(likelihood)), contrib.crf.crf_decode(
        scores, transitions, fed(LENGTHS)
    )


def optimizer(make):
    table = tf.get_variable("table", [5, 3])
    loss = tf.reduce_sum(tf.layers.dense(tf.gather(table, [0, 2, 2]), 2) ** 2)
    return train(loss, make(), steps=4)


OPTIMIZERS = {
    "AdaMax": contrib.opt.AdaMaxOptimizer,
    "AdamW": lambda: contrib.opt.AdamWOptimizer(0.01),
    "AddSign": contrib.opt.AddSignOptimizer,
    "LazyAdam": contrib.opt.LazyAdamOptimizer,
    "Adadelta": lambda: tf.train.AdadeltaOptimizer(1.0),
    "Adagrad": lambda: tf.train.AdagradOptimizer(0.1),
    "Adam": lambda: tf.train.AdamOptimizer(0.1),
    "Ftrl": lambda: tf.train.FtrlOptimizer(0.1, l1_regularization_strength=0.01),
    "Momentum": lambda: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    "ProximalAdagrad": lambda: tf.train.ProximalAdagradOptimizer(0.1),
    "RMSProp": lambda: tf.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
}
for name, make in OPTIMIZERS.items():
    CASES[f"optimizer {name}"] = functools.partial(optimizer, make)


@case
def data():
    numbers = tf.data.Dataset.range(20).apply(contrib.data.batch_and_drop_remainder(3))
    batches = numbers.apply(contrib.data.map_and_batch(lambda number: number * 2, 40))
    return batches.make_one_shot_iterator().get_next()


@case
def summary():
    folder = tempfile.mkdtemp()
    with contrib.summary.create_file_writer(folder).as_default():
        with contrib.summary.always_record_summaries():
            written = contrib.summary.scalar("loss", 2.5, step=1)
        with session() as running:
            running.run(contrib.summary.summary_writer_initializer_op())
            running.run(written)
            running.run(contrib.summary.flush())
    events = tf.train.summary_iterator(tf.gfile.Glob(folder + "/*")[0])
    return [value.simple_value for event in events for value in event.summary.value]


@case
def distributions():
    gaussian = contrib.distributions.MultivariateNormalDiag(normal(3), normal(3) ** 2)
    relaxed = contrib.distributions.RelaxedOneHotCategorical(0.5, normal(3))
    return gaussian.log_prob(gaussian.sample(2)), relaxed.sample(2)


@case
@eager
def eager_package():
    gradient = contrib.eager.gradients_function(lambda x: x * tf.sin(x))
    mean = contrib.eager.metrics.Mean()
    for number in contrib.eager.Iterator(tf.data.Dataset.range(4)):
        mean(number)
    return gradient(2.0), mean.result(), contrib.eager.defun(tf.square)(3.0)


@case
def learn():
    iris = contrib.learn.datasets.load_iris()
    columns = contrib.learn.infer_real_valued_columns_from_input(iris.data)
    config = contrib.learn.RunConfig(tf_random_seed=1)
    classifier = contrib.learn.DNNClassifier([4], columns, n_classes=3, config=config)

    def inputs():
        return tf.constant(iris.data), tf.constant(iris.target)

    return classifier.fit(input_fn=inputs, steps=3).evaluate(input_fn=inputs, steps=1)["loss"]


@case
def tpu_estimator():
    def model(features, labels, mode, params):
        loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features, 1))
        step = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
        return contrib.tpu.TPUEstimatorSpec(mode, loss=loss, train_op=step)

    def inputs(params):
        return tf.data.Dataset.from_tensors(([[1.0, 2.0]], [[3.0]])).repeat()

    config = contrib.tpu.RunConfig(tf_random_seed=1)
    estimator = contrib.tpu.TPUEstimator(model, config=config, use_tpu=False, train_batch_size=1)
    return estimator.train(inputs, steps=3).evaluate(inputs, steps=1)["loss"]


@case
def graph_editor():
    first, second, other = fed([1.0, 2.0]), fed([np.nan, 5.0]), fed([7.0, np.nan])
    larger = tf.maximum(first, second)
    copy = contrib.graph_editor.graph_replace(larger, {first: other})
    contrib.graph_editor.reroute_ts([other], [second], can_modify=[larger.op])
    return larger, copy


@case
def image_geometry():
    return with_gradients(
        lambda images: [
            contrib.image.rotate(images, [0.3, 2.0], "BILINEAR"),
            contrib.image.rotate(images, 0.5),
            contrib.image.translate(images, [1.5, -0.5], "BILINEAR"),
            contrib.image.translate(images, [0.5, -0.5]),
            contrib.image.dense_image_warp(images, normal(2, 6, 6, 2)),
        ],
        normal(2, 6, 6, 3),
    )


def image_colours():
    return distort_image_ops.adjust_hsv_in_yiq(normal(2, 4, 4, 3), 0.7, 0.5, 1.3)


def connected_components():
    images = [np.random.randint(0, 3, [2, 20, 20]), np.ones([1, 1]), np.random.rand(30, 30) > 0.4]
    return [contrib.image.connected_components(fed(image)) for image in images]


def bipartite_match():
    match = contrib.image.bipartite_match
    return [
        match(normal(5, 3), -1),
        match(normal(4, 6), 3),
        match(normal(4, 4), 4, top_k=2),
        match(normal(2, 2), 0),
    ]


def resampler():
    warp = np.random.uniform(-2, 7, [2, 4, 5, 2])
    warp[0, 0] = [[0, 0], [-1, 2], [4, 5], [2, 3], [np.inf, 1]]
    return with_gradients(contrib.resampler.resampler, normal(2, 6, 5, 3), fed(warp))


def periodic_resample():
    resample = contrib.periodic_resample.periodic_resample
    return [
        with_gradients(lambda values: resample(values, [6, 4, None]), normal(2, 2, 12)),
        resample(normal(2, 2, 2, 8), [2, 4, 4, None]),
        resample(normal(3, 4), [6, None]),
        resample(normal(12, 2, 2), [None, 4, 6]),
    ]


def reduce_slices():
    return [
        getattr(reduce_slice_ops, f"reduce_slice_{name}")(normal(4, 5), indices, axis)
        for name in ("sum", "prod", "max", "min")
        for indices, axis in [([[0, 2], [1, 9], [3, 3]], 1), ([0, 1, 4], 0)]
    ]


def crosses():
    words = tf.string_split(["a b", "", "c"])
    numbers = tf.constant([[1, -2], [3, 4], [5, 6]], tf.int64)
    cross = functools.partial(
        sparse_feature_cross_op.sparse_feature_cross,
        [words, numbers, tf.constant([["x"], ["y"], ["z"]])],
    )
    return [cross(), cross(True), cross(True, 1000), cross(True, 1000, hash_key=7)]


REPLACEMENTS = (
    gather_tree,
    image_colours,
    connected_components,
    bipartite_match,
    resampler,
    periodic_resample,
    reduce_slices,
    crosses,
)
for function in REPLACEMENTS:
    case(function)
    CASES[f"{function.__name__} eager"] = eager(function)


@case
def zero_initializer():
    variables = [tf.Variable([1.0, 2.0], use_resource=resource) for resource in (False, True)]
    zeros = [contrib.framework.zero_initializer(variable) for variable in variables]
    with tf.Session() as running:
        running.run([tensor.op for tensor in zeros])
        return running.run(variables)


@case
def input_pipeline():
    word = input_pipeline_ops.seek_next(["a", "b", "c"])
    with session() as running:
        return [running.run(word) for _ in range(4)]


@case
def factorization():
    ratings = tf.SparseTensor([[0, 0], [0, 2], [1, 1], [2, 0]], [1.0, 2.0, 3.0, 4.0], [3, 3])
    model = contrib.factorization.WALSModel(
        3, 3, 2, regularization=0.1, row_weights=2, col_weights=1
    )
    rows, _, loss, *_ = model.update_row_factors(ratings)
    with tf.Session() as running:
        running.run(model.initialize_op)
        running.run(model.worker_init)
        running.run(model.row_update_prep_gramian_op)
        running.run(model.initialize_row_update_op)
        return running.run([rows, loss])


@case
def kernel_without_replacement():
    return contrib.image.single_image_random_dot_stereograms(normal(4, 4)).shape.ndims


cases.main()
