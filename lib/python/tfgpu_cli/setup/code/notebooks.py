"""Takes the Python out of a notebook."""

import json
import re
from typing import Any, NamedTuple

# The cell magics whose body is Python that runs in the notebook.
_CELL_MAGIC = re.compile(r"\s*%%(?!(?:time|timeit|capture|prun)\b)")
_WRITTEN_MODULE = re.compile(r"\s*%%(?:write)?file +(?:-a +)?(?:\S*/)?(\w+)\.py\b")
# `% (a, b)` and `!= c` are the rest of an expression.
_MAGIC_OR_SHELL = re.compile(
    r"^([ \t]*+)(?:[\w, ]++= *+)?(?:%%?[A-Za-z]|!(?!=)|\?|(?:pip|conda) +install )(?:.*\\\n)*.*",
    re.MULTILINE,
)


class Notebook(NamedTuple):
    """`cells` has each code cell's Python by its number. `provides` are the modules it writes."""

    cells: dict[int, str]
    provides: list[str]


def parse(text: str) -> Notebook:
    """Raises ValueError, with the reason, for what is no notebook in Python."""
    try:
        document = json.loads(text, strict=False)
        language = _language(document)
        sources = _code_cells(document)
    except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
        raise ValueError("it is not a valid notebook") from None
    if "python" not in language:
        raise ValueError("its language is not Python")

    notebook = Notebook({}, [])
    for number, source in sources.items():
        if written := _WRITTEN_MODULE.match(source):
            notebook.provides.append(written[1])
        elif not _CELL_MAGIC.match(source):
            notebook.cells[number] = _MAGIC_OR_SHELL.sub(_passed_over, source)
    return notebook


def _language(document: Any) -> str:
    metadata = document.get("metadata") or {}
    of_kernel = (metadata.get("kernelspec") or {}).get("language")
    of_last_run = (metadata.get("language_info") or {}).get("name")
    return str(of_kernel or of_last_run or "python").lower()


def _code_cells(document: Any) -> dict[int, str]:
    # Before its format 4, a notebook had worksheets, and a cell's source was its `input`.
    sheets = document.get("worksheets") or [document]
    cells = [cell for sheet in sheets for cell in sheet["cells"]]
    return {
        number: "".join(cell.get("source") or cell.get("input") or "").replace("\r\n", "\n")
        for number, cell in enumerate(cells, 1)
        if cell.get("cell_type") == "code"
    }


def _passed_over(magic: re.Match[str]) -> str:
    return magic[1] + "pass" + "\n" * magic[0].count("\n")
