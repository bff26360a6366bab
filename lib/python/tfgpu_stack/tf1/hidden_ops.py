"""Operations that we add to a graph, and that must leave no trace in what a program computes.

A random operation's default seed is the number of operations before it, so ours are not counted.
Those of a correction are hidden further: the runtime sees them between an operation and its inputs,
while Python, and so the gradients and the exported graph, see the inputs that the program gave.
"""

import contextlib
from typing import Any, Dict, Iterator, List

from .corrections import CORRECTIONS, STATIC_SHAPES, Builder


class Additions:
    """What we have added to one graph."""

    def __init__(self) -> None:
        self.uncounted = 0
        # For each operation of a correction, the name of the operation that it corrects.
        self.owners: Dict[str, str] = {}
        # For each corrected operation, the positions of the inputs that were changed.
        self.changed_inputs: Dict[str, List[int]] = {}


def additions(graph: Any) -> Additions:
    """Returns what we have added to a graph."""
    if "_tfgpu_additions" not in vars(graph):
        graph._tfgpu_additions = Additions()
    found: Additions = graph._tfgpu_additions
    return found


@contextlib.contextmanager
def counted_as(graph: Any, count: int) -> Iterator[None]:
    """Has the operations that the block adds count as `count` towards later seeds."""
    expected_id = graph._last_id + count
    yield
    additions(graph).uncounted += graph._last_id - expected_id


def patch(ops: Any) -> None:
    """Has the module `tensorflow.python.framework.ops` correct each operation that it makes."""
    finish_operation = ops.Operation._control_flow_post_processing
    update_input = ops.Operation._update_input
    all_consumers = ops.Tensor.consumers
    all_operations = ops.Graph.get_operations

    # This is the last step for a new operation, whether it was built or imported.
    def finish_and_correct(operation: Any) -> None:
        finish_operation(operation)
        _restore_static_shape(ops, operation)
        _correct(ops, operation)

    def update_and_correct(operation: Any, index: int, tensor: Any) -> None:
        was_corrected = _remove_correction(ops, operation)
        update_input(operation, index, tensor)
        if was_corrected:
            _correct(ops, operation)

    def visible_consumers(tensor: Any) -> List[Any]:
        consumers: List[Any] = all_consumers(tensor)
        owners = additions(tensor.graph).owners
        if not any(consumer.name in owners for consumer in consumers):
            return consumers
        names = dict.fromkeys(owners.get(consumer.name, consumer.name) for consumer in consumers)
        operations = map(tensor.graph._get_operation_by_name_unsafe, names)
        return [found for found in operations if any(tensor is given for given in found.inputs)]

    def visible_operations(graph: Any) -> List[Any]:
        operations: List[Any] = all_operations(graph)
        owners = additions(graph).owners
        # A function's body is made from this list, and has to have the corrections in it.
        if not owners or graph.building_function:
            return operations
        return [operation for operation in operations if operation.name not in owners]

    def last_counted_id(graph: Any) -> Any:
        return graph._next_id_counter - additions(graph).uncounted

    ops.Operation._control_flow_post_processing = finish_and_correct
    ops.Operation._update_input = update_and_correct
    ops.Tensor.consumers = visible_consumers
    ops.Graph.get_operations = visible_operations
    ops.Graph._last_id = property(last_counted_id)


def _restore_static_shape(ops: Any, operation: Any) -> None:
    find_shape = STATIC_SHAPES.get(operation.type)
    if find_shape is None:
        return
    with counted_as(operation.graph, 0):
        shape = find_shape(_GraphBuilder(ops, operation), list(operation.inputs))
    operation.outputs[0].set_shape(shape)


def _correct(ops: Any, operation: Any) -> None:
    correction = CORRECTIONS.get(operation.type)
    if correction is None:
        return
    # Reading the inputs also makes the operation remember them, whatever the runtime is told.
    given = list(operation.inputs)
    with counted_as(operation.graph, 0):
        corrected = correction(_GraphBuilder(ops, operation), given)
    changed = [index for index, tensor in enumerate(corrected) if tensor is not given[index]]
    for index in changed:
        _connect(ops, corrected[index], operation, index)
    if changed:
        additions(operation.graph).changed_inputs[operation.name] = changed


def _remove_correction(ops: Any, operation: Any) -> bool:
    """Gives an operation its own inputs again, and returns whether it had others."""
    changed = additions(operation.graph).changed_inputs.pop(operation.name, [])
    for index in changed:
        _connect(ops, operation.inputs[index], operation, index)
    return bool(changed)


def _connect(ops: Any, tensor: Any, operation: Any, index: int) -> None:
    graph = operation.graph._c_graph
    ops.c_api.UpdateEdge(graph, tensor._as_tf_output(), operation._tf_input(index))


class _GraphBuilder(Builder):
    """Adds operations that run where and when `owner` does.

    It bypasses `create_op`, which would enter them in the loops and conditions that get exported.
    """

    def __init__(self, ops: Any, owner: Any) -> None:
        self._ops = ops
        self._owner = owner

    def apply(self, op_type: str, *inputs: Any) -> Any:
        return self._add(self._node_def(op_type), list(inputs), self._owner.control_inputs)

    def full_like(self, tensor: Any, value: float) -> Any:
        from tensorflow.python.framework import tensor_util

        dtype = tensor.dtype.base_dtype
        shape = self.apply("Shape", tensor)
        node_def = self._node_def("Const")
        node_def.attr["dtype"].type = dtype.as_datatype_enum
        node_def.attr["value"].tensor.CopyFrom(tensor_util.make_tensor_proto(value, dtype))
        # Only a control input puts a constant into the loop that its consumer is in.
        return self.apply("Fill", shape, self._add(node_def, [], [shape.op]))

    def select(self, condition: Any, chosen: Any, original: Any) -> Any:
        # The runtime connects only an input whose static shape fits the one before. This has none.
        node_def = self._node_def("PlaceholderWithDefault")
        node_def.attr["shape"].shape.unknown_rank = True
        return self._add(node_def, [self.apply("SelectV2", condition, chosen, original)], [])

    def _node_def(self, op_type: str) -> Any:
        name = f"{self._owner.name}/tfgpu_{op_type}_{self._owner.graph._next_id_counter}"
        node_def = self._ops._NodeDef(op_type, name)
        node_def.attr["_class"].list.s.append(f"loc:@{self._owner.name}".encode())
        return node_def

    def _add(self, node_def: Any, inputs: List[Any], control_inputs: List[Any]) -> Any:
        graph = self._owner.graph
        c_operation = self._ops._create_c_op(graph, node_def, inputs, control_inputs)
        added = self._ops.Operation(c_operation, graph)
        added._set_control_flow_context(self._owner._get_control_flow_context())
        additions(graph).owners[added.name] = self._owner.name
        return added.outputs[0]
