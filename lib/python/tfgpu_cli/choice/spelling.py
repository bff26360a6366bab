"""Reads capabilities, cards, versions and formula names as people type them."""

import re
import unicodedata
from typing import Callable, List, Optional, Tuple

from tfgpu_cli.choice.table import Table, Wording
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.machine import cards
from tfgpu_cli.releases import Specifier
from tfgpu_cli.versions import in_order, numbers

FAMILIES = ("tensorflow-gpu", "libtensorflow")
_PACKAGE = r"tensorflow(?:[-_]gpu)?(?: ?\[and[-_]cuda\])?"
_EXAMPLES = {"CUDA": "12.5", "cuDNN": "9.10", "TensorFlow": "2.16", "driver": "535.183.01"}
_MACHINES = {"none": None, "wsl": "wsl2", "wsl2": "wsl2", "vgpu": "vgpu"}
_DECIMAL_COMMA = re.compile(r"(?<![\w.])(\d{1,2}), ?(\d)(?![\w.])", re.A)
_JOINER = re.compile(r"[,;/&|]|\+(?!ptx)|\b(?:and|or|plus)\b", re.I)
# Among names, only these spellings are sure to be capabilities: the 12 of "RTX 3060 12" may be its memory.
_AMONG_NAMES = re.compile(
    r"(?<![\w.])(?<!pcie )(?<!pci-e )((?:(?:sm|compute)[_-]?\d+|\d+\.\d+)[af]?(?:\+ptx)?)(?![\w.]| ?gi?b)",
    re.I | re.A,
)
_NUMBERS = re.compile(r"""[\s"'\[\]]*(?:1?\d\d?[af]?(?:\+ptx)?(?:[\s"'\[\]]+|$))+""", re.I | re.A)


class Undecided(TfgpuError):
    """The cards are not known well enough to choose, or are known not to be served."""


def squeeze(text: Optional[str]) -> str:
    return " ".join((text or "").split())


def capabilities(table: Table, text: str) -> List[str]:
    typed = squeeze(text)
    if _DECIMAL_COMMA.search(typed):
        raise InputError(table.say("comma", text=typed, guess=_DECIMAL_COMMA.sub(r"\1.\2", typed)))
    words = re.findall(r"""[^ ,;"'\[\]]+""", typed.lower())
    if not words:
        raise InputError(table.say("empty"))
    return in_order(_capability(table, word) for word in words)


def named_cards(
    table: Table, text: str, driver: Callable[[], Optional[str]] = lambda: None
) -> List[str]:
    """Capabilities, the names of cards, or both. `driver` is asked only to settle a name of several chips."""
    typed = "".join(
        each for each in squeeze(text) if unicodedata.category(each) not in ("Cc", "Cf")
    )
    pieces = [
        piece.strip()
        for part in _JOINER.split(typed)
        for piece in _AMONG_NAMES.split(part)
        if piece.strip()
    ]
    spelt = [
        piece for piece in pieces if _AMONG_NAMES.fullmatch(piece) or _NUMBERS.fullmatch(piece)
    ]
    phrases = [piece for piece in pieces if piece not in spelt]
    if not any(re.search("[0-9]{3}", phrase) or cards.named(phrase) for phrase in phrases):
        return capabilities(
            table, _JOINER.sub(lambda joiner: "," if joiner[0] == "," else ";", typed)
        )
    found = capabilities(table, ",".join(spelt)) if spelt else []
    return in_order(
        found
        + [
            _card(table, name, driver)
            for phrase in phrases
            for name in _names(table, phrase, typed)
        ]
    )


