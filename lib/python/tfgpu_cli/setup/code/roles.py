"""Tells a project's main code from its side scripts, and how surely each file is run."""

import enum
import functools
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tfgpu_cli.setup.code import facts
from tfgpu_cli.setup.code.facts import Facts

# For each file, the project's files that it imports, each with the import's condition.
Graph = Mapping[str, Mapping[str, int]]


class Role(NamedTuple):
    """`condition` is that of the surest chain of imports that leads to the file.

    A start is a main file that is run or imported from outside, and not only by the project.
    """

    is_main: bool
    condition: int
    is_start: bool
    uses_tensorflow: bool


class _Kind(enum.IntEnum):
    """A kind is main code only where those before it make no program."""

    PROGRAM = enum.auto()
    EXAMPLE = enum.auto()
    TOOL = enum.auto()
    OTHER_FRAMEWORK = enum.auto()
    SUPPORT = enum.auto()


_FOLDERS = {
    _Kind.SUPPORT: re.compile(
        r"""
        (.*[-_])?(tests?|testing) | unittests? | test[-_]?(data|suite|cases) | docs? | doc[-_].*
        | documentation | (third|3rd)[-_]?party | _?vendor(ed|s)? | extern(als?)? | deps
        | submodules | build | dist | ci | docker | old | legacy | deprecated | archived? | backup
        """,
        re.VERBOSE,
    ),
    _Kind.TOOL: re.compile(r"(.*[-_])?(tools?|scripts?|benchmarks?|benchmarking)|bin|misc|dev"),
    _Kind.EXAMPLE: re.compile(
        r"(.*[-_])?(examples?|samples?|demos?|tutorials?|notebooks?)|colabs?|recipes|playground"
    ),
}
# A plain test.py is left out: beside train.py, it evaluates the model.
_SUPPORT_FILE = re.compile(
    r"(tests?_.*|.*_(tests?|benchmark)|tests|conftest|setup|setup_.*|.*_setup|versioneer"
    r"|noxfile|fabfile|dodo|hubconf)\.py"
)
_TENSORFLOW = re.compile(r"(tensorflow|keras)(_\w+)?|tf_\w+|sonnet|tflearn|tensorlayer|tensorpack")
_OTHER_FRAMEWORKS = {
    *("torch", "torchvision", "torchaudio", "pytorch_lightning", "lightning", "fastai", "timm"),
    *("jax", "flax", "haiku", "mxnet", "paddle", "mindspore", "mlx", "oneflow"),
    *("caffe", "caffe2", "chainer", "cntk", "theano", "lasagne"),
}
_OTHER_BACKENDS = ("torch", "pytorch", "jax", "paddle", "mxnet", "mlx")
_NAMES_OTHER_FRAMEWORK = re.compile(rf"(?<![a-z])({'|'.join(_OTHER_BACKENDS)})(?![a-z])")


def with_other_backends_guarded(graph: Graph) -> Graph:
    """Makes the imports of a module such as `backend.jax` optional, beside `backend.tensorflow`.

    Such a package chooses one as it runs, and `from backend import jax` then gives a variable.
    """
    others = set()
    for name in graph:
        for ending in ("/__init__.py", ".py"):
            if f"/{name}".endswith(f"/tensorflow{ending}"):
                folder = name.removesuffix(f"tensorflow{ending}")
                others |= {f"{folder}{backend}{ending}" for backend in _OTHER_BACKENDS}
    if not others:
        return graph
    return {
        name: {**targets, **dict.fromkeys(others & targets.keys(), facts.GUARDED)}
        for name, targets in graph.items()
    }


