"""Reads what `programs/cases.py` wrote, and says where two runs differ."""

import json
import math
import re

# Relative and absolute. The two releases round differently, and approximate some functions.
TOLERANCES = {"float16": (4e-3, 2e-3), "bfloat16": (2e-2, 1e-2), "float64": (1e-6, 1e-9)}
FLOAT32_TOLERANCE = (1e-4, 1e-5)
# These only fill places in the operation's signature.
UNUSED_OUTPUTS = re.compile(r":[34] \(FusedBatchNormGrad")


def read(path):
    """Returns each case's result by its name."""
    return {result["case"]: result for result in map(json.loads, path.read_text().splitlines())}


def differences(real, ours):
    """Returns a sentence for each case whose results differ."""
    found = {name: _difference(result, ours[name]) for name, result in real.items()}
    return {name: sentence for name, sentence in found.items() if sentence}


def _difference(real, ours):
    if "error" in real or "error" in ours:
        if real.get("error") == ours.get("error"):
            return None
        return f"{_outcome(real)} became {_outcome(ours)}"
    if len(real["outputs"]) != len(ours["outputs"]):
        return f"{len(real['outputs'])} outputs became {len(ours['outputs'])}"
    for index, (old, new) in enumerate(zip(real["outputs"], ours["outputs"], strict=True)):
        if (old["dtype"], old["shape"]) != (new["dtype"], new["shape"]):
            return (
                f"output {index}: {old['dtype']}{old['shape']} became {new['dtype']}{new['shape']}"
            )
        changes = [
            f"[{position}] {before} became {after}"
            for position, (before, after) in enumerate(
                zip(old["values"], new["values"], strict=True)
            )
            if not _agree(before, after, old["dtype"])
        ]
        if changes:
            return f"output {index}, {len(changes)} values: {', '.join(changes[:5])}"
    return _lost_static_shape(real["static_shapes"], ours["static_shapes"])


def _lost_static_shape(real, ours):
    """Knowing more of a shape does no harm. Replacements have tensors of other names."""
    for name, old in real.items():
        new = ours.get(name, old)
        if UNUSED_OUTPUTS.search(name):
            continue
        if old is not None and not _knows_as_much(new, old):
            return f"the static shape of {name} was {old}, and is {new}"
    return None


def _knows_as_much(new, old):
    if new is None or len(new) != len(old):
        return False
    return all(size in (None, new[axis]) for axis, size in enumerate(old))


def _outcome(result):
    if "error" in result:
        return f"{result['error']}({result['message']})"
    return "values"


def _agree(before, after, dtype):
    if not isinstance(before, float):
        return before == after
    if math.isnan(before) or math.isnan(after):
        return math.isnan(before) and math.isnan(after)
    relative, absolute = TOLERANCES.get(dtype, FLOAT32_TOLERANCE)
    return math.isclose(before, after, rel_tol=relative, abs_tol=absolute)
