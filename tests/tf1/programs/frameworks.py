"""What whole programs use: Keras, estimators, input pipelines, files and tools."""

import os
import sys
import tempfile

import cases
import numpy as np
import tensorflow as tf
from cases import case, eager, fed, normal, session, train, with_gradients

ON_LATER_RUNTIME = not tf.GIT_VERSION.startswith("v1.")


def fit(keras, **options):
    layers = keras.layers
    model = keras.models.Sequential(
        [
            layers.Embedding(9, 4, input_length=6),
            layers.Conv1D(4, 3, activation="relu"),
            layers.BatchNormalization(),
            layers.Bidirectional(layers.LSTM(3, dropout=0.2)),
            layers.Dense(3, activation="softmax"),
        ]
    )
    # Standalone Keras's Adam reads its count of steps while it changes it, so 1.15's results vary.
    model.compile("rmsprop", "sparse_categorical_crossentropy", ["accuracy"])
    words, labels = np.random.randint(0, 9, [8, 6]), np.random.randint(0, 3, 8)
    history = model.fit(words, labels, batch_size=4, epochs=2, verbose=0, **options).history
    return sorted(history), np.float32(history["loss"]), model.predict(words)


@case
def tf_keras():
    return fit(tf.keras, callbacks=[tf.keras.callbacks.TensorBoard(tempfile.mkdtemp())])


@case
@eager
def tf_keras_eager():
    return fit(tf.keras)


@case
def standalone_keras():
    import keras

    # On 1.15 Keras changes a plain variable while gradients still read it. Only with resource
    # variables does it give the right values, which ours has to give with plain ones.
    if not ON_LATER_RUNTIME:
        tf.enable_resource_variables()
    try:
        # The two kinds of variable make other graphs, so this one's static shapes are not compared.
        with tf.Graph().as_default():
            tf.set_random_seed(1)
            keras.backend.set_session(tf.Session())
            return fit(keras)
    finally:
        tf.disable_resource_variables()


