"""The generated documentation: the compatibility page, and the README's table."""

import itertools
import re

from tfgpu.files.templating import fill, markdown_table
from tfgpu.judging.choice import Choice
from tfgpu.judging.plan import Plan, title
from tfgpu.judging.request import Request
from tfgpu.judging.verdicts import Cell, Row, Table
from tfgpu.model.facts import Virtual
from tfgpu.model.matrix import Matrix
from tfgpu.model.stack import LEVEL_MEANINGS, Family, Level, System

_README_TABLE = re.compile(
    r"(<!-- cards: written by `make formulae` -->\r?\n).*?(<!-- /cards -->)", re.DOTALL
)

Grid = list[list[str]]


def compatibility(matrix: Matrix, table: Table) -> str:
    cards = _cards(table)
    return fill(
        "compatibility.md.j2",
        by_driver=[
            ["Capability", *map(str, table.drivers)],
            *(
                [
                    card,
                    *(
                        _gets(table, Request(capabilities=(card,), driver=str(d)))
                        for d in table.drivers
                    ),
                ]
                for card in cards
            ),
        ],
        by_machine=[
            ["Capability", "Its own card", "WSL2", "vGPU"],
            *(
                [
                    c,
                    *(
                        _gets(table, Request(capabilities=(c,), virtual=v))
                        for v in (None, *Virtual)
                    ),
                ]
                for c in cards
            ),
        ],
        failed=[
            ["Stack", "Why it is not offered"],
            *(
                [s.id, c.why]
                for s in table.stacks
                for c in s.verdicts.values()
                if c.code == "rehearsal_failed"
            ),
        ],
        by_formula=_by_formula(table),
        by_stack=[
            ["Stack", *cards],
            *([s.id, *(_cell(s.verdicts[card]) for card in cards)] for s in table.stacks),
        ],
        levels=[["Level", "Meaning"], *map(list, LEVEL_MEANINGS.items())],
        evidence=[
            ["Stack", "What it is", "Python", "Download", "Level"],
            *([s.id, title(s), s.python, _size(s), _best_level(table, s)] for s in table.stacks),
        ],
        remarks=_remarks(table),
        left_out=[
            ["Release", "Why"],
            *(
                [str(version), each.left_out]
                for version, each in sorted(matrix.tensorflow.items())
                if each.left_out
            ),
        ],
    )


def with_card_table(readme: str, table: Table) -> str:
    """The README with today's table between its two markers. The rest is the author's."""

    def outcome(card: str) -> list[str]:
        default = Choice(table, Request(capabilities=(card,))).plan
        source = _gets(table, Request(capabilities=(card,), source=True)).removesuffix(" source")
        if default is None or default.stack.build:
            return ["a source build, when asked" if default else "-", "-", source]
        stack = default.stack
        return [
            f"{_release(default)}, CUDA {stack.cuda}, cuDNN {stack.cudnn}",
            default.evidence,
            source,
        ]

    rows = [["Capability", "Cards such as", "You get", "Evidence", "From source"]]
    for result, group in itertools.groupby(_cards(table), key=outcome):
        cards = list(group)
        span = ", ".join(cards) if len(cards) < 4 else f"{cards[0]} to {cards[-1]}"
        rows.append(
            [
                span,
                ", ".join(table.cards[card].examples.partition(",")[0] for card in cards),
                *result,
            ]
        )
    return _README_TABLE.sub(lambda match: f"{match[1]}{markdown_table(rows)}\n{match[2]}", readme)


def _cards(table: Table) -> list[str]:
    return [card for card, facts in table.cards.items() if not facts.instead]


def _gets(table: Table, request: Request) -> str:
    plan = Choice(table, request).plan
    return "-" if plan is None else _release(plan) + " source" * bool(plan.stack.build)


def _release(plan: Plan) -> str:
    return plan.stack.tensorflow + (" adapted" if plan.facts()["adapted"] else "")


def _remarks(table: Table) -> Grid:
    """Each remark once, with the stacks that it is about."""
    stacks: dict[str, list[str]] = {}
    for stack in table.stacks:
        if stack.evidence_note not in LEVEL_MEANINGS.values():
            stacks.setdefault(stack.evidence_note, []).append(stack.id)
    return [["Stacks", "Remark"], *([", ".join(names), remark] for remark, names in stacks.items())]


def _by_formula(table: Table) -> Grid:
    systems = [system for system in System if any(stack.os == system for stack in table.stacks)]
    columns = list(itertools.product(systems, Family, (False, True)))
    return [
        [
            "Capability",
            *(
                f"{system}: {family}{', from source' * source}"
                for system, family, source in columns
            ),
        ],
        *(
            [
                card,
                *(
                    _gets(table, Request(capabilities=(card,), os=o, formula=f, source=s))
                    for o, f, s in columns
                ),
            ]
            for card in _cards(table)
        ),
    ]


def _cell(cell: Cell) -> str:
    marks = (
        "*" * bool(cell.warning)
        + " A" * bool(cell.adapted)
        + " R" * (cell.evidence == Level.REHEARSED)
    )
    return "-" if cell.why else (cell.driver or "yes") + marks


def _best_level(table: Table, stack: Row) -> str:
    return max(
        filter(None, (cell.evidence for cell in stack.verdicts.values())), key=table.levels.index
    )


def _size(stack: Row) -> str:
    download = next(iter(stack.downloads.values()))
    return f"{download.bytes / 1e9:.2f} GB" + "+" * bool(download.unmeasured)