def version(table: Wording, text: Optional[str], what: str) -> Optional[str]:
    """`v7.6`, `CUDA 11.8` and `R535` are versions too."""
    typed = squeeze(text)
    if not typed:
        return None
    bare = re.sub(r"^(cudnn|cuda|tensorflow)?[ -]?[vr]?", "", typed.lower().strip("\"'"))
    if re.fullmatch(r"[0-9]{1,3},[0-9]{1,2}", bare):
        raise InputError(table.say("comma", text=typed, guess=bare.replace(",", ".")))
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6}){0,3}", bare):
        raise InputError(table.say("not_a_version", text=typed, what=what, example=_EXAMPLES[what]))
    # nvidia-smi prints the two side by side. Only a driver starts with three digits.
    if what == "driver" and numbers(bare)[0] < 100:
        raise InputError(table.say("not_a_driver", text=typed, example=_EXAMPLES[what]))
    if what == "CUDA" and numbers(bare)[0] >= 100 and "." in bare:
        raise InputError(table.say("is_driver", text=typed, example=_EXAMPLES[what]))
    return bare


def release(table: Wording, text: Optional[str]) -> Optional[str]:
    """A series, a release or a specifier, alone or as a line of a requirements file has it."""
    typed = squeeze(text)
    bare = re.sub(rf"^({_PACKAGE})?[ -]?(r|=(?=[0-9]))?", "", typed.lower().strip("\"'"))
    try:
        return str(Specifier(bare)) if typed else None
    except ValueError:
        if re.fullmatch(r"[0-9]{1,3},[0-9]{1,2}", bare):
            raise InputError(table.say("comma", text=typed, guess=bare.replace(",", "."))) from None
        raise InputError(table.say("not_a_release", text=typed)) from None


def virtual(table: Wording, text: Optional[str]) -> Optional[str]:
    typed = squeeze(text or "none").lower()
    if typed not in _MACHINES:
        raise InputError(table.say("not_a_machine", text=typed))
    return _MACHINES[typed]


def formula(table: Wording, text: str) -> Tuple[str, Optional[str]]:
    """The family and the release that `org/tfgpu/tensorflow-gpu@2.14` or `tensorflow==2.8.0` names."""
    name = text.strip().lower().strip("\"'")
    if re.match(rf"{_PACKAGE} *[<>=!~]", name):
        return FAMILIES[0], release(table, name)
    family, _, wanted = name.rpartition("/")[2].partition("@")
    if family not in FAMILIES and not re.fullmatch(_PACKAGE, family):
        raise InputError(table.say("no_formula", text=text))
    return family if family in FAMILIES else FAMILIES[0], release(table, wanted)


def _capability(table: Table, word: str) -> str:
    match = re.fullmatch(
        r"(?:(sm|compute)[_-]?)?([0-9]{1,3}(?:\.[0-9]{1,3}){0,2})[af]?(?:\+ptx)?", word
    )
    if not match:
        raise InputError(table.say("unreadable", text=word))
    prefix, number = match.groups()
    known = (
        number
        if "." in number
        else table.spellings.get(f"{prefix}_{number}") or table.spellings.get(number)
    )
    return known or (f"{number}.0" if int(number) < 20 else f"{number[:-1]}.{number[-1]}")


def _names(table: Table, phrase: str, typed: str) -> List[str]:
    if (
        phrase.endswith(cards.CUT_OFF)
        and len(re.findall(r"\d\d+", phrase)) < 2
        and cards.named(phrase)
    ):
        return [phrase]
    found, unread = cards.names().read(phrase)
    # In "TITAN RTX 3060", the RTX may belong to either name.
    two_ways = re.search(r"titan\W*(rtx.*)", phrase, re.I)
    if two_ways and cards.names().first(two_ways[1]):
        part = two_ways[0]
    elif unread:
        part = phrase[unread[0].start : unread[-1].end] if found else phrase
    else:
        return [phrase[card.words[0].start : card.words[-1].end] for card in found]
    raise InputError(
        table.say("not_a_card", part=part, where="" if part == typed else f" in '{typed}'")
    )


def _card(table: Table, name: str, driver: Callable[[], Optional[str]]) -> str:
    arm = cards.arm(name)
    found = cards.named(name) if arm or len(cards.named(name)) == 1 else cards.named(name, driver())
    if arm or len(found) != 1:
        raise Undecided(
            arm or table.say("several_chips", name=name, capabilities=", and with ".join(found))
        )
    return found[0]
