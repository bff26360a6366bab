"""The generated documentation: the compatibility page, and the README's table."""

import itertools
import re

from tfgpu.files.templating import fill, markdown_table
from tfgpu.judging.verdicts import Cell, Row, Table
from tfgpu.model.facts import Virtual
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import LEVEL_MEANINGS, Family, Level, System
from tfgpu_cli.choice.plan import Plan
from tfgpu_cli.choice.request import Request
from tfgpu_cli.choice.search import Search

# A table's rows. The first is its heading.
Grid = list[list[str]]

_README_TABLE = re.compile(
    r"(?P<start><!-- cards: written by `make formulae` -->\r?\n).*?(?P<end><!-- /cards -->)",
    re.DOTALL,
)
_NOTHING = "-"
_MOST_CARDS_TO_LIST = 3


def compatibility(matrix: Matrix, table: Table) -> str:
    """Return the page that says what each card gets."""
    return fill(
        "compatibility.md.j2",
        by_driver=_by_driver(table),
        by_machine=_by_machine(table),
        by_formula=_by_formula(table),
        by_stack=_by_stack(table),
        failed=_failed_rehearsals(table),
        levels=[["Level", "Meaning"], *map(list, LEVEL_MEANINGS.items())],
        evidence=_evidence(table),
        remarks=_remarks(table),
        left_out=_left_out(matrix),
    )


def with_card_table(readme: str, table: Table) -> str:
    """Return the README with today's table between its two markers. The rest is the author's."""
    rows = [["Capability", "Cards such as", "You get", "Evidence", "From source"]]
    for summary, group in itertools.groupby(_cards(table), key=lambda card: _summary(table, card)):
        cards = list(group)
        examples = [table.cards[card].examples.partition(",")[0] for card in cards]
        rows.append([_card_range(cards), ", ".join(examples), *summary])
    text = markdown_table(rows)
    return _README_TABLE.sub(lambda match: f"{match['start']}{text}\n{match['end']}", readme)


def _summary(table: Table, card: str) -> list[str]:
    """Return what a card gets by default, that stack's evidence, and what it gets from source."""
    default = _plan(table, Request(capabilities=(card,)))
    built = _plan(table, Request(capabilities=(card,), source=True))
    from_source = _release(built) if built else _NOTHING
    if default is None:
        return [_NOTHING, _NOTHING, from_source]
    stack = default.stack
    if stack.build:
        return ["a source build, when asked", _NOTHING, from_source]
    title = f"{_release(default)}, CUDA {stack.cuda}, cuDNN {stack.cudnn}"
    return [title, default.evidence, from_source]


def _card_range(cards: list[str]) -> str:
    if len(cards) <= _MOST_CARDS_TO_LIST:
        return ", ".join(cards)
    return f"{cards[0]} to {cards[-1]}"


def _by_driver(table: Table) -> Grid:
    columns = {
        str(branch): Request(capabilities=(), driver=str(branch)) for branch in table.drivers
    }
    return _defaults(table, columns)


def _by_machine(table: Table) -> Grid:
    columns = {
        "Its own card": Request(capabilities=()),
        "WSL2": Request(capabilities=(), virtual=Virtual.WSL2),
        "vGPU": Request(capabilities=(), virtual=Virtual.VGPU),
    }
    return _defaults(table, columns)


def _by_formula(table: Table) -> Grid:
    systems = [system for system in System if any(stack.os == system for stack in table.stacks)]
    columns = {}
    for system, family in itertools.product(systems, Family):
        request = Request(capabilities=(), os=system, formula=family)
        columns[f"{system}: {family}"] = request
        columns[f"{system}: {family}, from source"] = request._replace(source=True)
    return _defaults(table, columns)


def _defaults(table: Table, columns: dict[str, Request]) -> Grid:
    """Return what each card gets under each column's request, which lacks only the card."""
    rows = [["Capability", *columns]]
    for card in _cards(table):
        requests = [request._replace(capabilities=(card,)) for request in columns.values()]
        rows.append([card, *(_default(table, request) for request in requests)])
    return rows


def _default(table: Table, request: Request) -> str:
    plan = _plan(table, request)
    if plan is None:
        return _NOTHING
    if plan.stack.build:
        return f"{_release(plan)} source"
    return _release(plan)


def _by_stack(table: Table) -> Grid:
    cards = _cards(table)
    rows = [["Stack", *cards]]
    for stack in table.stacks:
        rows.append([stack.id, *(_verdict(stack.verdicts[card].at_best) for card in cards)])
    return rows


def _verdict(cell: Cell) -> str:
    if cell.why:
        return _NOTHING
    text = cell.driver or "yes"
    if cell.warning:
        text += "*"
    if cell.adapted:
        text += " A"
    if cell.forward_compatible:
        text += " F"
    if cell.evidence == Level.REHEARSED:
        text += " R"
    return text


def _failed_rehearsals(table: Table) -> Grid:
    rows = [["Stack", "Why it is not offered"]]
    for stack in table.stacks:
        for verdict in stack.verdicts.values():
            cell = verdict.at_best
            if cell.why and cell.code == "rehearsal_failed":
                rows.append([stack.id, cell.why])
    return rows


def _evidence(table: Table) -> Grid:
    rows = [["Stack", "What it is", "Python", "Download", "Level"]]
    for stack in table.stacks:
        levels = [cell.evidence for cell in stack.verdicts.values() if cell.evidence]
        best_level = max(levels, key=table.levels.index)
        rows.append([stack.id, stack.title, stack.python, _download_size(stack), best_level])
    return rows


def _download_size(stack: Row) -> str:
    download = next(iter(stack.downloads.values()))
    size = f"{download.bytes / 1e9:.2f} GB"
    if download.unmeasured:
        size += "+"
    return size


def _remarks(table: Table) -> Grid:
    """Return each remark once, with the stacks that it is about."""
    stacks: dict[str, list[str]] = {}
    for stack in table.stacks:
        if stack.evidence_note not in LEVEL_MEANINGS.values():
            stacks.setdefault(stack.evidence_note, []).append(stack.id)
    rows = [[", ".join(names), remark] for remark, names in stacks.items()]
    return [["Stacks", "Remark"], *rows]


def _left_out(matrix: Matrix) -> Grid:
    rows = [["Release", "Why"]]
    for version, release in sorted(matrix.tensorflow.items()):
        if release.left_out:
            rows.append([str(version), release.left_out])
    return rows


def _cards(table: Table) -> list[str]:
    return [card for card, facts in table.cards.items() if not facts.instead]


def _plan(table: Table, request: Request) -> Plan | None:
    return Search(table.searchable(), request).plan


def _release(plan: Plan) -> str:
    if plan.adapted:
        return f"{plan.stack.tensorflow} adapted"
    return plan.stack.tensorflow
