"""The operations that contrib kept in libraries of its own, which the runtime cannot load.

Each has a replacement made of core operations, or raises an error that names it.
"""

import functools
import importlib
import inspect
from typing import Any, Callable

from .. import hidden_ops, runtime

# The module that has each operation's replacement, under the name of the operation's function.
REPLACEMENTS = {
    "AdjustHsvInYiq": "images",
    "BipartiteMatch": "matching",
    "GatherTree": "beam_search",
    "ImageConnectedComponents": "matching",
    "ImageProjectiveTransform": "images",
    "MaskedMatmul": "factorization",
    "ObtainNext": "variables",
    "PeriodicResample": "resampling",
    "ReduceSliceMax": "slices",
    "ReduceSliceMin": "slices",
    "ReduceSliceProd": "slices",
    "ReduceSliceSum": "slices",
    "Resampler": "resampling",
    "SparseFeatureCross": "crosses",
    "SparseFeatureCrossV2": "crosses",
    "WALSComputePartialLhsAndRhs": "factorization",
    "ZeroInitializer": "variables",
    "ZeroVarInitializer": "variables",
}
# The others run on the CPU, since a GPU lacks kernels for some of what they are made of.
MODULES_FOR_ANY_DEVICE = ("images", "resampling", "variables")


class MissingLibrary:
    """Stands for a library of contrib's. Nearly all of contrib loads one only for its kernels."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return _refusal(name)


def patch_loader(loader: Any) -> None:
    """Patches `tf.contrib.util.loader`, through which projects load their own libraries too."""
    load = loader.load_op_library

    @functools.wraps(load)
    def load_unless_contribs(path: str) -> Any:
        if runtime.counterpart(path).startswith(runtime.path("contrib", "")):
            return MissingLibrary()
        return load(path)

    loader.load_op_library = load_unless_contribs


def patch_operations(module: Any) -> None:
    """Patches a generated module's functions for the operations that the runtime lacks."""
    function_names = {name.replace("_", ""): name for name in vars(module) if name.islower()}
    for op_type in module._op_def_lib._ops:
        if runtime.op_def(op_type) is not None:
            continue
        name = function_names[op_type.lower().replace("_", "")]
        generated = getattr(module, name)
        if op_type in REPLACEMENTS:
            function = _replacement(module._op_def_lib._ops[op_type].op_def, generated)
        else:
            function = _refusal(op_type)
        setattr(module, name, functools.wraps(generated)(function))


def _refusal(op_type: str) -> Callable[..., Any]:
    def refuse(*arguments: Any, **options: Any) -> Any:
        raise NotImplementedError(
            f"tfgpu: the operation {op_type} of tf.contrib has no kernel here. On this card "
            f"TensorFlow 1 computes with the kernels of {runtime.version()}, which lack it. Run "
            "this part of the program with the official TensorFlow 1 on the CPU."
        )

    return refuse


def _replacement(op_def: Any, generated: Any) -> Callable[..., Any]:
    """Returns a function that takes the generated one's arguments, and builds the replacement."""
    module_name = REPLACEMENTS[op_def.name]
    device = "/device:CPU:0"
    if module_name in MODULES_FOR_ANY_DEVICE:
        device = ""

    def replace(*arguments: Any, **options: Any) -> Any:
        from tensorflow.python.framework import ops
        from tensorflow.python.util import nest

        module = importlib.import_module(f"{__name__}.{module_name}")
        bound = inspect.signature(generated).bind(*arguments, **options)
        bound.apply_defaults()
        given = dict(bound.arguments)
        with ops.name_scope(given.pop("name"), op_def.name, nest.flatten(given)):
            for argument in op_def.input_arg:
                given[argument.name] = _as_input(argument, given[argument.name])
            with hidden_ops.counted_as(ops.get_default_graph(), 1), ops.device(device):
                return getattr(module, generated.__name__)(**given)

    return replace


def _as_input(argument: Any, value: Any) -> Any:
    """Converts a value as the real operation would have, for the input that `argument` defines."""
    from tensorflow.python.framework import ops

    dtype = argument.type or None
    if argument.number_attr or argument.type_list_attr:
        return ops.internal_convert_n_to_tensor(value, dtype)
    return ops.internal_convert_to_tensor(value, dtype, as_ref=argument.is_ref)
