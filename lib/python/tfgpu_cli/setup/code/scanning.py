"""Reads all of a project's code into one value."""

import contextlib
import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tfgpu_cli.setup.code import cache, facts, roles, source, walking
from tfgpu_cli.setup.code.centre import Centre
from tfgpu_cli.setup.code.facts import Facts, Mention
from tfgpu_cli.setup.code.model import Code, Use
from tfgpu_cli.setup.code.ownership import OwnModules
from tfgpu_cli.setup.code.roles import Role
from tfgpu_cli.setup.code.uses import Uses
from tfgpu_cli.setup.reading.files import Location, real_path

# Less than this is read before another process would have started.
_BYTES_FOR_A_PROCESS = 3_000_000
_MOST_PROCESSES = 8
_FILES_IN_A_BATCH = 50


def scan(folder: Path, skip: Sequence[Path] = ()) -> Code:
    """Returns what the project's Python files and notebooks use. `skip` is not read."""
    folder = real_path(folder)
    started_ns = time.time_ns()
    tree = walking.walk(folder, skip)
    if not tree.files:
        return Code(unread=tree.unread)

    with _without_garbage_collection():
        if kept := cache.load_result(folder, tree):
            return kept
        code = _put_together(folder.name, tree, _read_with_cache(folder, tree.files, started_ns))
        cache.save_result(folder, tree, code, started_ns)
        return code


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The collector would go through millions of tuples again and again, and free none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _put_together(project: str, tree: walking.Tree, all_files: Mapping[str, Facts]) -> Code:
    files = {name: found for name, found in all_files.items() if not found.fault}
    faults = {name: found.fault for name, found in all_files.items() if found.fault}
    unread = [*tree.unread, *map(walking.not_read, faults, faults.values())]
    if not files:
        return Code(unread=unread)

    other_modules = [*tree.other_modules, *(name.removesuffix(".py") for name in faults)]
    imports = _Imports(files, OwnModules(project, files, other_modules))
    graph = roles.with_other_backends_guarded(imports.graph)
    role_of = roles.assign(files, graph, imports.packages)
    uses = Uses(role_of, Centre(role_of, graph))
    return Code(
        imports=uses.of_imports(imports.outside),
        names=uses.of_names(_names(files, imports.own)),
        own_modules=frozenset(imports.own_names),
        notebooks=_notebooks(role_of),
        python_2=uses.of_files(_python_2(files)),
        unread=unread,
        files=len(files),
    )


def _read_with_cache(folder: Path, files: list[walking.File], started_ns: int) -> dict[str, Facts]:
    known = cache.load(folder)
    if changed := [file for file in files if file not in known]:
        fresh = dict(zip(changed, _read(folder, changed), strict=True))
        known = {file: fresh.get(file) or known[file] for file in files}
        cache.save(folder, known, started_ns)
    return {file.name: known[file] for file in files}


def _read(folder: Path, files: list[walking.File]) -> list[Facts]:
    paths = [os.path.join(folder, file.name) for file in files]
    worthwhile = sum(file.size for file in files) // _BYTES_FOR_A_PROCESS
    processes = min(worthwhile, len(os.sched_getaffinity(0)), _MOST_PROCESSES)
    if processes < 2:
        return list(map(source.read, paths))
    # A forked process imports nothing, so no module of the project's can take the place of ours.
    context = multiprocessing.get_context("fork")
    with context.Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return pool.map(source.read, paths, _FILES_IN_A_BATCH)


class _Imports:
    """Every file's imports, sorted into those of the project's own files and the rest.

    `own` has each file's own top-level modules, and `packages` the others with their conditions.
    """

    def __init__(self, files: Mapping[str, Facts], modules: OwnModules) -> None:
        self.graph: dict[str, dict[str, int]] = {name: {} for name in files}
        self.outside: dict[str, list[Mention]] = {name: [] for name in files}
        self.packages: dict[str, dict[str, int]] = {name: {} for name in files}
        self.own: dict[str, set[str]] = {name: set() for name in files}
        for name, found in files.items():
            for mention in found.imports:
                self._add(name, mention, modules.resolve(name, mention[0]))
        outside_names = set().union(*self.packages.values())
        self.own_names = (modules.top_level() - outside_names).union(*self.own.values()) - {""}

    def _add(self, name: str, mention: Mention, targets: list[str] | None) -> None:
        path, condition, _, _ = mention
        top = path.partition(".")[0]
        if targets is None:
            self.outside[name].append(mention)
            self.packages[name][top] = min(condition, self.packages[name].get(top, condition))
            return
        self.own[name].add(top)
        edges = self.graph[name]
        for target in targets:
            edges[target] = min(condition, edges.get(target, condition))


def _names(files: Mapping[str, Facts], own: Mapping[str, set[str]]) -> dict[str, list[Mention]]:
    """Returns each file's names. One that the project assigns to itself need not be there."""
    patched = {name for found in files.values() for name in found.patched}
    used = {mention[0] for found in files.values() for mention in found.names}
    supplied = {name for name in used if patched and not patched.isdisjoint(_prefixes(name))}
    names: dict[str, list[Mention]] = {}
    for file, found in files.items():
        names[file] = []
        for name, condition, line, cell in found.names:
            if name in supplied:
                condition = facts.GUARDED
            if name.partition(".")[0] not in own[file]:
                names[file].append((name, condition, line, cell))
    return names


def _prefixes(name: str) -> Iterable[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def _python_2(files: Mapping[str, Facts]) -> dict[str, list[Mention]]:
    return {
        name: [(name, condition, line, cell) for _, condition, line, cell in found.python_2]
        for name, found in files.items()
    }


def _notebooks(role_of: Mapping[str, Role]) -> list[Use]:
    notebooks = [
        Use(name, Location(name), is_optional=False, is_main=role.is_main)
        for name, role in role_of.items()
        if name.endswith(".ipynb")
    ]
    return sorted(notebooks, key=lambda use: not use.is_main)
