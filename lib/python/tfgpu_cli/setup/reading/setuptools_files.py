"""setup.cfg, and what setup.py says in literals."""

import ast
import configparser
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import Listing
from tfgpu_cli.setup.reading.requirements import LineReader, logical_lines

_EXTRAS = "options.extras_require"


def read_cfg(file: ProjectFile, listing: Listing) -> None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.optionxform = _option_name  # type: ignore[assignment]
    try:
        # configparser takes quadratic time on a run of spaces inside a line.
        parser.read_file(re.sub(r"(?<=\S)\s+", " ", line) for line in file.lines)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [[None]])[0][0]
        raise InputError(
            f"{file.at(line)}: this is neither a [section], a `key = value` nor indented."
        ) from None

    listing.package_name = canonicalize_name(parser.get("metadata", "name", fallback="")) or None
    # Without one of these beside it, pip cannot build it.
    starters = [file.path.with_name(name) for name in ("setup.py", "pyproject.toml")]
    if listing.package_name and any(map(os.path.isfile, starters)):
        listing.is_package = True
    if python := parser.get("options", "python_requires", fallback=""):
        listing.add_python(python, file.find("[options]", "python_requires", "python-requires"))
    _add_cfg_list(
        file, parser, "options", "install_requires", LineReader(listing, file.path.parent)
    )
    if parser.has_section(_EXTRAS):
        for extra in parser.options(_EXTRAS):
            listing.count_entry(file.at(None))
            _add_cfg_list(
                file, parser, _EXTRAS, extra, LineReader(listing, file.path.parent, extra)
            )


def _option_name(key: str) -> str:
    """setuptools long took install-requires for install_requires."""
    return key.lower().replace("-", "_")


def _add_cfg_list(
    file: ProjectFile, parser: configparser.ConfigParser, section: str, key: str, reader: LineReader
) -> None:
    value = parser.get(section, key, fallback="")
    if value.startswith("file:"):
        for name in value.removeprefix("file:").split(","):
            reader.add(f"-r {name.strip()}", file.find(f"[{section}]", key))
        return
    # On one line, setuptools parts them at semicolons.
    separator = "\n" if "\n" in value else ";"
    for _, line in logical_lines(value.split(separator)):
        reader.add(line, file.find(f"[{section}]", key, line))


def read_py(file: ProjectFile, listing: Listing) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.text)
    except (SyntaxError, ValueError) as error:
        listing.skip(file.name, file.at(getattr(error, "lineno", None)), "it is not valid Python 3")
        return
    except MemoryError:  # It is how the parser reports that its stack is full.
        raise limits.NESTING.error(file.name) from None

    script = _Script(tree, file, listing)
    if script.calls_setup:
        listing.is_package = True
    for key, node in script.setup_arguments():
        if key == "name":
            listing.package_name = canonicalize_name(script.text_of(node)) or None
        elif key == "python_requires":
            for python, location in script.strings(node):
                listing.add_python(python, location)
        elif key == "install_requires":
            script.add_requirements(node, None)
        elif key == "extras_require":
            for extra, value in script.entries(node):
                group, _, marker = extra.partition(":")
                script.add_requirements(value, group or None, marker)


