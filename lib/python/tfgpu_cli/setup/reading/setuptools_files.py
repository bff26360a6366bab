"""setup.cfg, and what setup.py says in literals."""

import ast
import configparser
import warnings
from collections.abc import Iterator

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import requirements
from tfgpu_cli.setup.reading.listing import Listing, Place, Text

_COMPUTED = "setup.py computes it, and is not run"


def read_cfg(text: Text, listing: Listing) -> None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text.text)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [[None]])[0][0]
        raise InputError(
            f"{text.at(line)}: this is neither a [section], a `key = value` nor indented."
        ) from None
    if python := parser.get("options", "python_requires", fallback=""):
        listing.add_python(python, text.find("python_requires"))
    extras = (
        parser.options("options.extras_require")
        if parser.has_section("options.extras_require")
        else []
    )
    lists = [
        ("options", "install_requires", None),
        *(("options.extras_require", each, each) for each in extras),
    ]
    for section, key, group in lists:
        value = parser.get(section, key, fallback="")
        if value.startswith("file:"):
            for file in value.removeprefix("file:").split(","):
                _add(f"-r {file.strip()}", text.find(f"[{section}]", key), text, listing, group)
            continue
        # On one line, setuptools parts them at semicolons.
        for _, line in requirements.logical_lines(value.split("\n" if "\n" in value else ";")):
            _add(line, text.find(f"[{section}]", key, line), text, listing, group)


def read_py(text: Text, listing: Listing) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            script = _Script(ast.parse(text.text), text, listing)
    except (SyntaxError, ValueError) as error:
        listing.skip(text.name, text.at(getattr(error, "lineno", None)), "it is not valid Python 3")
        return
    for key, node in script.arguments():
        if key == "python_requires":
            for python, place in script.strings(node):
                listing.add_python(python, place)
        elif key == "install_requires":
            script.add(node, None)
        elif key == "extras_require":
            for extra, value in script.entries(node):
                group, _, marker = extra.partition(":")
                script.add(value, group or None, marker)


def _add(line: str, place: Place, text: Text, listing: Listing, group: str | None) -> None:
    requirements.add_line(line, place, text.path.parent, listing, group)


class _Script:
    """A name stands for the one value that it is given outside any branch. What else is done to it is listed."""

    def __init__(self, tree: ast.Module, text: Text, listing: Listing) -> None:
        self._nodes, self._text, self._listing = list(ast.walk(tree)), text, listing

    def arguments(self) -> Iterator[tuple[str, ast.expr]]:
        for node in self._nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup":
                for keyword in node.keywords:
                    yield from (
                        [(keyword.arg, keyword.value)]
                        if keyword.arg
                        else self.entries(keyword.value)
                    )

    def add(self, node: ast.expr, group: str | None, marker: str = "") -> None:
        for string, place in self.strings(node):
            for _, line in requirements.logical_lines(string.splitlines()):
                _add(
                    f"{line}; {marker}" if marker else line, place, self._text, self._listing, group
                )

    def entries(self, node: ast.expr) -> Iterator[tuple[str, ast.expr]]:
        match value := self._value(node):
            case ast.Dict(keys, values):
                for key, each in zip(keys, values, strict=True):
                    yield from (
                        ((name, each) for name, _ in self.strings(key))
                        if key
                        else self.entries(each)
                    )
            case ast.Call(ast.Name("dict"), [], keywords):
                yield from ((each.arg, each.value) for each in keywords if each.arg)
            case _:
                self._skip(value)

    def strings(self, node: ast.expr) -> Iterator[tuple[str, Place]]:
        match value := self._value(node):
            case ast.Constant(str(string)):
                yield string, self._text.at(value.lineno)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                for item in items:
                    yield from self.strings(item.value if isinstance(item, ast.Starred) else item)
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
        if not isinstance(node, ast.Name):
            return node
        assignments, edits = list[tuple[ast.stmt, ast.expr]](), list[ast.stmt]()
        for each in self._nodes:
            match each:
                case ast.Assign([ast.Name(node.id)], value):
                    assignments.append((each, value))
                case ast.AnnAssign(ast.Name(node.id), _, ast.expr() as value):
                    assignments.append((each, value))
                case (
                    ast.AugAssign(ast.Name(node.id))
                    | ast.Assign([ast.Subscript(ast.Name(node.id))])
                    | ast.Expr(ast.Call(ast.Attribute(ast.Name(node.id))))
                ):
                    edits.append(each)
        sure = [pair for pair in assignments if pair[0].col_offset == 0] or assignments
        # A value comes before its use, so this cannot go round in a circle.
        if len(sure) != 1 or (sure[0][0].end_lineno or 0) >= node.lineno:
            return node
        for edit in [
            *edits,
            *(statement for statement, _ in assignments if statement is not sure[0][0]),
        ]:
            self._skip(edit)
        return self._value(sure[0][1])

    def _skip(self, node: ast.expr | ast.stmt) -> None:
        self._listing.skip(ast.unparse(node)[:100], self._text.at(node.lineno), _COMPUTED)
