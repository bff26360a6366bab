"""Puts the updates of standalone Keras's optimizers in order.

They change the weights while gradients still read them, and the count of steps while the learning
rate reads it. Who wins depends on the threads and on how long each operation took before, so
TensorFlow 1 has no one result to copy. Here every read comes first, as the algorithms define it.
"""

import functools
from typing import Any, Callable, List

from .hidden_ops import counted_as

Method = Callable[..., Any]


def patch(optimizers: Any) -> None:
    """Patches the module `keras.optimizers`. A project's own optimizers inherit `get_gradients`."""
    wrappers = {"get_gradients": _finishing_all_gradients, "get_updates": _counting_last}
    for optimizer in _own_classes(optimizers):
        for name, wrap in wrappers.items():
            if name in vars(optimizer):
                setattr(optimizer, name, wrap(getattr(optimizer, name)))


def _own_classes(module: Any) -> List[type]:
    """Returns the classes that a module defines, each once though it has several names."""
    classes = {value for value in vars(module).values() if isinstance(value, type)}
    return [found for found in classes if found.__module__ == module.__name__]


def _finishing_all_gradients(get_gradients: Method) -> Method:
    """Has no gradient be ready, and so no weight change, before the loss and all others are."""

    @functools.wraps(get_gradients)
    def get_gated_gradients(optimizer: Any, loss: Any, params: Any) -> Any:
        from tensorflow.python.ops import control_flow_ops, variables
        from tensorflow.python.util import nest

        gradients = get_gradients(optimizer, loss, params)
        # The readers of a resource variable, which later Keras uses, keep the value that they read.
        if not any(isinstance(weight, variables.RefVariable) for weight in nest.flatten(params)):
            return gradients
        if all(gradient is None for gradient in gradients):
            return gradients
        losses = nest.flatten(loss)
        with counted_as(losses[0].graph, 0):
            return control_flow_ops.tuple(gradients, "tfgpu_gradients", control_inputs=losses)

    return get_gated_gradients


def _counting_last(get_updates: Method) -> Method:
    """Has the count of steps, which is the first of the updates, wait for those that read it."""

    @functools.wraps(get_updates)
    def get_ordered_updates(*arguments: Any, **options: Any) -> Any:
        updates = get_updates(*arguments, **options)
        for update in updates[:1]:
            # The updates of Keras's other backends are no operations of TensorFlow.
            increment = getattr(update, "op", None)
            if increment is not None and increment.type in ("AssignAdd", "AssignAddVariableOp"):
                increment._add_control_inputs(_later_readers(increment))
        return updates

    return get_ordered_updates


def _later_readers(increment: Any) -> List[Any]:
    """Returns the casts of a count that were built after its increment."""
    users = increment.inputs[0].consumers()
    values = [user.outputs[0] for user in users if user.type in ("Identity", "ReadVariableOp")]
    readers = [reader for value in values for reader in value.consumers()]
    # An earlier one belongs to another training step that shares the optimizer.
    return [reader for reader in readers if reader.type == "Cast" and reader._id > increment._id]
