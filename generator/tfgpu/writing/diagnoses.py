"""The doctor's table and the troubleshooting page."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.templating import fill
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model import bounds
from tfgpu.model.diagnoses import Cause, Diagnoses, Signature
from tfgpu.writing.keywords import keywords

KnownBounds = dict[str, bounds.Removal | bounds.Change]


def files(matrix: Path, problems: Problems) -> dict[str, str]:
    """Return the generated files, by their path in the tap."""
    diagnoses = document.read(matrix / "machines/diagnoses.yaml", Diagnoses, problems)
    if diagnoses is None:
        return {}
    # The writer of that table reports its problems.
    known_bounds = bounds.load(matrix, Problems()).by_name()
    if faults := [*_faults(diagnoses), *_unknown_bounds(diagnoses, known_bounds)]:
        for where, cause in faults:
            problems.add(where, cause)
        return {}
    spelt_out = _with_bounds_in_fixes(diagnoses, known_bounds)
    page = fill("troubleshooting.md.j2", known=spelt_out, text=output.markdown_text)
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


def _unknown_bounds(diagnoses: Diagnoses, known: KnownBounds) -> Iterator[tuple[Location, str]]:
    """A matrix need not have bounds. Its doctor then gives the causes' own fixes."""
    for cause in diagnoses.causes.values():
        for signature in cause.signatures:
            if known and signature.bound and signature.bound not in known:
                hint = document.suggestion(signature.bound, known)
                yield signature.where, f"bound: {signature.bound!r} is not in bounds.yaml; {hint}"


def _with_bounds_in_fixes(diagnoses: Diagnoses, known: KnownBounds) -> Diagnoses:
    """Return the diagnoses as the page shows them, which knows nothing of the reader's packages."""

    def spelt_out(signature: Signature) -> Signature:
        bound = known.get(signature.bound or "")
        if not bound:
            return signature
        sentences = [f"{bound.because}."]
        if bound.needs:
            sentences.append(f"Install {' and '.join(f'`{need}`' for need in bound.needs)}.")
        if bound.python:
            sentences.append(f"That takes a Python before {bound.python.removeprefix('<')}.")
        if signature.fix:
            sentences.append(signature.fix)
        return dataclasses.replace(signature, fix=" ".join(sentences))

    causes = {
        name: dataclasses.replace(cause, signatures=tuple(map(spelt_out, cause.signatures)))
        for name, cause in diagnoses.causes.items()
    }
    return dataclasses.replace(diagnoses, causes=causes)


def _table(diagnoses: Diagnoses) -> str:
    causes = diagnoses.entries()
    table = {
        "causes": {name: _cause_entry(cause) for name, cause in causes.items()},
        "signatures": [
            _signature_entry(name, cause, signature)
            for name, cause in causes.items()
            for signature in cause.signatures
        ],
        "readers": {name: dataclasses.asdict(reader) for name, reader in diagnoses.readers.items()},
        "alarms": diagnoses.alarms,
        "symptoms": diagnoses.symptoms,
        "results": diagnoses.results,
        "next_stack": diagnoses.next_stack,
        "exceptions": [dataclasses.asdict(advice) for advice in diagnoses.exceptions],
        "about_the_gpu": diagnoses.about_the_gpu,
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


def _signature_entry(cause_name: str, cause: Cause, signature: Signature) -> dict[str, object]:
    return {
        "cause": cause_name,
        "pattern": signature.expression,
        "needs": signature.needs,
        "absent": signature.absent,
        "weak": signature.weak,
        "survived": signature.survived or cause.survived,
        "bound": signature.bound,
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
