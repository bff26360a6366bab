"""The doctor's table and the troubleshooting page."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.templating import fill
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model.diagnoses import Cause, Diagnoses, Signature
from tfgpu.writing.keywords import keywords


def files(matrix: Path, problems: Problems) -> dict[str, str]:
    """Return the generated files, by their path in the tap."""
    diagnoses = document.read(matrix / "machines/diagnoses.yaml", Diagnoses, problems)
    if diagnoses is None:
        return {}
    if faults := list(_faults(diagnoses)):
        for where, cause in faults:
            problems.add(where, cause)
        return {}
    page = fill("troubleshooting.md.j2", known=diagnoses, text=output.markdown_text)
    return {"lib/data/diagnoses.json": _table(diagnoses), "docs/troubleshooting.md": page}


def _faults(diagnoses: Diagnoses) -> Iterator[tuple[Location, str]]:
    order = list(diagnoses.entries())
    for name, cause in diagnoses.entries().items():
        for effect in cause.explains:
            if effect not in order:
                hint = document.suggestion(effect, diagnoses.causes)
                yield cause.where, f"explains: {effect!r} is no cause; {hint}"
            elif order.index(effect) <= order.index(name):
                yield cause.where, f"{name} explains {effect}, so it must stand above it"
        for reader in cause.fix_for.keys() - diagnoses.readers.keys():
            hint = document.suggestion(reader, diagnoses.readers)
            yield cause.where, f"fix_for: {reader!r} is no reader; {hint}"
        for signature in cause.signatures:
            if not re.search(signature.expression, signature.line):
                fault = "the pattern does not match this signature's own text; correct one of them"
                yield signature.where, fault


def _table(diagnoses: Diagnoses) -> str:
    causes = diagnoses.entries()
    table = {
        "causes": {name: _cause_entry(cause) for name, cause in causes.items()},
        "signatures": [
            _signature_entry(name, signature)
            for name, cause in causes.items()
            for signature in cause.signatures
        ],
        "readers": {name: dataclasses.asdict(reader) for name, reader in diagnoses.readers.items()},
        "alarms": diagnoses.alarms,
        "symptoms": diagnoses.symptoms,
        "results": diagnoses.results,
        "next_stack": diagnoses.next_stack,
        "exceptions": [dataclasses.asdict(advice) for advice in diagnoses.exceptions],
        "keywords": {pattern: keywords(pattern) for pattern in _log_patterns(diagnoses)},
    }
    return output.json_file(table)


def _cause_entry(cause: Cause) -> dict[str, object]:
    return {
        "title": cause.title,
        "why": cause.why,
        "fix": cause.fix,
        "fix_for": cause.fix_for,
        "explains": cause.explains,
        "needs": cause.needs,
        "absent": cause.absent,
        "virtual": cause.virtual,
    }


def _signature_entry(cause_name: str, signature: Signature) -> dict[str, object]:
    return {
        "cause": cause_name,
        "pattern": signature.expression,
        "needs": signature.needs,
        "absent": signature.absent,
        "weak": signature.weak,
        "fix": signature.fix,
    }


def _log_patterns(diagnoses: Diagnoses) -> Iterator[str]:
    """Yield every pattern that the doctor searches a whole log for."""
    causes = diagnoses.entries().values()
    signatures = [signature for cause in causes for signature in cause.signatures]
    yield from diagnoses.alarms + diagnoses.symptoms + diagnoses.results
    for signature in signatures:
        yield signature.expression
    for cause in causes:
        yield from cause.needs + cause.absent
    for signature in signatures:
        yield from signature.needs + signature.absent
    for reader in diagnoses.readers.values():
        yield from reader.signs + reader.absent