@case
def standalone_keras_keeps_later_seeds():
    import keras

    keras.backend.set_session(tf.Session())
    model = keras.Sequential([keras.layers.Embedding(3, 2), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Nadam(clipnorm=1), "mse")
    model.train_on_batch(np.ones([1, 2]), np.ones([1, 2, 1]))
    return tf.random_normal([2])


@case
def canned_estimator():
    words = tf.feature_column.categorical_column_with_hash_bucket("word", 10)
    estimator = tf.estimator.DNNLinearCombinedClassifier(
        linear_feature_columns=[words, tf.feature_column.crossed_column(["word", "word2"], 20)],
        dnn_feature_columns=[tf.feature_column.embedding_column(words, 3)],
        dnn_hidden_units=[4],
        config=tf.estimator.RunConfig(tf_random_seed=1),
    )
    features = {"word": np.array(["a", "b", "c"]), "word2": np.array(["x", "y", "x"])}
    inputs = tf.estimator.inputs.numpy_input_fn(features, np.array([0, 1, 1]), shuffle=False)
    return estimator.train(inputs).evaluate(inputs)


def drain(dataset):
    iterator = dataset.make_initializable_iterator()
    element = iterator.get_next()
    elements = []
    with session() as running:
        for _ in range(2):
            running.run(iterator.initializer)
            try:
                while True:
                    elements.append(running.run(element))
            except tf.errors.OutOfRangeError:
                pass
    return elements


@case
def dataset_shuffle_then_repeat():
    return drain(tf.data.Dataset.range(6).shuffle(6).repeat(2).batch(12))


@case
def dataset_epochs():
    """Whatever the order, a seed repeats it, and each epoch has all elements in a new one."""
    dataset = tf.data.Dataset.range(20).shuffle(20).repeat(2).batch(20)
    first, second = drain(dataset)[:2]
    again = drain(dataset)[0]
    return sorted(first), sorted(second), (first == second).all(), (first == again).all()


@case
def dataset_shuffle_with_seed():
    return drain(tf.data.Dataset.range(6).shuffle(6, seed=3).map(tf.square).repeat(2).batch(12))


@case
@eager
def dataset_shuffle_eager():
    dataset = tf.data.Dataset.range(6).shuffle(6, seed=3).batch(6)
    return [list(dataset), list(dataset)]


@case
def dataset_pipeline():
    dataset = tf.data.Dataset.from_generator(lambda: iter(range(1, 6)), tf.int32, [])
    dataset = dataset.map(tf.range, num_parallel_calls=2).filter(lambda row: tf.size(row) > 1)
    return drain(dataset.cache().padded_batch(2, [None]).prefetch(1))


@case
def queues():
    batch = tf.train.batch([tf.train.range_input_producer(5, shuffle=False).dequeue()], 7)
    with tf.train.MonitoredSession() as running:
        return running.run(batch)


@case
def records():
    results = []
    for compression in ("", "GZIP"):
        path = tempfile.mkdtemp() + "/records"
        options = tf.io.TFRecordOptions(compression)
        with tf.io.TFRecordWriter(path, options) as writer:
            writer.write(b"\xff\0")
            writer.write(b"")
        results.append(repr(list(tf.io.tf_record_iterator(path, options))))
        results.append(drain(tf.data.TFRecordDataset(path, compression)))
    return results


@case
def files():
    folder = tempfile.mkdtemp()
    with tf.gfile.GFile(folder + "/é", "w") as file:
        file.write("one\ntwo é\n")
        written = file.tell()
    with tf.gfile.GFile(folder + "/é") as file:
        lines = list(file)
        file.seek(4)
        rest = file.read()
    tf.gfile.MakeDirs(folder + "/a/b")
    walked = [(sorted(folders), names) for _, folders, names in tf.gfile.Walk(folder)]
    kinds = [tf.gfile.IsDirectory(folder + name) for name in ("", "/é", "/missing")]
    return written, lines, rest, repr(walked), kinds, tf.gfile.Stat(folder + "/é").length


@case
def errors():
    folder = tempfile.mkdtemp()
    with open(folder + "/text", "w") as file:
        file.write("neither a checkpoint nor records, though long enough to hold their headers")
    tf.Variable(1.0, name="a")
    saved = tf.train.Saver().save(session(), folder + "/model")
    mistakes = [
        lambda: tf.gfile.GFile(folder + "/missing").read(),
        lambda: tf.gfile.Copy(folder + "/text", folder + "/text"),
        lambda: tf.train.NewCheckpointReader(folder + "/missing"),
        lambda: tf.train.NewCheckpointReader(folder + "/text"),
        lambda: tf.train.NewCheckpointReader(saved).get_tensor("b"),
        lambda: list(tf.io.tf_record_iterator(folder + "/missing")),
        lambda: list(tf.io.tf_record_iterator(folder + "/text")),
        lambda: tf.matmul(tf.zeros([2, 3]), tf.zeros([2, 3])),
        lambda: tf.Session().run(tf.global_variables()),
        lambda: tf.Session().run(tf.placeholder(tf.float32)),
        lambda: tf.Session().run(tf.py_func(lambda: 1 / 0, [], tf.float32)),
        lambda: tf.load_op_library(folder + "/missing.so"),
    ]
    classes = []
    for mistake in mistakes:
        try:
            mistake()
            classes.append("no error")
        except Exception as error:
            classes.append(type(error).__name__)
    return classes


def glob(pattern):
    try:
        return repr(tf.gfile.Glob(pattern))
    except tf.errors.OpError as error:
        return type(error).__name__


@case
def globs():
    # Both releases get the same folder, since the order of its listing is compared.
    folder = os.path.join(os.path.dirname(os.path.abspath(sys.argv[1])), "globs")
    for name in "abcdefgh":
        os.makedirs(f"{folder}/{name}/inner", exist_ok=True)
        for file in (b"1.txt", b"2.txt", "é.txt".encode(), b"\xff.bin"):
            open(os.path.join(folder.encode(), name.encode(), file), "w").close()
    os.chdir(folder)
    patterns = """* */*.txt ./*/1.txt */inner a a/1.txt a/[12].txt a/ */ a//1.txt a/../b/?.txt .
    missing missing/1.txt missing/* */missing/* a/1.txt/* nowhere://a/*""".split()  # noqa: SIM905
    patterns += ["", "/missing/*", f"{folder}/*/*.txt", f"file://{folder}/*/1.txt"]
    return [glob(pattern) for pattern in patterns], glob(["b/*.txt", "a/*.txt"])


@case
def matching_files_in_missing_folder():
    return tf.matching_files(tempfile.mkdtemp() + "/missing/*")


@case
def summaries():
    folder = tempfile.mkdtemp()
    tf.summary.scalar("scalar", 2.0)
    tf.summary.histogram("histogram", [1.0, 2.0])
    with tf.summary.FileWriter(folder, tf.get_default_graph()) as writer:
        writer.add_summary(session().run(tf.summary.merge_all()), 1)
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(folder).Reload()
    return events.Scalars("scalar")[0].value, events.Histograms("histogram")[0].histogram_value.sum


@case
def sessions():
    x = tf.placeholder(tf.float32)
    double, other = x * 2, tf.constant(5)
    running = session()
    partial = running.partial_run_setup([double, other], [x])
    metadata = tf.RunMetadata()
    running.run(double, {x: 1}, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    return [
        running.partial_run(partial, double, {x: 2}),
        running.partial_run(partial, other),
        running.make_callable(double, [x])(4),
        running.run(tf.get_session_handle(other)).eval(),
        len(metadata.step_stats.dev_stats) > 0,
        running.list_devices()[0].name,
        tf.test.is_built_with_cuda(),
        tf.config.experimental.list_physical_devices("CPU")[0].name,
    ]


@case
def mirrored_strategy():
    strategy = tf.distribute.MirroredStrategy(["/cpu:0"])
    with strategy.scope():
        weight = tf.Variable(2.0)
        return strategy.experimental_run_v2(lambda: weight * 3)


@case
def gradients_through_a_loop():
    def loop(x):
        return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.maximum(y * y, x)), (0, x))

    return with_gradients(loop, fed([0.5, 1.2, -2.0])), tf.random_normal([2])


