"""`tf.load_op_library`: loading a library, and Python functions for its operations."""

import inspect
import keyword
import re
from collections import namedtuple
from typing import Any, Callable, Dict, List

from .. import runtime

__all__ = ["GetPythonWrappers", "TF_LoadLibrary"]


def TF_LoadLibrary(path: str) -> Any:
    """Loads a library of operations. For one of TensorFlow 1's own, that is the runtime's."""
    return runtime.extension("python/_pywrap_tf_session").TF_LoadLibrary(runtime.counterpart(path))


def GetPythonWrappers(op_list: bytes) -> bytes:
    """Returns the source of a module that has a function for each of those operations.

    The runtime would write it for its own Python code, which is not in use.
    """
    return f"from {__name__} import wrappers\nglobals().update(wrappers({op_list!r}))".encode()


def wrappers(op_list: bytes) -> Dict[str, Callable[..., Any]]:
    """Returns the functions by their names, such as `zero_out` for ZeroOut."""
    from tensorflow.core.framework import op_def_pb2
    from tensorflow.python.framework import op_def_library, op_def_registry

    definitions = op_def_pb2.OpList.FromString(op_list)
    known = op_def_registry.get_registered_ops()
    new = [op_def for op_def in definitions.op if op_def.name not in known]
    op_def_registry.register_op_list(op_def_pb2.OpList(op=new))
    library = op_def_library.OpDefLibrary()
    library.add_op_list(definitions)
    return {_function_name(op_def.name): _wrapper(library, op_def) for op_def in definitions.op}


def _function_name(op_type: str) -> str:
    """Follows TensorFlow's rule, by which ThreeNN is `three_nn` and Conv3DFast `conv3d_fast`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", op_type)
    return _identifier(words.lower())


def _identifier(name: str) -> str:
    if keyword.iskeyword(name):
        return name + "_"
    return name


def _parameters(op_def: Any) -> List[inspect.Parameter]:
    """Returns the inputs, the attributes that the inputs do not settle, and `name`."""
    inferred = set()
    for argument in op_def.input_arg:
        inferred.update([argument.type_attr, argument.type_list_attr, argument.number_attr])
    attrs = [attr for attr in op_def.attr if attr.name not in inferred]
    required = [argument.name for argument in op_def.input_arg]
    required += [attr.name for attr in attrs if not attr.HasField("default_value")]
    optional = [attr.name for attr in attrs if attr.HasField("default_value")] + ["name"]

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(_identifier(name), kind) for name in required]
    parameters += [inspect.Parameter(_identifier(name), kind, default=None) for name in optional]
    return parameters


def _wrapper(library: Any, op_def: Any) -> Callable[..., Any]:
    from tensorflow.python.eager import context, def_function

    signature = inspect.Signature(_parameters(op_def))
    output_names = [argument.name for argument in op_def.output_arg]
    outputs_class: Any = namedtuple(op_def.name, output_names, rename=True)  # type: ignore[misc]

    def add_to_graph(*arguments: Any, **options: Any) -> Any:
        given = signature.bind(*arguments, **options)
        # The library takes None for an attribute's default.
        given.apply_defaults()
        result = library.apply_op(op_def.name, **given.arguments)
        if len(output_names) > 1:
            return outputs_class(*result)
        return result

    def call(*arguments: Any, **options: Any) -> Any:
        if context.executing_eagerly():
            return def_function.function(add_to_graph, autograph=False)(*arguments, **options)
        return add_to_graph(*arguments, **options)

    call.__name__ = _function_name(op_def.name)
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
