"""Every operation that works element by element, on each type's ordinary and edge values."""

import functools

import cases
import numpy as np
import tensorflow as tf
from cases import CASES, eager, fed, with_gradients
from tensorflow.python.framework import kernels, op_def_registry

UNARY = """Abs Acos Acosh Angle Asin Asinh Atan Atanh BesselI0e BesselI1e Ceil ComplexAbs Conj Cos
Cosh Digamma Elu Erf Erfc Exp Expm1 Floor Imag Inv Invert IsFinite IsInf IsNan LeakyRelu Lgamma Log
Log1p Neg OnesLike PopulationCount Real Reciprocal Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin
Sinh Softplus Softsign Sqrt Square Tan Tanh ZerosLike""".split()  # noqa: SIM905
BINARY = """Add AddV2 ApproximateEqual Atan2 BitwiseAnd BitwiseOr BitwiseXor Div DivNoNan Equal
FloorDiv FloorMod Greater GreaterEqual Igamma Igammac LeftShift Less LessEqual Maximum Minimum Mod
Mul MulNoNan NotEqual Polygamma Pow RealDiv RightShift SquaredDifference Sub TruncateDiv TruncateMod
Xdivy Xlogy Zeta""".split()  # noqa: SIM905
DIVISIONS = ("Div", "FloorDiv", "FloorMod", "Mod", "RealDiv", "TruncateDiv", "TruncateMod")
TYPES = ("float16", "float32", "float64", "int32", "int64", "uint8", "complex64")

ORDINARY = [0.3, 0.5, 0.9, 1.5, 2.0, 2.5, 7.0]
EDGES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, -2.5, 1e-20, 30.0, -30.0, 100.0, -100.0]
INTEGERS = [-7, -2, -1, 0, 1, 2, 3, 7]


def samples(op_type, dtype):
    """Returns lists of values by their names."""
    if "int" in dtype:
        without_zero = [number for number in INTEGERS if number]
        if op_type in DIVISIONS:
            return {"ordinary": without_zero, "empty": []}
        return {"ordinary": [0, 1, 2, 3], "edges": INTEGERS, "empty": []}
    if dtype == "complex64":
        return {"ordinary": [0.5 + 1j, -2 + 0.3j, 1, 0.2 - 0.7j], "empty": []}
    return {"ordinary": ORDINARY, "edges": EDGES, "empty": []}


def apply(op_def, values, dtype, gradients):
    """Kernels treat a full vector and the elements left over apart, so both get every value."""
    values = np.array(values).astype(dtype)
    if len(op_def.input_arg) == 1:
        inputs = [fed(np.tile(values, 2), dtype)]
    else:
        inputs = [fed(grid.ravel(), dtype) for grid in np.meshgrid(values, values, indexing="ij")]

    def function(*tensors):
        names = [argument.name for argument in op_def.input_arg]
        arguments = {name: tensors[index] for index, name in enumerate(names)}
        return getattr(tf.raw_ops, op_def.name)(**arguments)

    if gradients:
        return with_gradients(function, *inputs)[1]
    return function(*inputs)


def has_kernel(op_type, dtype):
    return any(
        tf.as_dtype(dtype).as_datatype_enum in constraint.allowed_values.list.type
        for kernel in kernels.get_registered_kernels_for_op(op_type).kernel
        for constraint in kernel.constraint
        if kernel.device_type == "CPU" and constraint.name == "T"
    )


def add_cases(op_def):
    for dtype in TYPES:
        if not has_kernel(op_def.name, dtype):
            continue
        for kind, values in samples(op_def.name, dtype).items():
            name = f"{op_def.name} {dtype} {kind}"
            CASES[name] = functools.partial(apply, op_def, values, dtype, False)
            if dtype != "float32":
                continue
            gradient = functools.partial(apply, op_def, values, dtype, True)
            CASES[f"{name} gradient"] = gradient
            for label in (name, f"{name} gradient"):
                CASES[label].__name__ = label
                CASES[f"{label} eager"] = eager(CASES[label])


for op_type in UNARY + BINARY:
    add_cases(op_def_registry.get_registered_ops()[op_type])
CASES["kernel of XLA's alone"] = lambda: tf.acos(fed(ORDINARY, "float16"))
cases.main()