@case
def imported_graph_keeps_corrections():
    with tf.Graph().as_default() as other:
        x = tf.placeholder(tf.float32, [], name="x")
        tf.while_loop(lambda y: y < 3, lambda y: tf.maximum(y + 1, x), [0.0], name="loop")
        tf.minimum(1.0, x, name="smaller")
        meta_graph = tf.train.export_meta_graph(graph=other)
    tf.train.import_meta_graph(meta_graph)
    return tf.Session().run(["smaller:0", "loop/Exit:0"], {"x:0": np.nan}), tf.random_normal([2])


@case
def corrections_are_not_seen():
    weight = tf.Variable([1.0, 2.0])
    twos = fed([2.0, 2.0])
    with tf.control_dependencies([weight.assign([3.0, 0.5])]):
        largest = tf.reduce_max(tf.maximum(twos, weight._ref()))
    names = [operation.name for operation in tf.get_default_graph().get_operations()]
    consumers = sorted(operation.name for operation in weight._ref().consumers())
    with tf.control_dependencies([tf.add_check_numerics_ops()]):
        return names, consumers, tf.identity(largest)


@case
def corrections_in_functions():
    from tensorflow.python.framework import function

    def larger(x):
        return tf.maximum(1.0, x)

    values = fed([np.nan, 3.0])
    dataset = tf.data.Dataset.from_tensors([np.nan, 3.0]).map(larger)
    inputs = tf.keras.Input([])
    return [
        function.Defun(tf.float32)(larger)(values),
        tf.vectorized_map(larger, values),
        tf.keras.Model(inputs, larger(inputs))(values),
        dataset.make_one_shot_iterator().get_next(),
    ]


