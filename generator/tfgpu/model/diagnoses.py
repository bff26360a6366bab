"""The doctor's causes, and the signatures that show each in a log."""

import re
from dataclasses import dataclass, field
from typing import Self

from tfgpu.files.document import Entries, Items, Record, Scalar, Text
from tfgpu.files.yaml_tree import Location
from tfgpu.model.facts import Virtual

# Inside these, a star or a plus is plain text. \Z is left for the next pattern to find.
_ESCAPE_OR_CLASS = re.compile(r"\\[^Z]|\[(?:\\.|[^]])+\]")
_UNSUPPORTED_SYNTAX = re.compile(r"\\[AZ1-9]|\(\?(?![:=!]|<[=!]|i:)")
_UNLIMITED_REPEAT = re.compile(r"[*+]|\{\d*,\}")


class CauseId(Text):
    pattern = r"(?!(?:healthy|unknown)$)[a-z0-9]+(?:-[a-z0-9]+)*"
    form = "an id such as driver-too-old (healthy and unknown are taken)"


class Pattern(str, Scalar):
    """A regular expression that takes linear time on any log."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            matches_empty_text = re.search(text, "")
        except re.error as error:
            raise ValueError(f"{text!r} is not a regular expression ({error})") from error
        if matches_empty_text:
            raise ValueError(f"{text!r} matches every log; make it ask for some text")
        syntax = _ESCAPE_OR_CLASS.sub("x", text)
        if _UNLIMITED_REPEAT.search(syntax):
            raise ValueError(f"{text!r} repeats without limit; give one, as in .{{0,80}}")
        if _UNSUPPORTED_SYNTAX.search(syntax):
            raise ValueError(
                f"{text!r} uses syntax whose keywords cannot be listed; "
                "keep to (?:), (?i:) and look-arounds"
            )
        return cls(text)


@dataclass(frozen=True)
class Signature(Record):
    where: Location
    text: str
    pattern: Pattern | None = None
    needs: Items[Pattern] = ()
    absent: Items[Pattern] = ()
    weak: bool = False
    survived: bool = False
    bound: str | None = None
    fix: str | None = None

    @property
    def line(self) -> str:
        """The text as one line of a log."""
        return " ".join(self.text.split())

    @property
    def expression(self) -> str:
        """The pattern, or else one that matches exactly the line."""
        return self.pattern or re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", self.line)


@dataclass(frozen=True)
class Cause(Record):
    where: Location
    title: str
    why: str
    fix: str
    explains: Items[CauseId] = ()
    signatures: Items[Signature] = ()
    needs: Items[Pattern] = ()
    absent: Items[Pattern] = ()
    fix_for: Entries[str, str] = field(default_factory=dict)
    virtual: Virtual | None = None
    survived: bool = False


@dataclass(frozen=True)
class Reader(Record):
    """Someone whose log shows that they lack some of the programs that the fixes name."""

    title: str
    signs: Items[Pattern]
    lacks: Items[str]
    fix: str
    absent: Items[Pattern] = ()


@dataclass(frozen=True)
class ExceptionAdvice(Record):
    pattern: Pattern
    fix: str
    fix_in_setup: str | None = None


@dataclass(frozen=True)
class Diagnoses(Record):
    sources: Items[str]
    causes: Entries[CauseId, Cause]
    healthy: Cause
    unknown: Cause
    alarms: Items[Pattern]
    symptoms: Items[Pattern] = ()
    results: Items[Pattern] = ()
    readers: Entries[str, Reader] = field(default_factory=dict)
    next_stack: Entries[str, str] = field(default_factory=dict)
    exceptions: Items[ExceptionAdvice] = ()
    about_the_gpu: Items[Pattern] = ()

    def entries(self) -> dict[str, Cause]:
        """Return every answer that the doctor can give, root causes first."""
        causes = {str(name): cause for name, cause in self.causes.items()}
        return causes | {"healthy": self.healthy, "unknown": self.unknown}
