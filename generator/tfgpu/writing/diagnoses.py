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
    """The generated files, by their path in the tap."""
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
                yield (
                    cause.where,
                    f"explains: {effect!r} is no cause; {document.suggestion(effect, diagnoses.causes)}",
                )
            elif order.index(effect) <= order.index(name):
                yield cause.where, f"{name} explains {effect}, so it must stand above it"
        for reader in cause.fix_for.keys() - diagnoses.readers.keys():
            yield (
                cause.where,
                f"fix_for: {reader!r} is no reader; {document.suggestion(reader, diagnoses.readers)}",
            )
        for signature in cause.signatures:
            if not re.search(signature.expression, signature.line):
                yield (
                    signature.where,
                    "the pattern does not match this signature's own text; correct one of them",
                )


def _table(diagnoses: Diagnoses) -> str:
    entries = diagnoses.entries()
    causes = {
        name: _pick(
            cause, "title", "why", "fix", "fix_for", "explains", "needs", "absent", "virtual"
        )
        for name, cause in entries.items()
    }
    signatures = [
        {"cause": name, "pattern": sign.expression} | _pick(sign, "needs", "absent", "weak", "fix")
        for name, cause in entries.items()
        for sign in cause.signatures
    ]
    readers = {name: dataclasses.asdict(reader) for name, reader in diagnoses.readers.items()}
    table: dict[str, object] = {"causes": causes, "signatures": signatures, "readers": readers}
    table |= _pick(diagnoses, "alarms", "symptoms", "results", "next_stack")
    table["exceptions"] = [dataclasses.asdict(each) for each in diagnoses.exceptions]
    signs = [sign for cause in entries.values() for sign in cause.signatures]
    conditions: list[Cause | Signature] = [*entries.values(), *signs]
    patterns = [
        *diagnoses.alarms,
        *diagnoses.symptoms,
        *diagnoses.results,
        *(sign.expression for sign in signs),
    ]
    patterns += [pattern for each in conditions for pattern in each.needs + each.absent]
    patterns += [
        pattern for each in diagnoses.readers.values() for pattern in each.signs + each.absent
    ]
    return output.json_file(
        table | {"keywords": {pattern: keywords(pattern) for pattern in patterns}}
    )


def _pick(entry: object, *keys: str) -> dict[str, object]:
    return {key: getattr(entry, key) for key in keys}
