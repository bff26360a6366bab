"""Finds the cards that any text names, by name or by PCI id, whichever tool or person wrote it."""

import functools
import itertools
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from tfgpu_cli.machine import cards, instances
from tfgpu_cli.machine.inventory import GpuRecord, find
from tfgpu_cli.machine.reports import CHIP

# "NVIDIA 470" is a driver, and "titan" alone is often a host's name.
_BRAND = (
    r"(?i:nvidia(?!\W[3-6]\d\d\b)|geforce|[gr]tx|gts? ?\d|tesla|quadro|jetson"
    r"|titan (?:[xvz]|rtx|black))"
)
# Models that are written like nothing else. "T4" and "L2" are not among them.
_MODEL = (
    r"(?:G?[AHVBP][1-9]\d{2,3}|K[248]0|L40S|A10G|MX\d{3}|\d{3}MX|\d{3,4} ?[Tt]i"
    r"|[A-Z]\d\d?(?= GPU))\b"
)
# After a label such as an issue form's, a bare number names a card too, unless a unit follows it.
_LABEL = (
    r"(?i:(?:GPUs? ?(?:\d\d?|models?|name|type)?(?: and memory)?|graphics card)\*?\*?(?::|\n\n))"
)
_UNIT = r"(?i)^ ?(?:%|(?:[mg]hz|w|m?s|[a-z]{4,}s)\b|[a-z]+/)"
# Where a name may start: at a word or after a count, behind a label or at a brand or a model.
_START = re.compile(
    r"(?:(?<![\w@/])|(?<=\dx))"
    rf"(?:(?P<label>{_LABEL})[\s*`]{{0,8}}|(?={_BRAND}|GRID |{_MODEL}|{CHIP} \[))",
    re.ASCII,
)
_SEPARATOR = re.compile(" ?(?:[/+&]|and ) ?")
# As lspci, a modalias, Windows and sysfs write a device id, and then as nvidia-smi does.
_PCI_ID = (
    r"(?i)10de(?::|d0000|&dev_|\W{1,20}device(?:.?id)?\W{1,20}(?:0x)?)([\da-f]{4})(?::10de)?"
    r"|0x([\da-f]{4})10de\b"
)
# The form of the public list of PCI ids, which many tools print: "GK106 [GeForce GTX 650 Ti]".
_CHIP_AND_NAME = rf"(?i:nvidia (?:corporation )?)?(?P<chip>{CHIP}) \[(?P<name>[^\]]+)\]"
# A card's other functions carry its name too, and a form may give an example.
_NOT_A_CARD = r"Audio|Sub ?[Ss]ystem|USB|e\.g\.|such as|as in "
# What precedes a name in a numbered list, and in a field or a list without numbers.
_ROW_NUMBER = r"(?i)(?:\[\d\d?\]|(?:GPU|Device|Card)[ -]?\d\d?:|^\W{0,8}\d\d?[,:])\W{0,4}$"
_FIELD = r"(?i)(?:^[^\w:]{0,20}|[a-z]{2,20} {0,20}: {1,20})$"
_TIME_OF_DAY = r"\d:\d\d:\d"
_COUNT = r"\d\d? ?[xX\u00D7] ?"
# A log can name its card on every line. The first so many settle it.
_MAX_TRIES = 2000
_MAX_COPIES = 16
_MAX_CONTEXT = 120


class _Mention(NamedTuple):
    record: GpuRecord
    # `row` tells two equal cards apart under one `label`. Both are None in a sentence.
    label: Optional[str]
    row: object
    # The number that goes with the name, as in "2x RTX 3090".
    copies: int
    end: int


def by_name(text: str) -> List[GpuRecord]:
    """Returns a record for each card that the text names, itself or by its cloud instance."""
    by_card: Dict[Optional[str], List[_Mention]] = {}
    for mention in _mentions(instances.as_cards(text)):
        by_card.setdefault(_identity(mention.record), []).append(mention)

    found = []
    for mentions in by_card.values():
        record = functools.reduce(GpuRecord.merge, (mention.record for mention in mentions))
        found += [record] * _number_of_cards(mentions)
    return found