class _Script:
    """Works out the literal values of a setup.py without running it.

    A name stands for the one value that it is given outside any branch. What else is done to it is
    listed as not followed.
    """

    def __init__(self, tree: ast.Module, file: ProjectFile, listing: Listing) -> None:
        self._file = file
        self._listing = listing
        self._setup_calls: list[ast.Call] = []
        self._assignments: dict[str, list[tuple[ast.stmt, ast.expr]]] = defaultdict(list)
        self._edits: dict[str, list[ast.stmt]] = defaultdict(list)
        self._skipped: set[ast.AST] = set()
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Name("setup") | ast.Attribute(_, "setup")):
                    self._setup_calls.append(node)
                case ast.Assign([ast.Name(name)], value):
                    self._assignments[name].append((node, value))
                case ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    self._assignments[name].append((node, value))
                case (
                    ast.AugAssign(ast.Name(name))
                    | ast.Assign([ast.Subscript(ast.Name(name))])
                    | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
                ):
                    self._edits[name].append(node)

    @property
    def calls_setup(self) -> bool:
        """Whether it builds a package. Some scripts of that name download data."""
        imports_a_builder = re.search(r"setuptools|distutils|skbuild", self._file.text)
        has_arguments = any(call.keywords for call in self._setup_calls)
        return bool(self._setup_calls and (imports_a_builder or has_arguments))

    def setup_arguments(self) -> Iterator[tuple[str, ast.expr]]:
        for call in self._setup_calls:
            for keyword in call.keywords:
                if keyword.arg:
                    yield keyword.arg, keyword.value
                else:
                    yield from self.entries(keyword.value)

    def add_requirements(self, node: ast.expr, group: str | None, marker: str = "") -> None:
        reader = LineReader(self._listing, self._file.path.parent, group)
        for string, location in self.strings(node):
            lines = string.splitlines()
            self._count_steps(node, len(lines))
            for _, line in logical_lines(lines):
                reader.add(f"{line}; {marker}" if marker else line, location)

    def text_of(self, node: ast.expr) -> str:
        """Returns the string that a node stands for. It is empty if that is not certain."""
        match self._value(node):
            case ast.Constant(str(string)):
                limits.VALUE_LENGTH.check(len(string), self._file.at(node.lineno))
                return string
        return ""

    def entries(self, node: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        """Yields the keys and values of a dictionary."""
        match dictionary := self._value(node):
            case ast.Dict(keys, values):
                for key, value in zip(keys, values, strict=True):
                    if key:
                        yield from ((name, value) for name, _ in self.strings(key))
                    else:
                        yield from self.entries(value)
            case ast.Call(ast.Name("dict"), [], keywords):
                self._count_steps(dictionary, len(keywords))
                yield from ((keyword.arg, keyword.value) for keyword in keywords if keyword.arg)
            case _:
                self._skip(dictionary)

    def strings(self, node: ast.expr) -> Iterator[tuple[str, Location]]:
        """Yields a string, or those of a list or a sum of lists."""
        match value := self._value(node):
            case ast.Constant(str(string)):
                location = self._file.at(value.lineno)
                # A name repeats a long string at no cost in the file's size.
                self._listing.files.budget.spend(limits.TOTAL_BYTES, location, len(string))
                yield string, location
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                for item in items:
                    yield from self.strings(item)
            case ast.Starred(items_node):
                yield from self.strings(items_node)
            case ast.BinOp(left, ast.Add(), right) if not self._joins_text(value):
                yield from self.strings(left)
                yield from self.strings(right)
            case _:
                self._skip(value)

    def _joins_text(self, node: ast.expr) -> bool:
        value = self._value(node)
        if isinstance(value, ast.BinOp):
            return self._joins_text(value.left) or self._joins_text(value.right)
        return isinstance(value, ast.Constant | ast.JoinedStr)

    def _value(self, node: ast.expr) -> ast.expr:
        """Returns what a name stands for, or the node itself if that is not certain."""
        self._count_steps(node)
        if not isinstance(node, ast.Name):
            return node
        assignments = self._assignments[node.id]
        edits = self._edits[node.id]
        self._count_steps(node, len(assignments) + len(edits))

        top_level = [pair for pair in assignments if pair[0].col_offset == 0]
        candidates = top_level or assignments
        if len(candidates) != 1:
            return node
        assignment, value = candidates[0]
        # A value has to come before its use, so that this cannot go round in a circle.
        if (assignment.end_lineno or 0) >= node.lineno:
            return node
        others = [statement for statement, _ in assignments if statement is not assignment]
        for statement in edits + others:
            self._skip(statement)
        return self._value(value)

    def _count_steps(self, node: ast.expr, steps: int = 1) -> None:
        self._listing.count_steps(self._file.at(node.lineno), steps)

    def _skip(self, node: ast.expr | ast.stmt) -> None:
        if node not in self._skipped:
            self._skipped.add(node)
            location = self._file.at(node.lineno)
            self._listing.skip(ast.unparse(node), location, "setup.py computes it, and is not run")
