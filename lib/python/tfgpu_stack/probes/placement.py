"""Proves that TensorFlow computes on the GPU, and prints what it saw as one line of JSON. Python 3.6 and later.

TensorFlow falls back to the CPU without a word, and folds constants before it places anything. So soft placement is
off, the inputs are fed at run time, and both the device and the value of each result are checked.
"""

import argparse
import json
import os
import re
import sys
from typing import Any, Dict, List, Optional, Tuple

import cards
import first_use
import kernel_checks
import libraries
from kernel_checks import Check

Result = Dict[str, Any]


def checks(tf: Any, adapted: bool = False) -> List[Check]:
    """XLA does not run on the cards that wheels are adapted for."""
    more = kernel_checks.for_adapted_wheels if adapted else kernel_checks.for_xla
    return kernel_checks.for_every_stack(tf) + more(tf)


def is_eager(tf: Any) -> bool:
    return int(tf.__version__.split(".")[0]) >= 2


def session_config(tf: Any) -> Any:
    config = tf.ConfigProto(allow_soft_placement=False)
    config.gpu_options.allow_growth = True
    return config


def list_gpus(tf: Any) -> List[Tuple[str, str]]:
    """Each GPU's device name, and the card's. Memory is taken as it is needed, so that a 1 GB card is enough."""
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    if is_eager(tf):
        # 2.0 has the list only under `experimental`, and before 2.3 TensorFlow does not tell a card's name.
        describe: Any = getattr(tf.config.experimental, "get_device_details", lambda _: {})
        details = [describe(each) for each in tf.config.experimental.list_physical_devices("GPU")]
        return [
            (f"/GPU:{number}", each.get("device_name", "")) for number, each in enumerate(details)
        ]
    from tensorflow.python.client import device_lib

    # The first session fixes how memory is allocated.
    tf.Session(config=session_config(tf)).close()
    cards = [
        each.physical_device_desc
        for each in device_lib.list_local_devices()
        if each.device_type == "GPU"
    ]
    return [
        (f"/gpu:{number}", "".join(re.findall(r"name: ([^,]*)", card)))
        for number, card in enumerate(cards)
    ]


def run_eagerly(tf: Any, check: Check, device: str) -> Tuple[str, Any]:
    tf.config.set_soft_device_placement(False)
    function = tf.function(check.function, jit_compile=True) if check.compiled else check.function
    with tf.device(device):
        result = function(*[tf.constant(value) for value in check.inputs])
    return result.device, result.numpy()


def run_in_graph(tf: Any, check: Check, device: str) -> Tuple[str, Any]:
    with tf.Graph().as_default():
        inputs = [tf.placeholder(tf.float32, shape(value)) for value in check.inputs]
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
    placed = [
        node.device
        for graph in trace.partition_graphs
        for node in graph.node
        if node.op == result.op.type
    ]
    return (placed[0] if placed else "no device"), value


def shape(value: Any) -> List[int]:
    return [len(value), *shape(value[0])] if isinstance(value, list) else []


def short_name(device: str) -> str:
    return ":".join(device.upper().replace("/", ":").split(":")[-2:])


class Misplaced(Exception):
    pass


def run(tf: Any, check: Check, device: str) -> List[float]:
    placed, value = (run_eagerly if is_eager(tf) else run_in_graph)(tf, check, device)
    if short_name(placed) != short_name(device):
        raise Misplaced(f"it ran on {short_name(placed)}, not on {short_name(device)}")
    return list(value.flatten().tolist())


def fault(tf: Any, check: Check, device: str) -> Optional[str]:
    try:
        return check.fault(run(tf, check, device))
    except Misplaced as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def check_libraries(tf: Any, arguments: argparse.Namespace) -> List[libraries.Result]:
    names, homes = arguments.library, [arguments.keg]
    folders = libraries.search_path() if names else []
    if arguments.no_stack:
        if not tf.test.is_built_with_cuda():
            raise ValueError(f"TensorFlow {tf.__version__} here is a build without CUDA")
        # CUDA may be anywhere then. A library that is loaded already need not be on the search path.
        folders = [
            *libraries.search_path(),
            *libraries.system_folders(),
            *map(os.path.dirname, libraries.loaded()),
        ]
        names, homes = libraries.needed_by(tf, folders), [os.sep]
    # First, as loading them all here could supply what cuDNN would not find by itself.
    at_first_use = first_use.check(names, folders, homes)
    loading = libraries.resolve(names, folders, homes)
    told = {each["fault"] for each in loading if each["fault"]}
    return loading + [each for each in at_first_use if each["fault"] not in told]


def probe(arguments: argparse.Namespace) -> Result:
    report: Result = {
        "tensorflow": None,
        "error": None,
        "libraries": [],
        "devices": [],
        "cards": None,
    }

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
        for check in checks(tf, arguments.adapted):
            name = check.title(on_gpu=not arguments.cpu)
            begin(f"{name} on {short_name(device)}")
            results.append({"name": name, "fault": fault(tf, check, device)})
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cpu", action="store_true", help="check the values on the CPU, and no placement"
    )
    parser.add_argument(
        "--keg", default=sys.prefix, help="the folder that each --library has to come from"
    )
    parser.add_argument(
        "--library", action="append", default=[], help="a CUDA library that TensorFlow loads"
    )
    parser.add_argument(
        "--no-stack",
        action="store_true",
        help="ask TensorFlow for its libraries; any folder will do",
    )
    parser.add_argument(
        "--adapted", action="store_true", help="also check what adapting a wheel could break"
    )
    parser.add_argument(
        "--progress", action="store_true", help="also report before each step, in case it aborts"
    )
    arguments = parser.parse_args()
    if arguments.cpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    report = probe(arguments)
    print("\n" + json.dumps(report), flush=True)
    results = report["libraries"] + [
        check for device in report["devices"] for check in device["checks"]
    ]
    return 0 if report["devices"] and not any(result["fault"] for result in results) else 1


if __name__ == "__main__":
    if main():
        # After a failed device creation, TensorFlow can hang in its exit handlers.
        os._exit(1)
