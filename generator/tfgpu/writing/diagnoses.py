"""The doctor's table and the troubleshooting page."""

import re
from collections.abc import Iterator
from pathlib import Path

from tfgpu.files import document, output
from tfgpu.files.templating import fill
from tfgpu.files.yaml_tree import Location, Problems
from tfgpu.model.diagnoses import Diagnoses


def files(matrix: Path, problems: Problems) -> dict[str, str]:
    """The generated files, by their path in the tap."""
    diagnoses = document.read(matrix / "machines/diagnoses.yaml", Diagnoses, problems)
    if diagnoses is None:
        return {}
    for where, cause in _faults(diagnoses):
        problems.add(where, cause)
    return {"lib/data/diagnoses.json": _table(diagnoses), "docs/troubleshooting.md": _page(diagnoses)}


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
        for signature in cause.signatures:
            if not re.search(signature.expression, signature.line):
                yield signature.where, "the pattern does not match this signature's own text; correct one of them"


def _table(diagnoses: Diagnoses) -> str:
    entries = diagnoses.entries()
    causes = {
        name: {"title": cause.title, "why": cause.why, "fix": cause.fix, "explains": cause.explains}
        for name, cause in entries.items()
    }
    signatures = [
        {"cause": name, "pattern": sign.expression, "needs": sign.needs, "absent": sign.absent, "weak": sign.weak}
        for name, cause in entries.items()
        for sign in cause.signatures
    ]
    return output.json_file({"causes": causes, "signatures": signatures, "alarms": diagnoses.alarms})


def _page(diagnoses: Diagnoses) -> str:
    return fill("troubleshooting.md.j2", causes=diagnoses.entries(), text=output.markdown_text)