@case
def local_server():
    server = tf.train.Server({"local": ["localhost:0"]})
    return tf.Session(server.target).run(tf.constant(2) * 3)


@case
@eager
def functions():
    weight = tf.Variable([1.0, 2.0])

    @tf.function
    def step(x):
        for _ in tf.range(2):
            x = tf.maximum(x * weight, tf.log(x - 2))
        return x

    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            loss = tf.reduce_sum(tf.tanh(weight) ** 2)
        first = inner.gradient(loss, weight)
    doubled = tf.custom_gradient(lambda x: (x, lambda gradient: 2 * gradient))
    return step(fed([1.0, 3.0])), outer.gradient(first, weight), with_gradients(doubled, normal(2))


@case
@eager
def eager_conversions():
    values = [
        1,
        2**40,
        1.5,
        True,
        "a",
        [1, 2.5],
        np.float16(1),
        np.arange(2),
        [np.float64(1), 2],
        1j,
    ]
    tensors = [tf.constant(value) for value in values]
    return (
        tensors,
        tf.constant(1.0) + 1,
        tf.constant(1, tf.float64),
        int(tensors[0]),
        tensors[0].cpu(),
    )


@case
@eager
def forward_gradients():
    from tensorflow.python.eager import forwardprop

    x = tf.constant(2.0)
    with forwardprop.ForwardGradientAccumulator() as accumulator:
        accumulator.watch(x, 1.0)
        y = tf.sin(x)
    return accumulator.jvp(y)


def small_model():
    images = tf.placeholder(tf.float32, [1, 4, 4, 3], "images")
    features = tf.layers.max_pooling2d(tf.layers.conv2d(images, 2, 3), 2, 2)
    return images, tf.maximum(features, features * features, name="result")


@case
def lite():
    images, result = small_model()
    converted = tf.lite.TFLiteConverter.from_session(session(), [images], [result]).convert()
    interpreter = tf.lite.Interpreter(model_content=converted)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.ones([1, 4, 4, 3], "f"))
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


@case
def graph_tools():
    from tensorflow.tools.graph_transforms import TransformGraph

    small_model()
    graph_def = tf.get_default_graph().as_graph_def()
    frozen = tf.graph_util.convert_variables_to_constants(session(), graph_def, ["result"])
    folded = TransformGraph(frozen, ["images"], ["result"], ["remove_nodes(op=Identity)"])
    options = tf.profiler.ProfileOptionBuilder.float_operation()
    flops = tf.profiler.profile(options={**options, "output": "none"}).total_float_ops
    return sorted(node.name for node in folded.node), flops


@case
def exported_graph():
    _, result = small_model()
    train(tf.reduce_sum(tf.layers.batch_normalization(normal(2, 2, 2, 2), training=True)))
    tf.gradients(result, tf.trainable_variables())
    return str(tf.get_default_graph().as_graph_def()).splitlines()


@case
def xla():
    from tensorflow.compiler.tf2xla.python import xla as xla_ops

    return tf.xla.experimental.compile(lambda x: xla_ops.neg(tf.tanh(x)), [normal(3)])


@case
def imports():
    import tensorflow.compat.v1
    import tensorflow.compat.v2
    import tensorflow.contrib.slim
    import tensorflow.keras.backend
    from tensorflow.examples.tutorials.mnist import input_data
    from tensorflow.python import debug
    from tensorflow.python.client import device_lib
    from tensorflow.train import AdamOptimizer

    return [
        tf.__version__,
        tf.GRAPH_DEF_VERSION,
        tf.executing_eagerly(),
        AdamOptimizer is tensorflow.compat.v1.train.AdamOptimizer,
        input_data.read_data_sets("", fake_data=True).train.num_examples,
        debug.LocalCLIDebugWrapperSession.__name__,
        device_lib.list_local_devices()[0].name,
    ]


cases.main()
