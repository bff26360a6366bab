"""Finds the cards that any text names, by name or by PCI id, without knowing which tool or person wrote it."""

import functools
import itertools
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from tfgpu_cli.machine import cards
from tfgpu_cli.machine.inventory import GpuRecord, find
from tfgpu_cli.machine.reports import CHIP

# "NVIDIA 470" is a driver, and "titan" alone is often a host's name.
_BRAND = r"(?i:nvidia(?!\W[3-6]\d\d\b)|geforce|[gr]tx|gts? ?\d|tesla|quadro|jetson|titan (?:[xvz]|rtx|black))"
# Models that are written like nothing else. "T4" and "L2" are not among them.
_MODEL = r"(?:G?[AHVBP][1-9]\d{2,3}|K[248]0|L40S|A10G|MX\d{3}|\d{3}MX|\d{3,4} ?[Tt]i|[A-Z]\d\d?(?= GPU))\b"
# After a label such as an issue form's, a bare number names a card too, unless it measures something.
_LABEL = (
    r"(?i:(?:GPUs? ?(?:\d\d?|models?|name|type)?(?: and memory)?|graphics card)\*?\*?(?::|\n\n))"
)
_UNIT = r"(?i)^ ?(?:%|(?:[mg]hz|w|m?s|[a-z]{4,}s)\b|[a-z]+/)"
_START = re.compile(
    rf"(?:(?<![\w@/])|(?<=\dx))(?:({_LABEL})[\s*`]{{0,8}}|(?={_BRAND}|GRID |{_MODEL}|{CHIP} \[))",
    re.A,
)
_JOINER = re.compile(" ?(?:[/+&]|and ) ?")
# As lspci, a modalias, Windows, nvidia-smi and sysfs spell it.
_PCI_ID = r"(?i)10de(?::|d0000|&dev_|\W{1,20}device(?:.?id)?\W{1,20}(?:0x)?)([\da-f]{4})(?::10de)?|0x([\da-f]{4})10de\b"
# A card's other functions carry its name too, and a form may give an example.
_NOT_A_CARD = r"Audio|Sub ?[Ss]ystem|USB|e\.g\.|such as|as in "
_NUMBERED = r"(?i)(?:\[\d\d?\]|(?:GPU|Device|Card)[ -]?\d\d?:|^\W{0,8}\d\d?[,:])\W{0,4}$"
_FIELD = r"(?i)(?:^[^\w:]{0,20}|[a-z]{2,20} {0,20}: {1,20})$"
_COUNT = r"\d\d? ?[xX\u00D7] ?"
# A log can name its card on every line. The first so many settle it.
_MAX_TRIES = 2000
_MAX_COPIES = 16
_REACH = 120


class _Mention(NamedTuple):
    """`row` tells two equal cards apart under one `label`. Both are None where the text only speaks of the card."""

    record: GpuRecord
    label: Optional[str]
    row: object
    copies: int
    end: int


def by_name(text: str) -> List[GpuRecord]:
    """Rows under one label are so many cards. Under another label, or in a sentence, they are the same ones again."""
    by_card: Dict[Optional[str], List[_Mention]] = {}
    for mention in _mentions(text):
        products = cards.products(mention.record.name)
        by_card.setdefault(products[0].name if products else mention.record.chip, []).append(
            mention
        )
    found = []
    for same in by_card.values():
        rows: Dict[Optional[str], Set[object]] = {}
        for mention in same:
            rows.setdefault(mention.label, set()).add(mention.row)
        count = max(*map(len, rows.values()), *(mention.copies for mention in same))
        found += [functools.reduce(GpuRecord.merge, (mention.record for mention in same))] * min(
            count, _MAX_COPIES
        )
    return found


def by_id(text: str) -> List[GpuRecord]:
    matches = itertools.islice(re.finditer(_PCI_ID, text, re.A), _MAX_TRIES)
    ids = [
        (m[1] or m[2]).lower()
        for m in matches
        if not find(_NOT_A_CARD, "".join(line_around(text, m.end(), m.end())))
    ]
    return [GpuRecord(device_id=each) for each in dict.fromkeys(ids) if cards.chip_with_id(each)]


def _mentions(text: str) -> Iterator[_Mention]:
    at = 0
    for _ in range(_MAX_TRIES):
        start = _START.search(text, at)
        if not start:
            return
        at = start.end() + (not start[1])
        mention = _mention_at(text, start.end(), bare=bool(start[1]))
        while mention:
            yield mention
            at, joiner = mention.end, _JOINER.match(text, mention.end)
            mention = _mention_at(text, joiner.end(), bare=True) if joiner else None


def _mention_at(text: str, at: int, bare: bool) -> Optional[_Mention]:
    before, ahead = line_around(text, at, at)
    words, record = ("", GpuRecord()) if find(_NOT_A_CARD, before + ahead) else _card(ahead, bare)
    if not words:
        return None
    counted = (find(rf"\b{_COUNT}$", before) or "") + words
    copies = find(r"(?i)\b(\d\d?) ?[x\u00D7]", counted) or find(
        r"(?i)(?<!titan )[x\u00D7] ?(\d\d?)\b", counted
    )
    numbered, field = (
        find(_NUMBERED, before),
        None if find(r"\d:\d\d:\d", before) else find(_FIELD, before),
    )
    label, row = ("#", numbered) if numbered else (field, None if field is None else at)
    return _Mention(record, label, row, int(copies or 1), at + len(words))


def _card(ahead: str, bare: bool) -> Tuple[str, GpuRecord]:
    """The words at the start that name a card, if any."""
    # The form of the public list of PCI ids, which many tools print: "GK106 [GeForce GTX 650 Ti]".
    listed = re.match(rf"(?i:nvidia (?:corporation )?)?({CHIP}) \[([^\]]+)\]", ahead, re.A)
    if listed and cards.chip_called(listed[1]):
        return listed[0], GpuRecord(listed[2], chip=listed[1])
    card = cards.names().first(ahead)
    words = re.sub(" (?:a|with)$", "", ahead[: card.words[-1].end]) if card else ""
    if bare and find(r"^\W*\d+$", words) and find(_UNIT, ahead[len(words) :]):
        words = ""
    return words, GpuRecord(re.sub(r"(\([^)]*)$", r"\1)", re.sub(rf"^\W*(?:{_COUNT})?", "", words)))


def line_around(text: str, start: int, end: int) -> Tuple[str, str]:
    return text[max(start - _REACH, 0) : start].rpartition("\n")[2], text[
        end : end + _REACH
    ].partition("\n")[0]
