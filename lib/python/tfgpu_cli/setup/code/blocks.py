"""Finds the parts of a file that need not run: guards, functions and branches."""

import functools
import re
from collections.abc import Iterator

from tfgpu_cli.setup.code import facts, statements
from tfgpu_cli.setup.code.statements import Spans

_FUNCTION = re.compile(r"\n *+(?:async +)?def ")
_CLASS = re.compile(r"\n *+class ")
_FUNCTION_OR_BRANCH = re.compile(r"\n *+(?:async|def|if|elif|else|for|while|except|case)\b")

_TRY = re.compile(r"try(?<=[ \n]try) *:")
_AFTER_TRY = re.compile(r"\n( *+)(except|else)\b([^:\n]*)")
_CATCHES_ABSENCE = re.compile(
    r"^\s*$|\b(ImportError|ModuleNotFoundError|AttributeError|Exception|BaseException)\b"
)
_SUPPRESS = re.compile(r"suppress\(([^()\n]+)\)")
_GIVES_UP = re.compile(r"(raise|(sys\.)?exit|quit)\b")

_IF = re.compile(r"if(?:(?<!\wif)|(?<=\belif))\b([^\n:]*+)")
_NEVER = (" False", " 0")
_AFTER_IF = re.compile(r"\n( *+)(?:elif|else)\b")
_HASATTR = re.compile(r"hasattr\([^\n:()]*\)\s*and\b")
# What code asks when it adapts to the releases, the system or the packages that it finds.
# Each alternative starts with a letter, so that `re` can skip ahead.
_ABOUT_THE_ENVIRONMENT = re.compile(
    r"""
    version(?<!conversion) | hasattr | getattr | dir\((?<!\wdir\() | platform | os\.name
    | type_checking | mypy | backend\(\) | _backend(?<!\w_backend) | sys\.modules | find_spec
    | _available | _installed
    | py(?<![a-z]py)(thon)?_?v?[23] | tf(?<![a-z]tf)_?(v?[12]|ver|major|minor)
    | keras_?(v?[23]|ver|major|minor)
    | i(?<![a-z]i)[sn]_?(windows|win32|mac|macos|darwin|linux|colab|kaggle)(?![a-z])
    """,
    re.VERBOSE,
)


class Blocks:
    """The blocks of one file's logical lines. Each kind is looked for when it is first needed."""

    def __init__(self, code: str) -> None:
        self._code = code

    @functools.cached_property
    def functions(self) -> Spans:
        return statements.outermost_blocks(self._code, _FUNCTION)

    @functools.cached_property
    def classes(self) -> Spans:
        return statements.outermost_blocks(self._code, _CLASS)

    @functools.cached_property
    def guards(self) -> Spans:
        """The code that is prepared for a module or a name to be missing."""
        return Spans([*self._tried(), *self._suppressed(), *self._adapting_branches()])

    def condition_of_import(self, offset: int) -> int:
        if self._code[offset - 1] == "\n":
            return facts.REQUIRED
        if offset in self.guards:
            return facts.GUARDED
        if offset in self._deferring:
            return facts.DEFERRED
        return facts.REQUIRED

    @functools.cached_property
    def _deferring(self) -> Spans:
        return statements.outermost_blocks(self._code, _FUNCTION_OR_BRANCH)

    def _tried(self) -> Iterator[tuple[int, int]]:
        """Yields each `try` that goes on after an absence, with its other clauses."""
        code = self._code
        for keyword in _TRY.finditer(code):
            start = statements.line_start(code, keyword.start())
            indent = statements.indent_at(code, start)
            end = statements.block_end(code, start, indent)
            handlers = []
            while (clause := _AFTER_TRY.match(code, end)) and len(clause[1]) == indent:
                end = statements.block_end(code, clause.end(), indent)
                if clause[2] == "except" and _CATCHES_ABSENCE.search(clause[3]):
                    handlers.append(_last_statement(code[clause.end() + 1 : end]))
            if not all(map(_GIVES_UP.match, handlers)):
                yield start, end

    def _suppressed(self) -> Iterator[tuple[int, int]]:
        code = self._code
        for call in _SUPPRESS.finditer(code):
            if _CATCHES_ABSENCE.search(call[1]):
                start = statements.line_start(code, call.start())
                yield start, statements.block_end(code, start, statements.indent_at(code, start))

    def _adapting_branches(self) -> Iterator[tuple[int, int]]:
        code = self._code
        for test in _HASATTR.finditer(code):
            yield test.start(), statements.line_end(code, test.end())
        end = 0
        for test in _IF.finditer(code):
            is_about_environment = _ABOUT_THE_ENVIRONMENT.search(test[1].lower())
            if test.start() < end or not (is_about_environment or test[1] in _NEVER):
                continue
            start = statements.line_start(code, test.start())
            if code[start : test.start()].strip() in ("", "el"):
                end = self._end_of_branches(start)
            else:
                end = statements.line_end(code, test.start())
            yield start, end

    def _end_of_branches(self, start: int) -> int:
        """Returns the end of an `if` with all its other branches."""
        code = self._code
        indent = statements.indent_at(code, start)
        end = statements.block_end(code, start, indent)
        body = code[start:end].partition(":")[2]
        if indent and _last_statement(body).startswith("return "):
            # What follows `return a_value` is the other branch.
            return statements.block_end(code, end, indent - 1)
        while (clause := _AFTER_IF.match(code, end)) and len(clause[1]) == indent:
            end = statements.block_end(code, clause.end(), indent)
        return end


def _last_statement(body: str) -> str:
    """Returns the last logical line of a block that is not nested any further."""
    lines = [line for line in body.split("\n") if line.strip()] or [""]
    indent = statements.indent_at(lines[0], 0)
    outermost = [line for line in lines if statements.indent_at(line, 0) <= indent]
    return outermost[-1].strip()
