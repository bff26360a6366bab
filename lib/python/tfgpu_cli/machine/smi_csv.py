"""Parses `nvidia-smi --query-gpu=... --format=csv`, whose columns the user chooses.

A header names them, or the command itself in a pasted prompt. Without either, a cell is known by
its form.
"""

import re
from collections import Counter
from typing import Dict, Iterator, List

from tfgpu_cli.machine import cards
from tfgpu_cli.machine.inventory import ADDRESS, GpuRecord, address, find

_FORMS = {
    "name": (
        r"(?:(?i:NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID|NVS)|[A-Z]{1,3}\d{1,4})\b[\w ().-]{0,60}"
    ),
    "compute_cap": r"[1-9]\d?\.\d",
    "driver_version": r"[3-9]\d\d\.(?!00$)\d{2,3}(?:\.\d{1,3})?",
    "pci.device_id": r"(?i:0x[0-9a-f]{4}10DE)",
    "pci.bus_id": ADDRESS,
    "memory.total": r"\d{1,7} MiB",
    "index": r"\d{1,2}",
}
# A spreadsheet may have "Driver Version" for driver_version.
_COLUMNS = {re.sub("[._]", "", column): column for column in _FORMS}
_HEADER_COLUMNS = {"name", "compute_cap", "driver_version"}
_ANY_NAME = r"^[A-Z][\w ().-]{0,80}$"
_NVIDIA_HARDWARE = "^(?:NVIDIA|GeForce) (?!.*(?:CUDA|cuDNN|[Dd]river|Toolkit))"
# A query, a line of several cells, or a single cell that can matter.
_ONE_CELL = r'[ "]{0,8}(?:[A-Z][\w ().-]{4,60}|[\d.]{3,11}|[a-z_]{4,14})[ "]{0,80}$'
_LINE = re.compile(
    r"^(?=.{0,200}?(?:[,;\t]|--query-gpu)|" + _ONE_CELL + ").{1,400}$", re.ASCII | re.MULTILINE
)
# Equal rows are equal cards, or one card that `--loop` printed again and again.
_MAX_EQUAL_ROWS = 16

# Maps a column's name to its cell.
Row = Dict[str, str]


def rows(text: str) -> Iterator[Row]:
    """Yields the rows of all such tables in a text. Each has an "index"."""
    columns: List[str] = []
    times_seen: Dict[str, int] = Counter()
    # A wrapped row may have its driver on the next line.
    unwrapped = re.sub(r", ?\n {0,40}(?=\d{3}\.\d)", ", ", text)
    for match in _LINE.finditer(unwrapped):
        line = match[0]
        content = line.replace(" ", "").replace("\t", "").replace('"', "")
        times_seen[content] += 1
        if times_seen[content] > _MAX_EQUAL_ROWS:
            continue

        cells = _cells(line)
        headings = [_as_heading(cell) for cell in cells]
        if _HEADER_COLUMNS.intersection(headings):
            columns = headings
            continue
        if len(cells) == len(columns):
            row = _row_by_column(dict(zip(columns, cells)))
        else:
            row = _row_by_form(cells)
        if row:
            yield {"index": str(times_seen[content]), **row}


def records(table: List[Row]) -> Iterator[GpuRecord]:
    for row in table:
        if not _describes_a_gpu(row):
            continue
        record = GpuRecord(row.get("name"), row.get("compute_cap"))
        if "pci.device_id" in row:
            # The cell is 0x, the device's id and the vendor's.
            record = record._replace(device_id=row["pci.device_id"][2:6])
        if "memory.total" in row:
            record = record._replace(memory_mb=int(row["memory.total"].split()[0]))
        if "pci.bus_id" in row:
            yield record._replace(address=address(row["pci.bus_id"]))
        else:
            yield record._replace(serial=row["index"])


def _describes_a_gpu(row: Row) -> bool:
    """A name alone is left to `mentions`, since any line of prose may start with one."""
    name = row.get("name")
    if "compute_cap" in row or "pci.device_id" in row or (name and "driver_version" in row):
        return True
    has_other_cells = bool(set(row) - {"index", "name"})
    is_full_name = find("^[A-Za-z]{3,} |-", name)
    return bool(has_other_cells and is_full_name and cards.named(name))


def _cells(line: str) -> List[str]:
    """Splits a line into its cells, or a command into the columns that it asks for."""
    line = find(r'--query-gpu[= ]"?([\w.,]+)', line) or line
    unquoted = re.sub('["`]', "", line).rstrip(",;\t")
    return [cell.strip() for cell in re.split("[,;\t]", unquoted)]


def _as_heading(cell: str) -> str:
    """Returns the column that a cell would name in a header, or else the cell."""
    letters = re.sub(r"^gpu|\[.*|[\W_]", "", cell.lower())
    return _COLUMNS.get(letters, cell)


def _fits(column: str, cell: str) -> bool:
    return column in _FORMS and bool(re.fullmatch(_FORMS[column], cell, re.ASCII))


def _row_by_column(cells: Row) -> Row:
    # --format=csv,nounits
    if cells.get("memory.total", "").isdigit():
        cells["memory.total"] += " MiB"
    row = {column: cell for column, cell in cells.items() if _fits(column, cell)}
    if row and find(_ANY_NAME, cells.get("name")):
        row["name"] = cells["name"]
    return row


def _row_by_form(cells: List[str]) -> Row:
    """Returns an empty row for other lists of names and versions than nvidia-smi's."""
    row: Row = {}
    # Of several sizes, the largest is the total.
    for cell in sorted(cells, key=_leading_number, reverse=True):
        for column in _FORMS:
            if _fits(column, cell):
                row.setdefault(column, cell)

    has_real_capability = cards.chip_with_capability(row.get("compute_cap"))
    if "pci.device_id" in row or ("driver_version" in row and has_real_capability):
        if find(_ANY_NAME, cells[0]):
            row.setdefault("name", cells[0])
        return row
    if find(_NVIDIA_HARDWARE, row.get("name")) or cards.named(row.get("name")):
        return row
    return {}


def _leading_number(cell: str) -> int:
    return int(find(r"^\d+", cell) or 0)