def by_id(text: str) -> List[GpuRecord]:
    """Returns a record for each known PCI id in the text."""
    device_ids = []
    for match in itertools.islice(re.finditer(_PCI_ID, text, re.ASCII), _MAX_TRIES):
        before, after = line_around(text, match.end(), match.end())
        if not find(_NOT_A_CARD, before + after):
            device_ids.append((match[1] or match[2]).lower())
    return [
        GpuRecord(device_id=device_id)
        for device_id in dict.fromkeys(device_ids)
        if cards.chip_with_id(device_id)
    ]


def line_around(text: str, start: int, end: int) -> Tuple[str, str]:
    """Returns what stands on the same line before `start`, and what stands after `end`."""
    before = text[max(start - _MAX_CONTEXT, 0) : start]
    after = text[end : end + _MAX_CONTEXT]
    return before.rpartition("\n")[2], after.partition("\n")[0]


def _identity(record: GpuRecord) -> Optional[str]:
    """Returns the same text for all the ways to write one product."""
    products = cards.products(record.name)
    if products:
        return products[0].name
    return record.chip


def _number_of_cards(mentions: List[_Mention]) -> int:
    """Counts the rows under one label. Those under another label are the same cards again."""
    rows_by_label: Dict[Optional[str], Set[object]] = {}
    for mention in mentions:
        rows_by_label.setdefault(mention.label, set()).add(mention.row)
    most_rows = max(len(rows) for rows in rows_by_label.values())
    most_copies = max(mention.copies for mention in mentions)
    return min(max(most_rows, most_copies), _MAX_COPIES)


def _mentions(text: str) -> Iterator[_Mention]:
    offset = 0
    for _ in range(_MAX_TRIES):
        start = _START.search(text, offset)
        if not start:
            return
        has_label = bool(start["label"])
        offset = start.end()
        if not has_label:
            # The match is empty, and would be found again.
            offset += 1

        mention = _mention_at(text, start.end(), may_be_bare=has_label)
        while mention:
            yield mention
            offset = mention.end
            separator = _SEPARATOR.match(text, offset)
            if not separator:
                break
            mention = _mention_at(text, separator.end(), may_be_bare=True)


def _mention_at(text: str, offset: int, may_be_bare: bool) -> Optional[_Mention]:
    """Returns the mention that starts there. `may_be_bare` says that it may be just a number."""
    before, after = line_around(text, offset, offset)
    if find(_NOT_A_CARD, before + after):
        return None
    words, record = _leading_card(after, may_be_bare)
    if not words:
        return None
    label, row = _label_and_row(before, offset)
    return _Mention(record, label, row, _copies(before, words), offset + len(words))


def _label_and_row(before: str, offset: int) -> Tuple[Optional[str], object]:
    number = find(_ROW_NUMBER, before)
    if number:
        return "#", number
    field = find(_FIELD, before)
    # A log has the same field on many lines.
    if field is None or find(_TIME_OF_DAY, before):
        return None, None
    return field, offset


def _copies(before: str, words: str) -> int:
    with_count = (find(rf"\b{_COUNT}$", before) or "") + words
    leading = find(r"(?i)\b(\d\d?) ?[x\u00D7]", with_count)
    trailing = find(r"(?i)(?<!titan )[x\u00D7] ?(\d\d?)\b", with_count)
    return int(leading or trailing or 1)


def _leading_card(text: str, may_be_bare: bool) -> Tuple[str, GpuRecord]:
    """Returns the words at the start of a text that name a card, if any, and that card."""
    listed = re.match(_CHIP_AND_NAME, text, re.ASCII)
    if listed and cards.chip_called(listed["chip"]):
        return listed[0], GpuRecord(listed["name"], chip=listed["chip"])

    card = cards.names().first(text)
    if not card:
        return "", GpuRecord()
    words = re.sub(" (?:a|with)$", "", text[: card.span.stop])
    is_number = find(r"^\W*\d+$", words)
    if may_be_bare and is_number and find(_UNIT, text[len(words) :]):
        return "", GpuRecord()

    name = re.sub(rf"^\W*(?:{_COUNT})?", "", words)
    with_closed_bracket = re.sub(r"(\([^)]*)$", r"\1)", name)
    return words, GpuRecord(with_closed_bracket)
