"""Weighs what a log shows: signatures, the verdict on its stack, and what else looks wrong."""

import re
from typing import Any, Dict, List, Optional

from tfgpu_cli import bounds, data, reader
from tfgpu_cli.doctor import exceptions
from tfgpu_cli.doctor.environment import Environment
from tfgpu_cli.doctor.logged_stack import HEAD, Basis, LoggedStack, Verdict
from tfgpu_cli.doctor.report import Finding, Report
from tfgpu_cli.doctor.search import Text

# A row of lib/data/diagnoses.json. The head of matrix/machines/diagnoses.yaml explains its keys.
Signature = Dict[str, Any]

NO_PROOF = "Nothing in the log looks like a fault, but nothing shows that a GPU was used."
# TensorFlow wraps a failed import in an ImportError whose message is the first one's traceback.
_EXCEPTION = re.compile(rb"(?:Error|Exception)(?:: (?!Traceback)|$|:$)", re.MULTILINE)
# A traceback quotes source code, which names exceptions too.
_SOURCE_LINE = re.compile(r"\b(?:except|raise) [\w.(, ]*(?:Error|Exception):?$")
# After "Graph execution error:" come a long traceback, the real message, and this.
_NODE = b"\n[[{{node "
_TRACEBACK = b"Traceback (most recent call"
# The words in these say nothing of what failed: an environment may well be called tf-gpu.
_FRAME_OR_PATH = re.compile(r"(?m)^File .*|(?<!\S)[(']?[~/](?!job:|device:)\S*/")


def diagnose(text: str) -> Report:
    """Returns what a log shows. The text has been through `tfgpu_cli.text.plain`."""
    return _Log(text).report()


