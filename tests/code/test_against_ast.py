"""The quick reader finds in real files what Python's own parser finds."""

import ast
import os
import sysconfig
import warnings
from pathlib import Path

import pytest

from tfgpu_cli.setup.code import aliases, facts, source

# Any folder of real code may take the standard library's place, such as a site-packages.
FOLDER = Path(os.environ.get("TFGPU_TEST_CODE") or sysconfig.get_path("stdlib"))
BRANCHES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.If, ast.For, ast.While, ast.ExceptHandler)


def parsed_files(count):
    paths = []
    for folder, subfolders, files in os.walk(FOLDER):
        subfolders[:] = set(subfolders) - {"site-packages", "lib2to3", "test", "__pycache__"}
        paths += [Path(folder, name) for name in files if name.endswith(".py")]
    for path in sorted(paths)[:: len(paths) // count + 1]:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(path.read_bytes())
        except SyntaxError:
            continue
        yield path, tree


def paths_of(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names if alias.name != "__future__"]
    if not isinstance(node, ast.ImportFrom) or node.module == "__future__":
        return []
    dots = "." * node.level
    return [
        dots + ".".join(part for part in (node.module, alias.name) if part not in (None, "*"))
        for alias in node.names
    ]


def imports_of(node, around=()):
    """Yields each imported path with its line and the statements around it."""
    for path in paths_of(node):
        yield path, node.lineno, around
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from imports_of(child, (*around, node))


def compare(path, tree):
    found = source.read(str(path))
    expected = list(imports_of(tree))
    assert {mention[0] for mention in found.imports} == {entry[0] for entry in expected}, path
    for name, condition, line, _ in found.imports:
        around = next(entry[2] for entry in expected if entry[:2] == (name, line))
        if any(isinstance(node, BRANCHES) for node in around):
            assert condition != facts.REQUIRED, (path, line)
        elif not any(isinstance(node, ast.Try | ast.With | ast.Match) for node in around):
            assert condition == facts.REQUIRED, (path, line)
    assert not found.python_2, path
    compare_names(path, tree, {mention[0] for mention in found.names})


def compare_names(path, tree, found):
    """Compares the attributes of those aliases that the file binds once, at its top level."""
    targets = {}
    for node in tree.body:
        for target, alias in zip(paths_of(node), getattr(node, "names", ()), strict=False):
            if alias.asname and target.partition(".")[0] in aliases.ROOTS:
                targets[alias.asname] = target
    if not targets:
        return
    bound = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.append(node.id)
        elif isinstance(node, ast.alias):
            bound.append(node.asname or node.name)
        elif isinstance(node, ast.arg):
            bound.append(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            bound.append(node.name)
        elif isinstance(node, ast.JoinedStr):
            node.values = []
    for node in ast.walk(tree):
        is_read = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
        if is_read and isinstance(node.value, ast.Name) and node.lineno == node.end_lineno:
            alias = node.value.id
            if alias in targets and bound.count(alias) == 1:
                name = f"{targets[alias]}.{node.attr}."
                assert any(f"{other}.".startswith(name) for other in found), (path, name)


@pytest.mark.parametrize("count", [60, pytest.param(1_000, marks=pytest.mark.install)])
def test_the_imports_and_names_of_real_files(count):
    compared = 0
    for path, tree in parsed_files(count):
        compare(path, tree)
        compared += 1
    assert compared > 40
