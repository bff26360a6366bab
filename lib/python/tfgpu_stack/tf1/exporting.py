"""Makes an exported graph the one that TensorFlow 1 would have written.

Its readers, such as a real TensorFlow 1, its Serving and OpenCV, refuse what they do not know. The
runtime adds the attributes that operations have gained since, and we add corrections.
"""

import functools
from typing import Any, Dict

from . import runtime
from .hidden_ops import additions


def patch(ops: Any) -> None:
    """Patches the one method through which every GraphDef, MetaGraph and SavedModel is written."""
    export = ops.Graph._as_graph_def

    @functools.wraps(export)
    def export_as_before(graph: Any, *arguments: Any, **options: Any) -> Any:
        graph_def, version = export(graph, *arguments, **options)
        _remove_corrections(graph, graph_def)
        _remove_new_attributes(graph_def.node)
        for function in graph_def.library.function:
            _remove_new_attributes(function.node_def)
        own_version = runtime.interface_versions()["GRAPH_DEF_VERSION"]
        graph_def.versions.producer = min(graph_def.versions.producer, own_version)
        return graph_def, version

    ops.Graph._as_graph_def = export_as_before


def _remove_corrections(graph: Any, graph_def: Any) -> None:
    """Importing the graph adds them again."""
    added = additions(graph)
    if not added.owners:
        return
    for position in reversed(range(len(graph_def.node))):
        node = graph_def.node[position]
        if node.name in added.owners:
            del graph_def.node[position]
            continue
        for index in added.changed_inputs.get(node.name, []):
            given = graph.get_operation_by_name(node.name).inputs[index]
            node.input[index] = given._as_node_def_input()


def _remove_new_attributes(nodes: Any) -> None:
    for node in nodes:
        for name, default in _new_attributes(node.op).items():
            if name in node.attr and node.attr[name] == default:
                del node.attr[name]


@functools.lru_cache(maxsize=None)
def _new_attributes(op_type: str) -> Dict[str, Any]:
    """Returns the defaults of the attributes that only the runtime's operation has."""
    from tensorflow.python.framework import op_def_registry

    old = op_def_registry.get_registered_ops().get(op_type)
    new = runtime.op_def(op_type)
    if old is None or new is None:
        return {}
    old_names = {attr.name for attr in old.attr}
    return {attr.name: attr.default_value for attr in new.attr if attr.name not in old_names}