class _Log:
    def __init__(self, text: str) -> None:
        self._known = data.load("diagnoses")
        self._text = Text(text, self._known["keywords"])
        self._stack = LoggedStack(text)
        self._environment = Environment.of_log(text[-HEAD:], self._stack.series())
        shown = [
            signature
            for signature in self._known["signatures"]
            if self._shows(signature) and self._meets(self._known["causes"][signature["cause"]])
        ]
        self._survived = self._survived_among(shown)
        self._shown = [signature for signature in shown if signature not in self._survived]
        faults = [row for row in self._shown if row["cause"] not in ("healthy", "unknown")]
        strong = [signature for signature in faults if not signature["weak"]]
        self._strong = [*self._particular_findings(), *self._findings(strong)]
        self._weak = [signature for signature in faults if signature["weak"]]

    def report(self) -> Report:
        verdict = self._stack.verdict()
        notes = []
        if verdict and self._is_settled_by(verdict):
            findings = [*self._strong, Finding(verdict.cause, verdict.sentence)]
        else:
            findings = self._findings_without_verdict()
            if verdict:
                notes.append(verdict.sentence)
        if not findings:
            findings = [Finding("unknown")]
            notes.append(NO_PROOF)
        if self._survived:
            notes.append(self._note_on_survived())
        return Report(
            findings, notes, self._readers(), self._stack.request, environment=self._environment
        )

    def _particular_findings(self) -> List[Finding]:
        """A matrix from an earlier release lacks some of their causes."""
        found = exceptions.findings(self._text)
        return [finding for finding in found if finding.id in self._known["causes"]]

    def _survived_among(self, signatures: List[Signature]) -> List[Signature]:
        """Returns the faults that left TensorFlow on the CPU, where something else ended the run.

        A cluster's login node has no driver, and people try their imports there.
        """
        traceback = self._text.flat.find(_TRACEBACK)
        earlier = [
            signature
            for signature in signatures
            if signature["survived"] and self._place(signature) < traceback
        ]
        if earlier and self._ends_in_other_exception(traceback):
            return earlier
        return []

    def _ends_in_other_exception(self, traceback: int) -> bool:
        """Whether neither the last exception nor the line that raised it speaks of the GPU."""
        exception = self._last_exception(traceback)
        if exception is None:
            return False
        lines = self._text.lines
        last_frame = max(lines.rfind(b"\nFile ", traceback, exception), traceback)
        ending = lines[last_frame : exception + HEAD].decode("utf-8", "ignore")
        words = _FRAME_OR_PATH.sub("", ending)
        return not any(re.search(pattern, words) for pattern in self._known["about_the_gpu"])

    def _note_on_survived(self) -> str:
        line = self._text.quote(self._place(self._survived[0]))
        return (
            "Before that, TensorFlow found no GPU to use and went on with the CPU, as it does on a "
            f'login node: "{line}". If the machine has a card, run `{reader.command("doctor")}` '
            "there without a log."
        )

    def _findings_without_verdict(self) -> List[Finding]:
        """Returns the surest kind of finding that the log has."""
        return (
            self._strong
            or self._findings(self._weak[:1])
            or self._findings(self._shown_for("unknown"))
            or self._unknown_fault()
            or self._findings(self._shown_for("healthy"))
        )

    def _is_settled_by(self, verdict: Verdict) -> bool:
        """Whether the verdict on the stack is the cause, and not just worth a note.

        A release may have been built anew for the card, and a run may fail for reasons of its own.
        """
        if verdict.basis is Basis.LOADED_CUDA:
            return True
        if self._strong:
            return False
        if self._shown_for("unknown") or self._has_symptom():
            return True
        if verdict.basis is not Basis.RELEASE or self._weak or self._unknown_fault():
            return False
        return not self._text.has(self._known["results"])

    def _readers(self) -> List[str]:
        """Returns the kinds of user, such as "windows", whose signs are in the log."""
        return [
            kind
            for kind, row in self._known["readers"].items()
            if self._text.has(row["signs"]) and not self._text.has(row["absent"])
        ]

    def _has_symptom(self) -> bool:
        return self._text.find_line(self._known["symptoms"]) is not None

    def _shows(self, signature: Signature) -> bool:
        return self._text.has([signature["pattern"]]) and self._meets(signature)

    def _meets(self, conditions: Dict[str, Any]) -> bool:
        """Whether the log has all that a signature or cause `needs`, and nothing `absent`."""
        has_all_needed = all(self._text.has([pattern]) for pattern in conditions["needs"])
        return has_all_needed and not self._text.has(conditions["absent"])

    def _shown_for(self, cause: str) -> List[Signature]:
        return [signature for signature in self._shown if signature["cause"] == cause]

    def _findings(self, signatures: List[Signature]) -> List[Finding]:
        findings = []
        for signature in signatures:
            line = self._text.quote(self._place(signature))
            finding = Finding(signature["cause"], line, fix=signature["fix"])
            bound = bounds.named(signature["bound"] or "")
            if bound:
                finding = finding._replace(bounds=[bound])
            findings.append(finding)
        return findings

    def _place(self, signature: Signature) -> int:
        return self._text.find(signature["pattern"]) or 0

    def _unknown_fault(self) -> List[Finding]:
        """Returns what speaks against a healthy run, once the harmless messages are struck out."""
        harmless = []
        alarms = list(self._known["alarms"])
        for signature in self._known["signatures"]:
            if signature["cause"] == "healthy":
                if self._shows(signature):
                    harmless.append(signature["pattern"])
            elif not signature["needs"] and self._text.has([signature["pattern"]]):
                alarms.append(signature["pattern"])
        alarm = self._text.find_line(alarms, harmless)
        if alarm is None:
            return []
        return self._exception(alarm) or [Finding("unknown", self._text.quote(alarm))]

    def _exception(self, alarm: int) -> List[Finding]:
        """Returns the exception that ended the run, and the graph's node if one is named."""
        start = self._last_exception(alarm)
        if start is None:
            return []
        message = self._text.quote(start)
        fix = self._fix_for_exception(message)
        findings = [Finding("unknown", message, fix=fix)]
        node = self._text.lines.find(_NODE, start, start + HEAD)
        if node > 0:
            findings.append(Finding("unknown", self._text.quote(node), fix=fix))
        return findings

    def _last_exception(self, alarm: int) -> Optional[int]:
        """Returns where the last one stands at the end of the log, or else soon after the alarm."""
        lines = self._text.lines
        near_the_end = max(len(lines) - HEAD, alarm)
        for start in (near_the_end, alarm):
            for match in reversed(list(_EXCEPTION.finditer(lines, start, start + HEAD))):
                if not _SOURCE_LINE.search(self._text.quote(match.start())):
                    return match.start()
        return None

    def _fix_for_exception(self, message: str) -> Optional[str]:
        """These fixes look away from the card, so they do not serve where it may be to blame."""
        if self._has_symptom() and not self._survived:
            return None
        for advice in self._known["exceptions"]:
            if not re.search(advice["pattern"], message):
                continue
            if self._environment.is_setups and advice["fix_in_setup"]:
                return str(advice["fix_in_setup"])
            return str(advice["fix"])
        return None
