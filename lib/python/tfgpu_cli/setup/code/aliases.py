"""Finds the names that a file uses from TensorFlow, Keras and NumPy, under whatever alias.

A wrong name could fail a sound project, so a variable that may be something else gives none:
`layers` is often a module in one function and a list in the next.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfgpu_cli.setup.code import facts, statements
from tfgpu_cli.setup.code.blocks import Blocks
from tfgpu_cli.setup.code.imports import Import

ROOTS = ("tensorflow", "keras", "numpy")

# No real file comes near these, which keep the time linear in the file's size.
_MOST_ALIASES = 500
_MOST_BINDINGS = 50
_MOST_BARE_USES = 2_000
_LONGEST_NAME = 300

_ASSIGNMENT = re.compile(r"\n *+(\w++) *+= *+([^\W\d]\w*+)([\w.]*+) *+(?=\n|\Z)")
_IS_ASSIGNED = re.compile(r" *=(?!=)")
_IMPORT = re.compile(r"\bimport\b|^ *from ")
_WALRUS = re.compile(r" *:=")
_DEFINITION = re.compile(r"(def|class) +")
_PARAMETER = re.compile(r" *(async +)?def .*[(,*]\s*")
_LOOP_VARIABLE = re.compile(r"\b(for|lambda)\b(?:(?!\bin\b)[\w\s,()*=]){0,200}+$")
_BEFORE_TARGET = re.compile(r"[ (\[]*+[\w\s,.*]*+")
_CONDITION = re.compile(r" *(if|elif|while|with|for)\b")
_AFTER_TARGET = re.compile(r"[\w\s,.*]*+[)\]]? *+(:[^=]*+)?=(?!=)")


class _Binding(NamedTuple):
    """From `offset` on, a variable stands for one of `targets`, or with none for something else.

    `function` is the span of the function to which the variable is local.
    """

    offset: int
    targets: tuple[str, ...]
    function: tuple[int, int] | None
    is_guarded: bool
    always_runs: bool


class Names:
    """`used` has the first offset of each name under each condition."""

    def __init__(self, code: str, blocks: Blocks, imports: Sequence[Import]) -> None:
        self.used: dict[tuple[str, int], int] = {}
        self.patched: set[str] = set()
        self._code = code
        self._bare_uses_left = _MOST_BARE_USES
        self._blocks = blocks
        self._bindings: dict[str, list[_Binding]] = {}
        self._attributes: dict[str, list[re.Match[str]]] = {}

        ours = [entry for entry in imports if entry.path.partition(".")[0] in ROOTS]
        if not ours:
            return
        for entry in ours:
            self._record(entry.path, entry.offset, self._is_guarded(entry.offset))
            if entry.alias:
                self._bind(entry.alias, entry.offset, (entry.target,))
        for entry in imports:
            if entry.alias in self._bindings and entry.path.partition(".")[0] not in ROOTS:
                self._bind(entry.alias, entry.offset, ())
        self._follow_assignments()
        for alias in self._bindings:
            self._record_attributes(alias)

    def _is_guarded(self, offset: int) -> bool:
        return offset in self._blocks.guards

    def _record(self, name: str, offset: int, is_guarded: bool) -> None:
        condition = facts.REQUIRED
        if is_guarded:
            condition = facts.GUARDED
        if len(name) <= _LONGEST_NAME:
            self.used[name, condition] = min(offset, self.used.get((name, condition), offset))

    def _bind(
        self, alias: str, offset: int, targets: tuple[str, ...], is_guarded: bool = False
    ) -> None:
        """Notes a binding, in place of what else was taken to be bound at that offset."""
        if alias not in self._bindings:
            if len(self._bindings) >= _MOST_ALIASES:
                return
            self._bindings[alias] = []
            self._find_occurrences(alias)
        function = None
        is_indented = self._code[statements.line_start(self._code, offset)] == " "
        if is_indented or not targets:
            function = self._blocks.functions.around(offset)
            if not function and offset in self._blocks.classes:
                return
        is_guarded = is_guarded or self._is_guarded(offset)
        binding = _Binding(offset, targets, function, is_guarded, not (is_indented or is_guarded))
        bindings = self._bindings[alias]
        if len(bindings) > _MOST_BINDINGS:
            self._attributes[alias] = []
            return
        others = [other for other in bindings if other.offset != offset]
        self._bindings[alias] = sorted([*others, binding], key=lambda entry: entry.offset)

    def _find_occurrences(self, alias: str) -> None:
        """Finds where attributes of the variable are used, and where it becomes something else."""
        occurrences = list(_occurrence(alias).finditer(self._code))
        self._attributes[alias] = [match for match in occurrences if match[1]]
        if not self._attributes[alias]:
            return
        bare = [match for match in occurrences if not match[1]]
        if len(bare) > self._bare_uses_left:
            self._attributes[alias] = []
            return
        self._bare_uses_left -= len(bare)
        for match in bare:
            for offset in self._rebindings(match):
                self._bind(alias, offset, ())

    def _rebindings(self, variable: re.Match[str]) -> Iterator[int]:
        """Yields the offset from which the variable is bound, if this occurrence binds it."""
        code = self._code
        start = statements.line_start(code, variable.start())
        end = statements.line_end(code, variable.end())
        before = code[start : variable.start()]
        if _IMPORT.search(before):
            return
        if _DEFINITION.fullmatch(before) or _PARAMETER.fullmatch(before):
            yield variable.start()
        elif before.endswith(" as ") or _LOOP_VARIABLE.search(before):
            # A comprehension uses its variable before it names it.
            yield start
        elif _WALRUS.match(code, variable.end()):
            yield variable.start()
        elif _AFTER_TARGET.match(code, variable.end(), end) and _starts_targets(before):
            # The value is worked out first, as in `tf = tf.compat.v1`.
            yield end - 1

    def _follow_assignments(self) -> None:
        """Notes each alias such as `slim = tf.contrib.slim`."""
        for assignment in _ASSIGNMENT.finditer(self._code):
            alias, variable, attributes = assignment.groups()
            if variable in self._bindings and len(attributes) < _LONGEST_NAME:
                targets, is_unsure = self._meaning(variable, assignment.start(2))
                names = tuple((target + attributes)[: _LONGEST_NAME + 1] for target in targets)
                if names:
                    self._bind(alias, assignment.end() - 1, names, is_unsure)

    def _record_attributes(self, alias: str) -> None:
        has_one_meaning = len(self._bindings[alias]) == 1
        settled = set()
        for match in self._attributes[alias]:
            attributes = match[1]
            is_assigned = _IS_ASSIGNED.match(self._code, match.end())
            if attributes in settled and not is_assigned:
                continue
            targets, is_unsure = self._meaning(alias, match.start())
            is_guarded = is_unsure or self._is_guarded(match.start())
            for target in targets:
                name = target + attributes
                if is_assigned:
                    self.patched.add(name)
                    name = name.rpartition(".")[0]
                self._record(name, match.start(), is_guarded)
            if targets and has_one_meaning and not (is_guarded or is_assigned):
                settled.add(attributes)

    def _meaning(self, alias: str, offset: int) -> tuple[Sequence[str], bool]:
        """Returns what a variable may stand for at `offset`, and whether that is in doubt."""
        bindings = self._bindings[alias]
        local = [
            binding
            for binding in bindings
            if binding.function and binding.function[0] <= offset < binding.function[1]
        ]
        visible = local or [binding for binding in bindings if not binding.function]
        earlier = [binding for binding in visible if binding.offset <= offset]
        possible: list[_Binding] = []
        for binding in earlier or visible:
            if binding.always_runs:
                possible.clear()
            possible.append(binding)

        if any(not binding.targets and not binding.is_guarded for binding in possible):
            return (), True
        targets = sorted({target for binding in possible for target in binding.targets})
        is_unsure = len(targets) > 1 or all(binding.is_guarded for binding in possible)
        return targets[:_MOST_BINDINGS], is_unsure


def _starts_targets(before: str) -> bool:
    """Returns whether what follows this text can be assigned to, and is no keyword argument."""
    if before.count("(") > before.count(")") and not before.lstrip().startswith("("):
        return False
    statement = re.split("[:;=]", before)[-1]
    return bool(_BEFORE_TARGET.fullmatch(statement)) and not _CONDITION.match(statement)


@functools.lru_cache(maxsize=4096)
def _occurrence(alias: str) -> re.Pattern[str]:
    """Returns a pattern for the variable with its attributes."""
    # `re` is quick only where a pattern starts with plain text, so the look back comes second.
    return re.compile(rf"{alias}(?<![\w.]{alias})(?!\w)((?:\.[^\W\d]\w*+)*+)")
