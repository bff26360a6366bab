"""Reads which names the modules of some wheels bind, without importing them.

Every branch that can run counts and no `del` does, so a doubt makes a name present, not missing.
"""

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from tfgpu_cli.setup.code import imports, statements
from tfgpu_cli.setup.code.blocks import Blocks
from tfgpu_cli.text import decode

_DEFINITION = re.compile(r"\n *(?:def|class) +(\w+)")
_ASSIGNMENT = re.compile(r"\n *+((?:\w++ *+[=,] *+)*\w++) *+(?::[^=\n]*+)?=(?!=)")
_CONTRIB = re.compile(r"tensorflow(_core)?/contrib/layers/__init__\.py")
_FOR_TYPE_CHECKERS = re.compile(r"\n *+if [\w.]*TYPE_CHECKING:")
_IS_DYNAMIC = re.compile(r"\ndef __getattr__|globals\(\)(\[|\.update)")


class Bindings(NamedTuple):
    """`targets` has, for each name, the dotted paths that it was imported from, in order."""

    targets: dict[str, list[str]]
    stars: list[str]
    is_dynamic: bool


class Modules:
    """The modules in the files of some wheels, by their dotted names."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._sources: dict[str, bytes] = {}
        self._children: dict[str, set[str]] = {}
        self._packages: set[str] = set()
        has_contrib = any(map(_CONTRIB.fullmatch, files))
        # Some series are in tensorflow_core/, behind a tensorflow/__init__.py that only forwards.
        for path in sorted(files, key=lambda path: path.startswith("tensorflow_core/")):
            parts = re.sub(r"^tensorflow_core/", "tensorflow/", path).split(".")[0].split("/")
            # A wheel without contrib may still hold a few stray files of it.
            if parts[:2] == ["tensorflow", "contrib"] and not has_contrib:
                continue
            if parts[-1] == "__init__":
                parts.pop()
                self._packages.add(".".join(parts))
            self._sources[".".join(parts)] = files[path]
            for depth in range(1, len(parts)):
                self._children.setdefault(".".join(parts[:depth]), set()).add(parts[depth])
        self.bindings = functools.cache(self._read)

    def __contains__(self, module: str) -> bool:
        return module in self._sources or module in self._children

    def is_package(self, module: str) -> bool:
        return module in self._packages or module in self._children

    def submodules(self, module: str) -> set[str]:
        return self._children.get(module, set())

    def source(self, module: str) -> str:
        return decode(self._sources.get(module, b"")).replace("\r\n", "\n")

    def _read(self, module: str) -> Bindings:
        code = statements.from_source(self.source(module))
        blocks = Blocks(code)
        for_type_checkers = statements.outermost_blocks(code, _FOR_TYPE_CHECKERS)
        found = Bindings({}, [], bool(_IS_DYNAMIC.search(code)))

        def is_global(offset: int) -> bool:
            return offset not in blocks.functions and offset not in blocks.classes

        for definition in _DEFINITION.finditer(code):
            # The offset is that of the line end before it, which is outside its own block.
            if is_global(definition.start()):
                found.targets.setdefault(definition[1], [])
        for assignment in _ASSIGNMENT.finditer(code):
            if is_global(assignment.end()):
                for name in re.findall(r"\w+", assignment[1]):
                    found.targets.setdefault(name, [])
        for entry in imports.find(code):
            if is_global(entry.offset) and entry.offset not in for_type_checkers:
                target = self._absolute(module, entry.target)
                if entry.alias:
                    found.targets.setdefault(entry.alias, []).append(target)
                else:
                    found.stars.append(target)
        return found

    def _absolute(self, module: str, path: str) -> str:
        rest = path.lstrip(".")
        levels_up = len(path) - len(rest)
        if not levels_up:
            return path
        parts = module.split(".")
        if self.is_package(module):
            parts.append("__init__")
        return ".".join([*parts[:-levels_up], *filter(None, [rest])])
