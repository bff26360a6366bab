"""Weighs what a log shows: the known signatures, the verdict on its stack, and whatever else looks wrong."""

import re
from typing import Any, Dict, List

from tfgpu_cli import data
from tfgpu_cli.doctor.logged_stack import HEAD, LoggedStack, Verdict
from tfgpu_cli.doctor.report import Finding, Report
from tfgpu_cli.doctor.search import Text

Signature = Dict[str, Any]

NO_PROOF = "Nothing in the log looks like a fault, but nothing shows that a GPU was used."
# TensorFlow wraps a failed import in an ImportError whose message is the first one's traceback.
EXCEPTION = rb"(?m)(?:Error|Exception)(?:: (?!Traceback)|$|:$)"
# After "Graph execution error:" come a long traceback, the real message, and this.
NODE = b"\n[[{{node "


def diagnose(text: str) -> Report:
    """`text` is plain: see tfgpu_cli.text."""
    return _Log(text).report()


class _Log:
    def __init__(self, text: str) -> None:
        self.known = data.load("diagnoses")
        self.text = Text(text, self.known["keywords"])
        self.stack = LoggedStack(text)
        self.shown = [
            row
            for row in self.known["signatures"]
            if self.shows(row, self.known["causes"][row["cause"]])
        ]

    def report(self) -> Report:
        faults = [row for row in self.shown if row["cause"] not in ("healthy", "unknown")]
        strong, weak = ([row for row in faults if row["weak"] is kind] for kind in (False, True))
        verdict, notes = self.stack.verdict(), []
        if verdict and self.settles(verdict, bool(strong), bool(weak)):
            findings = [*map(self.finding, strong), Finding(verdict.cause, verdict.sentence)]
        else:
            notes += [verdict.sentence] if verdict else []
            findings = [
                *map(self.finding, strong or weak[:1] or self.shown_of("unknown"))
            ] or self.unknown_fault()
            findings = findings or [*map(self.finding, self.shown_of("healthy"))]
        readers = self.known["readers"].items()
        signs = [
            name
            for name, row in readers
            if self.text.has(row["signs"]) and not self.text.has(row["absent"])
        ]
        return Report(
            findings or [Finding("unknown")],
            notes + [NO_PROOF] * (not findings),
            signs,
            self.stack.request,
        )

    def settles(self, verdict: Verdict, strong: bool, weak: bool) -> bool:
        """A release may have been built anew for the card, and a run may fail for reasons of its own."""
        if verdict.basis == "loaded CUDA" or strong:
            return verdict.basis == "loaded CUDA"
        if self.shown_of("unknown") or self.has_symptom():
            return True
        return verdict.basis == "release" and not (
            weak or self.unknown_fault() or self.text.has(self.known["results"])
        )

    def has_symptom(self) -> bool:
        return self.text.find_line(self.known["symptoms"]) is not None

    def shows(self, row: Signature, *conditions: Dict[str, Any]) -> bool:
        needs, absent = (
            [p for each in (row, *conditions) for p in each[key]] for key in ("needs", "absent")
        )
        return all(
            self.text.has([pattern]) for pattern in [*needs, row["pattern"]]
        ) and not self.text.has(absent)

    def shown_of(self, cause: str) -> List[Signature]:
        return [row for row in self.shown if row["cause"] == cause]

    def finding(self, row: Signature) -> Finding:
        return Finding(
            row["cause"], self.text.quote(self.text.find(row["pattern"]) or 0), fix=row["fix"]
        )

    def unknown_fault(self) -> List[Finding]:
        """The first line that speaks against a healthy run, once the harmless messages are struck out."""
        present = [
            row for row in self.known["signatures"] if row["cause"] == "healthy" or not row["needs"]
        ]
        harmless = [
            row["pattern"] for row in present if row["cause"] == "healthy" and self.shows(row)
        ]
        others = [
            row["pattern"]
            for row in present
            if row["cause"] != "healthy" and self.text.has([row["pattern"]])
        ]
        at = self.text.find_line(self.known["alarms"] + others, harmless)
        return [] if at is None else self.exception(at) or [Finding("unknown", self.text.quote(at))]

    def exception(self, alarm: int) -> List[Finding]:
        """The one that ended the run: the last at the end of the log, or else soon after the alarm."""
        lines, quote = self.text.lines, self.text.quote
        for start in (max(len(lines) - HEAD, alarm), alarm):
            for match in reversed(list(re.compile(EXCEPTION).finditer(lines, start, start + HEAD))):
                said, node = quote(match.start()), lines.find(NODE, match.end(), match.end() + HEAD)
                if re.search(r"\b(?:except|raise) [\w.(, ]*(?:Error|Exception):?$", said):
                    continue
                quotes = [said, quote(node)] if node > 0 else [said]
                fixes = [
                    row["fix"]
                    for row in self.known["exceptions"]
                    if re.search(row["pattern"], said)
                ]
                return [
                    Finding(
                        "unknown", each, fix=fixes[0] if fixes and not self.has_symptom() else None
                    )
                    for each in quotes
                ]
        return []
