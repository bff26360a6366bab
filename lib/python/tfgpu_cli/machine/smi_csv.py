"""Reads `nvidia-smi --query-gpu=... --format=csv`, whose columns the user chooses.

A header, or the command itself in a pasted prompt, names them. Without either, a cell is known by its form.
"""

import re
from typing import Dict, Iterator, List

from tfgpu_cli.machine import cards
from tfgpu_cli.machine.inventory import ADDRESS, GpuRecord, address, find

_FORMS = {
    "name": r"(?:(?i:NVIDIA|GeForce|Tesla|Quadro|TITAN|GRID|NVS)|[A-Z]{1,3}\d{1,4})\b[\w ().-]{0,60}",
    "compute_cap": r"[1-9]\d?\.\d",
    "driver_version": r"[3-9]\d\d\.(?!00$)\d{2,3}(?:\.\d{1,3})?",
    "pci.device_id": r"(?i:0x[0-9a-f]{4}10DE)",
    "pci.bus_id": ADDRESS,
    "memory.total": r"\d{1,7} MiB",
    "index": r"\d{1,2}",
}
# A spreadsheet may have "Driver Version" for driver_version.
_COLUMNS = {re.sub("[._]", "", column): column for column in _FORMS}
_ANY_NAME = r"^[A-Z][\w ().-]{0,80}$"
# A query, a line of several cells, or a single cell that can matter.
_ONE_CELL = r'[ "]{0,8}(?:[A-Z][\w ().-]{4,60}|[\d.]{3,11}|[a-z_]{4,14})[ "]{0,80}$'
_LINE = re.compile(r"^(?=.{0,200}?(?:[,;\t]|--query-gpu)|" + _ONE_CELL + ").{1,400}$", re.A | re.M)
# Equal rows are equal cards, or one card that `--loop` printed again and again.
_MAX_EQUAL_ROWS = 16

Row = Dict[str, str]


def rows(text: str) -> Iterator[Row]:
    columns: List[str] = []
    copies: Dict[str, int] = {}
    # A wrapped row may have its driver on the next line.
    for match in _LINE.finditer(re.sub(r", ?\n {0,40}(?=\d{3}\.\d)", ", ", text)):
        content = match[0].replace(" ", "").replace("\t", "").replace('"', "")
        copies[content] = copies.get(content, 0) + 1
        if copies[content] > _MAX_EQUAL_ROWS:
            continue
        line = find(r'--query-gpu[= ]"?([\w.,]+)', match[0]) or match[0]
        cells = [
            cell.strip() for cell in re.split("[,;\t]", re.sub('["`]', "", line).rstrip(",;\t"))
        ]
        headings = [
            _COLUMNS.get(re.sub(r"^gpu|\[.*|[\W_]", "", cell.lower()), cell) for cell in cells
        ]
        if {"name", "compute_cap", "driver_version"}.intersection(headings):
            columns = headings
            continue
        row = (
            _by_column(dict(zip(columns, cells))) if len(cells) == len(columns) else _by_form(cells)
        )
        if row:
            yield {"index": str(copies[content]), **row}


def records(table: List[Row]) -> Iterator[GpuRecord]:
    """A name alone is left to `mentions`, since any line of prose may start with one."""
    for row in table:
        name, device_id, place = (
            row.get("name"),
            row.get("pci.device_id", "")[2:6],
            address(row.get("pci.bus_id")),
        )
        beside_others = len(row) > 2 and find("^[A-Za-z]{3,} |-", name) and cards.named(name)
        if "compute_cap" in row or device_id or (name and "driver_version" in row) or beside_others:
            memory = int(row["memory.total"].split()[0]) if "memory.total" in row else None
            serial = None if place else row["index"]
            yield GpuRecord(
                name, row.get("compute_cap"), device_id or None, None, memory, place, serial
            )


def _fits(column: str, cell: str) -> bool:
    return column in _FORMS and bool(re.fullmatch(_FORMS[column], cell, re.A))


def _by_column(cells: Row) -> Row:
    if cells.get("memory.total", "").isdigit():
        cells["memory.total"] += " MiB"
    row = {column: cell for column, cell in cells.items() if _fits(column, cell)}
    return {**row, "name": cells["name"]} if row and find(_ANY_NAME, cells.get("name")) else row


def _by_form(cells: List[str]) -> Row:
    """Empty for other lists of names and versions than nvidia-smi's. Of several sizes, the largest is the total."""
    ordered = sorted(cells, key=lambda cell: -int(find(r"^\d+", cell) or 0))
    row = {column: cell for cell in reversed(ordered) for column in _FORMS if _fits(column, cell)}
    if "pci.device_id" in row or (
        "driver_version" in row and cards.chip_with_capability(row.get("compute_cap"))
    ):
        return {"name": cells[0], **row} if find(_ANY_NAME, cells[0]) else row
    name = row.get("name")
    return (
        row
        if find("^(?:NVIDIA|GeForce) (?!.*(?:CUDA|cuDNN|[Dd]river|Toolkit))", name)
        or cards.named(name)
        else {}
    )
