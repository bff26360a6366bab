"""Keeps the import paths of released versions working."""

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from types import ModuleType

# The first release had these modules at the top of `tfgpu`. A package's modules move with it.
_LAYERS = {
    "files": "assets document output tap templating yaml_tree",
    "model": "capability facts julia lockfile matrix recipe stack version",
    "judging": "choice plan request sentences verdicts",
    "writing": "formulae pages rendering",
    "measuring": "clients download inspection kernels locking outdated",
}
# Old path => the modules that hold its names now.
MOVED: "dict[str, tuple[str, ...]]" = {
    **{name: (f"{layer}.{name}",) for layer, names in _LAYERS.items() for name in names.split()},
    "casks": ("writing.casks", "model.macos"),
    "commands": tuple(
        f"cli.commands.{n}" for n in ("render", "check", "explain", "lock", "outdated", "kernels")
    ),
    "diagnoses": ("writing.diagnoses", "model.diagnoses"),
    "gpus": ("writing.gpus", "model.gpus"),
    "rules": ("judging.rules", "judging.editions"),
}


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """An old path gives the very module that replaced it, or a module with the names of all its parts."""

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> "importlib.machinery.ModuleSpec | None":
        return importlib.util.spec_from_loader(fullname, self) if _successors(fullname) else None

    def exec_module(self, module: ModuleType) -> None:
        parts = [importlib.import_module(name) for name in _successors(module.__name__)]
        if len(parts) == 1:
            sys.modules[module.__name__] = parts[0]
        else:
            vars(module).update(
                {k: v for part in parts for k, v in vars(part).items() if not k.startswith("__")}
            )


def _successors(name: str) -> "list[str]":
    package, _, below = name.partition(".")
    old, dot, rest = below.partition(".")
    return (
        [f"{package}.{new}{dot}{rest}" for new in MOVED.get(old, ())] if package == "tfgpu" else []
    )
