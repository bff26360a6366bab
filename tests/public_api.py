"""Lists what a program can use of a module: its functions, classes and constants, and their parameters.

Run with a release's generator on PYTHONPATH, this prints that release's tests/released/*/api.json.
"""

import importlib
import inspect
import json
import pkgutil
import re


def parameters(value):
    """As `name`, `*name` for a keyword-only one, and with `=` behind an optional one."""
    try:
        listed = inspect.signature(value).parameters.values() if callable(value) else []
    except ValueError:
        return []
    plain = [p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [
        "*" * (p.kind is p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty) for p in plain
    ]


def defined_in(module):
    source = inspect.getsource(module)
    names = re.findall(r"^(?:def |class )?([A-Za-z]\w*)(?:[(:]| =)", source, re.MULTILINE)
    for name in [*names, *getattr(module, "__all__", [])]:
        if hasattr(module, name):
            value = getattr(module, name)
            yield name, parameters(value)
            for member in vars(value) if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    yield f"{name}.{member}", parameters(getattr(value, member))


if __name__ == "__main__":
    package = importlib.import_module("tfgpu")
    modules = [
        each.name
        for each in pkgutil.walk_packages(package.__path__, "tfgpu.")
        if "__" not in each.name
    ]
    rows = [
        f"{json.dumps(name)}: {json.dumps(dict(defined_in(importlib.import_module(name))))}"
        for name in modules
    ]
    print("{\n" + ",\n".join(rows) + "\n}")
