"""Writes every public name under `tf` and `tf.contrib` that resolves, as a JSON list."""

import importlib
import json
import pkgutil
import sys
import types

import tensorflow as tf


def is_ours(module):
    return module.__name__.startswith(("tensorflow", "tensorboard"))


def names_under(module, path, ancestors):
    for attribute in dir(module):
        if attribute.startswith("_"):
            continue
        value = getattr(module, attribute)
        yield f"{path}.{attribute}"
        is_public_module = isinstance(value, types.ModuleType) and is_ours(value)
        # Some packages forget to hide the internal modules that they import.
        if not is_public_module or ".python." in value.__name__.replace("python.keras.api", ""):
            continue
        if attribute not in ancestors and len(ancestors) < 5:
            yield from names_under(value, f"{path}.{attribute}", [*ancestors, attribute])


names = set(names_under(tf, "tf", ["pywrap_tensorflow", "contrib"]))
names.update(names_under(tf.estimator, "tf.estimator", []))
importlib.import_module("tensorflow.contrib")
found = [package.name for package in pkgutil.iter_modules(tf.contrib.__path__) if package.ispkg]
for package in found:
    try:
        module = importlib.import_module(f"tensorflow.contrib.{package}")
    except (ImportError, tf.errors.NotFoundError):
        # Some do not load in the official wheel either.
        continue
    names.update(names_under(module, f"tf.contrib.{package}", [package]))
for package in dir(tf.contrib):
    module = getattr(tf.contrib, package)
    if isinstance(module, types.ModuleType) and not package.startswith("_"):
        names.update(names_under(module, f"tf.contrib.{package}", [package]))
with open(sys.argv[1], "w") as file:
    json.dump(sorted(names), file)
