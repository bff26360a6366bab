"""Prints, as JSON, what the TensorFlow beside this Python really has. Runs on Python 3.6.

`public` are the names that its generated modules list. `present` are those of the names on
standard input that an import or an attribute reaches.
"""

import importlib
import json
import sys
import types


def reach(name):
    parts = name.split(".")
    value = importlib.import_module(parts[0])
    for length, part in enumerate(parts[1:], 2):
        try:
            value = getattr(value, part)
        except AttributeError:
            value = importlib.import_module(".".join(parts[:length]))
    return value


def is_present(name):
    try:
        reach(name)
    except Exception:
        return False
    return True


def public(name):
    for part in dir(reach(name)):
        child = f"{name}.{part}"
        if part.startswith("_") or (".compat.v" in name and part == "compat"):
            continue
        if is_present(child):
            yield child
            value = reach(child)
            if isinstance(value, types.ModuleType) and child.count(".") < 6:
                file = getattr(value, "__file__", None) or ""
                if any(folder in file for folder in ("/_api/", "/api/", "/_tf_keras/")):
                    yield from public(child)


asked = json.load(sys.stdin)
listed = [*public("tensorflow"), *public("tensorflow.keras"), *public("keras")]
print(json.dumps({"public": listed, "present": list(filter(is_present, asked))}))