def assign(
    files: Mapping[str, Facts], graph: Graph, packages: Mapping[str, Mapping[str, int]]
) -> dict[str, Role]:
    """Returns each file's role. `packages` are the outside modules that each file imports."""
    with_tensorflow = _with_importers(
        (name for name in files if any(map(_is_tensorflow, packages[name]))), graph
    )
    with_other_framework = _with_importers(
        (name for name in files if _needs_other_framework(packages[name])), graph
    )
    kinds = {name: _kind_by_name(name) for name in files}
    for name in with_other_framework:
        if name not in with_tensorflow or _NAMES_OTHER_FRAMEWORK.search(name.lower()):
            kinds[name] = max(kinds[name], _Kind.OTHER_FRAMEWORK)

    last_main_kind = _last_main_kind(files, graph, kinds, with_tensorflow)
    main = {name for name in files if kinds[name] <= last_main_kind}
    imported = {target for name in main for target in graph[name] if target != name}
    starts = {name for name in main if name not in imported or _is_entry(name, files[name])}
    conditions = _follow(starts, graph)
    # These only import each other.
    if unreached := main - conditions.keys():
        starts |= unreached
        conditions = _follow(starts, graph)
    return {
        name: Role(
            is_main=name in conditions,
            condition=conditions.get(name, facts.REQUIRED),
            is_start=name in starts,
            uses_tensorflow=name in with_tensorflow,
        )
        for name in files
    }


@functools.cache
def _is_tensorflow(module: str) -> bool:
    return bool(_TENSORFLOW.fullmatch(module))


def _needs_other_framework(packages: Mapping[str, int]) -> bool:
    return any(packages[module] == facts.REQUIRED for module in _OTHER_FRAMEWORKS & packages.keys())


def _is_entry(name: str, found: Facts) -> bool:
    return found.is_script or name.endswith("__main__.py")


def _kind_by_name(name: str) -> _Kind:
    folder, _, file = name.lower().rpartition("/")
    if _SUPPORT_FILE.fullmatch(file):
        return _Kind.SUPPORT
    if file.endswith(".ipynb"):
        return max(_kind_of_folder(folder), _Kind.EXAMPLE)
    return _kind_of_folder(folder)


@functools.lru_cache(maxsize=1024)
def _kind_of_folder(folder: str) -> _Kind:
    for kind, pattern in _FOLDERS.items():
        if any(map(pattern.fullmatch, folder.split("/"))):
            return kind
    return _Kind.PROGRAM


def _last_main_kind(
    files: Mapping[str, Facts], graph: Graph, kinds: Mapping[str, _Kind], with_tensorflow: set[str]
) -> _Kind:
    """Returns the first kind that has a package or a script that uses TensorFlow."""
    used_by_examples = {
        target for name in files if kinds[name] is _Kind.EXAMPLE for target in graph[name]
    }

    def stands_alone(name: str) -> bool:
        is_in_package = name[: name.rfind("/") + 1] + "__init__.py" in files
        return is_in_package or files[name].is_script or name not in used_by_examples

    programs = [kinds[name] for name in with_tensorflow if stands_alone(name)]
    if programs and min(programs) < _Kind.SUPPORT:
        return min(programs)
    return min(kinds[name] for name in files)


def _with_importers(names: Iterable[str], graph: Graph) -> set[str]:
    """Returns these files, and all that cannot be imported without one of them."""
    importers: dict[str, list[str]] = {}
    for name, targets in graph.items():
        for target, condition in targets.items():
            if condition == facts.REQUIRED:
                importers.setdefault(target, []).append(name)
    found = set(names)
    waiting = list(found)
    while waiting:
        new = set(importers.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def _follow(starts: Iterable[str], graph: Graph) -> dict[str, int]:
    """Returns the files that the starts lead to, each with its surest condition."""
    conditions = dict.fromkeys(starts, facts.REQUIRED)
    waiting = list(conditions)
    while waiting:
        name = waiting.pop()
        for target, of_import in graph[name].items():
            condition = max(conditions[name], of_import)
            if target not in conditions or condition < conditions[target]:
                conditions[target] = condition
                waiting.append(target)
    return conditions
