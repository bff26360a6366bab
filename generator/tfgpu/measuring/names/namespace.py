"""Puts a series' modules together as `import tensorflow` and `import keras` show them."""

import re

from tfgpu.measuring.names.modules import Modules
from tfgpu_cli.setup.code.api import MORE, UNMEASURED

# The packages that TensorFlow and Keras generate from their declared interfaces.
_GENERATED = re.compile(r"\.(_api|api|_tf_keras)\.")
_PUBLIC_KERAS = re.compile(r"keras\.(?!src\b)")
# Here only packages are listed. The names in their modules would be most of the table.
_INTERNAL = re.compile(r"keras\.src\b|tensorflow\.(?!python\.keras\b)")
# These repeat what is listed under another name.
_REPEATS = re.compile(r".*\.(api|compat\.v\d\.compat\.v\d)")
_TEST = re.compile(r".*_test|benchmarks|integration_test|include")
_ALIASES_OF_KERAS = ("initializers", "losses", "metrics", "optimizers")
# TensorBoard adds these to the second version of tf.summary.
_TENSORBOARD_SUMMARIES = ("audio", "histogram", "image", "scalar", "text")
# Keras 3 has this class under the names of Keras 2's optimizers, and it only raises.
_PLACEHOLDER = ".LegacyOptimizerWarning"
# Stands for a module that is there and has no names, as tf.compat.v1.layers under Keras 3.
_EMPTY = "<empty>"


class Namespace:
    """With `keras_2`, the package tf_keras takes the place of Keras."""

    def __init__(self, modules: Modules, keras_2: bool) -> None:
        self._modules = modules
        self._keras = "keras"
        if keras_2:
            self._keras = "tf_keras"
        # What TensorFlow attaches to a module as it is imported, with the module that it is.
        self._attached: dict[str, dict[str, str | None]] = {}
        self._members: dict[str, dict[str, str | None]] = {}

        own = "v2"
        if "tensorflow._api.v1" in modules:
            own = "v1"
        fronts = {
            "tensorflow": own,
            f"tensorflow._api.{own}.compat.v1": "v1",
            f"tensorflow._api.{own}.compat.v2": "v2",
        }
        for front, version in fronts.items():
            if front in modules:
                self._attach(front, version)

    def names(self) -> dict[str, frozenset[str]]:
        """Return the names of each module, by the path on which a program reaches it."""
        table: dict[str, frozenset[str]] = {}
        self._list("tensorflow", "tensorflow", table)
        if self._keras in self._modules:
            self._list("keras", self._keras, table)
        return table

    def _attach(self, front: str, version: str) -> None:
        """Note what the hand-written part of an __init__.py adds to its generated names."""
        source = self._modules.source(front)
        attached = self._attached.setdefault(front, {})
        if estimator := self._first_present(
            f"tensorflow_estimator.python.estimator.api._{version}.estimator",
            "tensorflow_estimator.python.estimator.api.estimator",
        ):
            attached["estimator"] = estimator
        keras = self._keras_interface(version)
        if keras:
            attached["keras"] = keras
        if keras and version == "v2":
            attached |= {name: f"{keras}.{name}" for name in _ALIASES_OF_KERAS}
        if keras and "__internal__.legacy.layers" in source:
            legacy = f"{keras}.__internal__.legacy"
            attached["layers"] = self._first_present(f"{legacy}.layers") or _EMPTY
            cells = self._first_present(f"{legacy}.rnn_cell") or _EMPTY
            self._attach_below(front, "nn", {"rnn_cell": cells})
        if "app.flags = flags" in source:
            self._attach_below(front, "app", {"flags": None})
        if "tensorboard.summary._tf" in source:
            self._attach_below(front, "summary", dict.fromkeys(_TENSORBOARD_SUMMARIES))

    def _attach_below(self, front: str, name: str, members: dict[str, str | None]) -> None:
        if module := self._first_present(*self._modules.bindings(front).targets.get(name, ())):
            self._attached.setdefault(module, {}).update(members)

    def _keras_interface(self, version: str) -> str | None:
        bundled = f"tensorflow.python.keras.api._{version}.keras"
        if "keras.api._v" not in self._modules.source("tensorflow").replace(".keras.api", ""):
            return self._first_present(bundled)
        return self._first_present(
            f"{self._keras}._tf_keras.keras", f"{self._keras}.api._{version}.keras", bundled
        )

    def _first_present(self, *candidates: str) -> str | None:
        return next((module for module in candidates if module in self._modules), None)

    def _list(self, path: str, module: str, table: dict[str, frozenset[str]]) -> None:
        members = dict(self._members_of(module))
        # A folder of TensorFlow's own may have the name of a generated module, as lite/ has.
        if path != module and path.startswith("tensorflow."):
            members = self._submodules(path) | members
        # tfgpu_stack/keras_2.py also gives tf-keras's inner modules the names that they once had.
        if path.startswith("keras") and module.startswith("tf_keras"):
            inner = path.replace("keras", "tf_keras.src", 1)
            members = self._submodules(inner) | members
        names = {"__name__"}
        for name, target in members.items():
            if (name.startswith("_") and name != "__version__") or _TEST.fullmatch(name):
                continue
            if target is None:
                names.add(name)
            elif self._is_listed(f"{path}.{name}", target):
                names.add(name)
                self._list(f"{path}.{name}", target, table)
            else:
                names.add(name + UNMEASURED)
        table[path] = frozenset(names)

    def _is_listed(self, path: str, module: str) -> bool:
        if _REPEATS.fullmatch(path) or path.count(".") > 8:
            return False
        if module == _EMPTY or _GENERATED.search(module):
            return True
        # Later releases of Keras 3 build tf.keras from their own public packages.
        if path.startswith("tensorflow.") and _PUBLIC_KERAS.match(module):
            return self._modules.is_package(module)
        is_at_home = path == re.sub(r"^tf_keras\b", "keras", module)
        return is_at_home and (self._modules.is_package(module) or not _INTERNAL.match(path))

    def _members_of(self, module: str) -> dict[str, str | None]:
        """Return a module's names, each with the module that it is, or None for another value."""
        if module in self._members:
            return self._members[module]
        # Modules import each other in circles, so this is filled where the others can see it.
        members = self._members[module] = {}
        if module == _EMPTY:
            return members
        members |= self._submodules(module)
        members |= self._attached.get(module, {})
        bindings = self._modules.bindings(module)
        for star in bindings.stars:
            if source := self._find(star):
                members |= self._members_of(source) | members
            else:
                members[MORE] = None
        if bindings.is_dynamic:
            members[MORE] = None
        for name, targets in bindings.targets.items():
            if any(target.endswith(_PLACEHOLDER) for target in targets):
                continue
            found = (self._find(target) for target in reversed(targets))
            members[name] = next(filter(None, found), members.get(name))
        members |= self._attached.get(module, {})
        return members

    def _submodules(self, module: str) -> dict[str, str | None]:
        return {name: f"{module}.{name}" for name in self._modules.submodules(module)}

    def _find(self, path: str) -> str | None:
        """Return the module that an import of `path` gives, if it gives one of ours."""
        if path.startswith("tensorflow.keras"):
            interface = self._attached["tensorflow"].get("keras")
            return self._first_present(path.replace("tensorflow.keras", str(interface), 1), path)
        return self._first_present(path)
