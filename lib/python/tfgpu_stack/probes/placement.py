"""Proves that TensorFlow computes on the GPU, and prints what it saw as one line of JSON. Python 3.6 and later.

TensorFlow falls back to the CPU without a word, and folds constants before it places anything. So soft placement is
off, the inputs are fed at run time, and both the device and the value of each result are checked.
"""

import argparse
import inspect
import json
import math
import operator
import os
import re
import sys
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

import cards
import first_use
import libraries

Result = Dict[str, Any]


class Check(NamedTuple):
    name: str
    function: Callable[..., Any]
    inputs: List[Any]
    expected: List[float]
    compiled: bool = False


def checks(tf: Any) -> List[Check]:
    left, right = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
    # A filter of one cell, or as large as the image, would go to cuBLAS and not to cuDNN.
    image = [[[[3.0 * row + column + 1] for column in range(3)] for row in range(3)]]
    window = [[[[2.0 * row + column + 1]] for column in range(2)] for row in range(2)]

    def convolve(x: Any, w: Any) -> Any:
        return tf.nn.conv2d(x, w, strides=[1, 1, 1, 1], padding="VALID")

    found = [
        Check("MatMul (cuBLAS)", tf.matmul, [left, right], [22, 28, 49, 64]),
        Check("element-wise product (TensorFlow's kernels)", operator.mul, [left, left], [1, 4, 9, 16, 25, 36]),
        Check("convolution (cuDNN)", convolve, [image, window], [37, 47, 67, 77]),
    ]
    if has_xla(tf):
        # tanh and log come from libdevice.
        expected = [math.tanh(x) + math.log(x) for x in range(1, 7)]
        found.append(Check("XLA function (ptxas)", lambda x: tf.tanh(x) + tf.math.log(x), [left], expected, True))
    return found


def is_eager(tf: Any) -> bool:
    return int(tf.__version__.split(".")[0]) >= 2


def has_xla(tf: Any) -> bool:
    return is_eager(tf) and "jit_compile" in inspect.signature(tf.function).parameters and tf.test.is_built_with_xla()


def session_config(tf: Any) -> Any:
    config = tf.ConfigProto(allow_soft_placement=False)
    config.gpu_options.allow_growth = True
    return config


def list_gpus(tf: Any) -> List[Tuple[str, str]]:
    """Each GPU's device name, and the card's. Memory is taken as it is needed, so that a 1 GB card is enough."""
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    if is_eager(tf):
        # Before 2.3 TensorFlow does not tell a card's name.
        describe: Any = getattr(tf.config.experimental, "get_device_details", lambda _: {})
        details = [describe(each) for each in tf.config.list_physical_devices("GPU")]
        return [(f"/GPU:{number}", each.get("device_name", "")) for number, each in enumerate(details)]
    from tensorflow.python.client import device_lib

    # The first session fixes how memory is allocated.
    tf.Session(config=session_config(tf)).close()
    cards = [each.physical_device_desc for each in device_lib.list_local_devices() if each.device_type == "GPU"]
    return [(f"/gpu:{number}", "".join(re.findall(r"name: ([^,]*)", card))) for number, card in enumerate(cards)]


def run_eagerly(tf: Any, check: Check, device: str) -> Tuple[str, Any]:
    tf.config.set_soft_device_placement(False)
    function = tf.function(check.function, jit_compile=True) if check.compiled else check.function
    with tf.device(device):
        result = function(*[tf.constant(value) for value in check.inputs])
    return result.device, result.numpy()


def run_in_graph(tf: Any, check: Check, device: str) -> Tuple[str, Any]:
    with tf.Graph().as_default():
        inputs = [tf.placeholder(tf.float32) for _ in check.inputs]
        with tf.device(device):
            result = check.function(*inputs)
        trace = tf.RunMetadata()
        with tf.Session(config=session_config(tf)) as session:
            feeds = dict(zip(inputs, check.inputs))
            if not hasattr(tf.RunOptions(), "output_partition_graphs"):
                # The first releases cannot tell. With soft placement off, they run the op there or not at all.
                return device, session.run(result, feeds)
            options = tf.RunOptions(output_partition_graphs=True)
            value = session.run(result, feeds, options=options, run_metadata=trace)
    placed = [node.device for graph in trace.partition_graphs for node in graph.node if node.op == result.op.type]
    return (placed[0] if placed else "no device"), value


