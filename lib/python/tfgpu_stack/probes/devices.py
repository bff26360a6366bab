"""Runs a check on one of TensorFlow's devices, in any release, and with no settings of its own.

TensorFlow falls back to the CPU without a word, and folds constants before it places anything.
So soft placement is off, the inputs are fed at run time, and the result's device is checked.
"""

import re
from typing import Any, List, NamedTuple, Optional, Tuple

from .kernel_checks import Check


class Device(NamedTuple):
    name: str
    card: str = ""

    @property
    def short_name(self) -> str:
        return _short_name(self.name)


CPU = Device("/cpu:0")


class Misplaced(Exception):
    pass


def is_eager(tf: Any) -> bool:
    return int(tf.__version__.split(".")[0]) >= 2


def open_session(v1: Any) -> Any:
    """`v1` is TensorFlow 1's interface. The card's memory is taken as in the user's program."""
    return v1.Session(config=v1.ConfigProto(allow_soft_placement=False))


def list_gpus(tf: Any) -> List[Device]:
    if is_eager(tf):
        # 2.0 has the list only under `experimental`. Before 2.3, no card's name is told.
        config = tf.config.experimental
        describe: Any = getattr(config, "get_device_details", lambda _: {})
        return [
            Device(f"/GPU:{number}", describe(gpu).get("device_name", ""))
            for number, gpu in enumerate(config.list_physical_devices("GPU"))
        ]
    from tensorflow.python.client import device_lib

    gpus = [device for device in device_lib.list_local_devices() if device.device_type == "GPU"]
    return [
        Device(f"/gpu:{number}", "".join(re.findall(r"name: ([^,]*)", gpu.physical_device_desc)))
        for number, gpu in enumerate(gpus)
    ]


def compute(tf: Any, check: Check, device: Device) -> List[float]:
    """Returns the result's values. Raises Misplaced if they come from another device."""
    if is_eager(tf):
        placed, values = _compute_eagerly(tf, check, device.name)
    else:
        placed, values = _compute_in_graph(tf, check, device.name)
    if _short_name(placed) != device.short_name:
        raise Misplaced(f"it ran on {_short_name(placed)}, not on {device.short_name}")
    return list(values.flatten().tolist())


def wrong_result(tf: Any, check: Check, device: Device) -> Optional[str]:
    """Returns what is wrong with the result's values or device. TensorFlow's errors are raised."""
    try:
        return check.fault(compute(tf, check, device))
    except Misplaced as error:
        return str(error)


def _compute_eagerly(tf: Any, check: Check, device: str) -> Tuple[str, Any]:
    tf.config.set_soft_device_placement(False)
    function = check.function
    if check.compiled:
        function = tf.function(function, jit_compile=True)
    with tf.device(device):
        result = function(*[tf.constant(value) for value in check.inputs])
    return result.device, result.numpy()


def _compute_in_graph(tf: Any, check: Check, device: str) -> Tuple[str, Any]:
    with tf.Graph().as_default():
        inputs = [tf.placeholder(tf.float32, _shape(value)) for value in check.inputs]
        with tf.device(device):
            result = check.function(*inputs)
        feeds = dict(zip(inputs, check.inputs))
        trace = tf.RunMetadata()
        with open_session(tf) as session:
            if not hasattr(tf.RunOptions(), "output_partition_graphs"):
                # The first releases cannot tell. They run the operation there, or not at all.
                return device, session.run(result, feeds)
            options = tf.RunOptions(output_partition_graphs=True)
            values = session.run(result, feeds, options=options, run_metadata=trace)
    for graph in trace.partition_graphs:
        for node in graph.node:
            if node.op == result.op.type:
                return node.device, values
    return "no device", values


def _shape(value: Any) -> List[int]:
    if not isinstance(value, list):
        return []
    return [len(value), *_shape(value[0])]


def _short_name(device: str) -> str:
    """Returns GPU:0 for each of /gpu:0 and /job:localhost/replica:0/task:0/device:GPU:0."""
    return ":".join(device.upper().replace("/", ":").split(":")[-2:])