def short_name(device: str) -> str:
    return ":".join(device.upper().replace("/", ":").split(":")[-2:])


def fault(tf: Any, check: Check, device: str) -> Optional[str]:
    try:
        placed, value = (run_eagerly if is_eager(tf) else run_in_graph)(tf, check, device)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    if short_name(placed) != short_name(device):
        return f"it ran on {short_name(placed)}, not on {short_name(device)}"
    got = value.flatten().tolist()
    if len(got) != len(check.expected) or not all(
        math.isclose(a, b, rel_tol=1e-3) for a, b in zip(got, check.expected)
    ):
        return f"it gave {got}, not {check.expected}"
    return None


def check_libraries(tf: Any, arguments: argparse.Namespace) -> List[libraries.Result]:
    names, homes = arguments.library, [arguments.keg]
    folders = libraries.search_path() if names else []
    if arguments.no_stack:
        if not tf.test.is_built_with_cuda():
            raise ValueError(f"TensorFlow {tf.__version__} here is a build without CUDA")
        if not hasattr(tf.sysconfig, "get_build_info"):
            return []
        # CUDA may be anywhere then. A library that is loaded already need not be on the search path.
        folders = [*libraries.search_path(), *libraries.system_folders(), *map(os.path.dirname, libraries.loaded())]
        names, homes = libraries.needed_by(tf, folders), [os.sep]
    # First, as loading them all here could supply what cuDNN would not find by itself.
    at_first_use = first_use.check(names, folders, homes)
    loading = libraries.resolve(names, folders, homes)
    told = {each["fault"] for each in loading if each["fault"]}
    return loading + [each for each in at_first_use if each["fault"] not in told]


def probe(arguments: argparse.Namespace) -> Result:
    report: Result = {"tensorflow": None, "error": None, "libraries": [], "devices": [], "cards": None}

    def begin(step: str) -> None:
        if arguments.progress:
            print("\n" + json.dumps({**report, "step": step}), flush=True)

    try:
        begin("the import of TensorFlow")
        import tensorflow as tf

        report["tensorflow"] = tf.__version__
        begin("the loading of CUDA's libraries")
        report["libraries"] = check_libraries(tf, arguments)
        begin("the listing of the cards")
        devices = [("/cpu:0", "")] if arguments.cpu else list_gpus(tf)
        report["cards"] = None if arguments.cpu else cards.visible()
    except Exception as error:
        return {**report, "error": f"{type(error).__name__}: {error}"}
    for device, card in devices:
        results: List[Result] = []
        report["devices"].append({"device": short_name(device), "card": card, "checks": results})
        for check in checks(tf):
            begin(f"{check.name} on {short_name(device)}")
            results.append({"name": check.name, "fault": fault(tf, check, device)})
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="check the values on the CPU, and no placement")
    parser.add_argument("--keg", default=sys.prefix, help="the folder that each --library has to come from")
    parser.add_argument("--library", action="append", default=[], help="a CUDA library that TensorFlow loads")
    parser.add_argument(
        "--no-stack", action="store_true", help="ask TensorFlow for its libraries; any folder will do"
    )
    parser.add_argument("--progress", action="store_true", help="also report before each step, in case it aborts")
    arguments = parser.parse_args()
    if arguments.cpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    report = probe(arguments)
    print("\n" + json.dumps(report), flush=True)
    results = report["libraries"] + [check for device in report["devices"] for check in device["checks"]]
    return 0 if report["devices"] and not any(result["fault"] for result in results) else 1


if __name__ == "__main__":
    if main():
        # After a failed device creation, TensorFlow can hang in its exit handlers.
        os._exit(1)
