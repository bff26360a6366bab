"""Parses capabilities, cards, versions and formula names as people type them."""

import re
import unicodedata
from typing import Callable, List, Optional, Tuple

from tfgpu_cli.choice.table import Table, Wording
from tfgpu_cli.errors import InputError, TfgpuError
from tfgpu_cli.machine import cards, instances
from tfgpu_cli.machine.inventory import GpuRecord
from tfgpu_cli.releases import Specifier
from tfgpu_cli.versions import in_order, numbers

FAMILIES = ("tensorflow-gpu", "libtensorflow")
_PACKAGE = r"tensorflow(?:[-_]gpu)?(?: ?\[and[-_]cuda\])?"
_EXAMPLES = {"CUDA": "12.5", "cuDNN": "9.10", "TensorFlow": "2.16", "driver": "535.183.01"}
_SWITCH = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off", "auto"), False),
}
_MACHINES = {"none": None, "wsl": "wsl2", "wsl2": "wsl2", "vgpu": "vgpu"}
_DECIMAL_COMMA = re.compile(r"(?<![\w.])(\d{1,2}), ?(\d)(?![\w.])", re.ASCII)
_VERSION_WITH_COMMA = re.compile(r"[0-9]{1,3},[0-9]{1,2}")
# 8.6, 86, sm_86, compute_90a or 8.6+PTX.
_CAPABILITY = re.compile(r"(?:(sm|compute)[_-]?)?([0-9]{1,3}(?:\.[0-9]{1,3}){0,2})[af]?(?:\+ptx)?")
_SEPARATOR = re.compile(r"[,;/&|]|\+(?!ptx)|\b(?:and|or|plus)\b", re.IGNORECASE)
# Among names, only these forms are sure to be capabilities.
# The 12 of "RTX 3060 12" may be its memory.
_CAPABILITY_AMONG_NAMES = re.compile(
    r"(?<![\w.])(?<!pcie )(?<!pci-e )"
    r"((?:(?:sm|compute)[_-]?\d+|\d+\.\d+)[af]?(?:\+ptx)?)"
    r"(?![\w.]| ?gi?b)",
    re.IGNORECASE | re.ASCII,
)
_BARE_NUMBERS = re.compile(
    r"""[\s"'\[\]]*(?:1?\d\d?[af]?(?:\+ptx)?(?:[\s"'\[\]]+|$))+""", re.IGNORECASE | re.ASCII
)
# In "TITAN RTX 3060", the RTX may belong to either name.
_TITAN_THEN_RTX = re.compile(r"titan\W*(rtx.*)", re.IGNORECASE)


class Undecided(TfgpuError):
    """The cards are not known well enough to choose, or are known not to be served."""


def squeeze(text: Optional[str]) -> str:
    """Returns the text with single spaces between its words, and none around them."""
    return " ".join((text or "").split())


def capabilities(table: Table, text: str) -> List[str]:
    """Parses a list of capabilities, and returns them in order."""
    typed = squeeze(text)
    if _DECIMAL_COMMA.search(typed):
        raise InputError(table.say("comma", text=typed, guess=_DECIMAL_COMMA.sub(r"\1.\2", typed)))
    words = re.findall(r"""[^ ,;"'\[\]]+""", typed.lower())
    if not words:
        raise InputError(table.say("empty"))
    return in_order(_capability(table, word) for word in words)


def named_cards(
    table: Table, text: str, driver: Callable[[], Optional[str]] = lambda: None
) -> List[GpuRecord]:
    """Parses a list of capabilities, the names of cards, or both.

    Each record has a capability, and a name if it was given by one. `driver` is called only to
    settle a name of several chips.
    """
    typed = instances.as_cards(_visible(squeeze(text)))
    spelt, phrases = _numbers_and_phrases(typed)
    if not any(_is_like_a_name(phrase) for phrase in phrases):
        # A comma stays one, since it may stand for a decimal point.
        parts = [_SEPARATOR.sub(";", part) for part in typed.split(",")]
        return _unnamed_cards(table, ",".join(parts))

    found = []
    if spelt:
        found += _unnamed_cards(table, ",".join(spelt))
    for phrase in phrases:
        for name in _card_names(table, phrase, typed):
            found.append(GpuRecord(name, _capability_of(table, name, driver)))
    return found


def version(table: Wording, text: Optional[str], what: str) -> Optional[str]:
    """Parses a version, such as 11.8, v7.6, CUDA 11.8 or R535. `what` is a key of _EXAMPLES."""
    typed = squeeze(text)
    if not typed:
        return None
    bare = re.sub(r"^(cudnn|cuda|tensorflow)?[ -]?[vr]?", "", typed.lower().strip("\"'"))
    words = {"text": typed, "what": what, "example": _EXAMPLES[what]}
    if _VERSION_WITH_COMMA.fullmatch(bare):
        raise InputError(table.say("comma", guess=bare.replace(",", "."), **words))
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6}){0,3}", bare):
        raise InputError(table.say("not_a_version", **words))
    # nvidia-smi prints the two side by side. Only a driver starts with three digits.
    if what == "driver" and numbers(bare)[0] < 100:
        raise InputError(table.say("not_a_driver", **words))
    if what == "CUDA" and numbers(bare)[0] >= 100 and "." in bare:
        raise InputError(table.say("is_driver", **words))
    return bare


def release(table: Wording, text: Optional[str]) -> Optional[str]:
    """Parses a series, a release or a specifier, alone or as a line of a requirements file."""
    typed = squeeze(text)
    if not typed:
        return None
    bare = re.sub(rf"^({_PACKAGE})?[ -]?(r|=(?=[0-9]))?", "", typed.lower().strip("\"'"))
    if _VERSION_WITH_COMMA.fullmatch(bare):
        raise InputError(table.say("comma", text=typed, guess=bare.replace(",", ".")))
    try:
        return str(Specifier(bare))
    except ValueError:
        raise InputError(table.say("not_a_release", text=typed)) from None


def virtual(table: Wording, text: Optional[str]) -> Optional[str]:
    """Parses a kind of machine, and returns "wsl2", "vgpu" or None."""
    typed = squeeze(text or "none").lower()
    if typed not in _MACHINES:
        raise InputError(table.say("not_a_machine", text=typed))
    return _MACHINES[typed]


def switch(table: Wording, text: str) -> bool:
    """Parses on or off. A word in doubt is an error, since it must not pass for consent."""
    typed = squeeze(text).lower()
    if typed not in _SWITCH:
        raise InputError(table.say("not_a_switch", text=typed))
    return _SWITCH[typed]


def formula(table: Wording, text: str) -> Tuple[str, Optional[str]]:
    """Returns the family and the release of `tensorflow-gpu@2.14`, or of `tensorflow==2.8.0`."""
    name = text.strip().lower().strip("\"'")
    if re.match(rf"{_PACKAGE} *[<>=!~]", name):
        return "tensorflow-gpu", release(table, name)
    without_tap = name.rpartition("/")[2]
    family, _, wanted = without_tap.partition("@")
    if re.fullmatch(_PACKAGE, family):
        family = "tensorflow-gpu"
    if family not in FAMILIES:
        raise InputError(table.say("no_formula", text=text))
    return family, release(table, wanted)


def _unnamed_cards(table: Table, text: str) -> List[GpuRecord]:
    return [GpuRecord(capability=capability) for capability in capabilities(table, text)]


def _visible(text: str) -> str:
    """Drops the control and format characters that come along with pasted text."""
    return "".join(letter for letter in text if unicodedata.category(letter) not in ("Cc", "Cf"))


def _numbers_and_phrases(typed: str) -> Tuple[List[str], List[str]]:
    """Splits a list into the pieces that are capabilities, and the others."""
    spelt = []
    phrases = []
    for part in _SEPARATOR.split(typed):
        for piece in map(str.strip, _CAPABILITY_AMONG_NAMES.split(part)):
            if _CAPABILITY_AMONG_NAMES.fullmatch(piece) or _BARE_NUMBERS.fullmatch(piece):
                spelt.append(piece)
            elif piece:
                phrases.append(piece)
    return spelt, phrases


def _is_like_a_name(phrase: str) -> bool:
    return bool(re.search("[0-9]{3}", phrase) or cards.named(phrase))


def _capability(table: Table, word: str) -> str:
    match = _CAPABILITY.fullmatch(word)
    if not match:
        raise InputError(table.say("unreadable", text=word))
    prefix, number = match.groups()
    if "." in number:
        return number
    known = table.spellings.get(f"{prefix}_{number}") or table.spellings.get(number)
    if known:
        return str(known)
    if int(number) < 20:
        return f"{number}.0"
    return f"{number[:-1]}.{number[-1]}"


def _card_names(table: Table, phrase: str, typed: str) -> List[str]:
    """Returns the names in one piece of the list `typed`. Raises if a part of it is in doubt."""
    is_one_cut_name = phrase.endswith(cards.CUT_OFF) and len(re.findall(r"\d\d+", phrase)) < 2
    if is_one_cut_name and cards.named(phrase):
        return [phrase]

    found, leftovers = cards.names().read(phrase)
    titan = _TITAN_THEN_RTX.search(phrase)
    if titan and cards.names().first(titan[1]):
        doubtful = titan[0]
    elif leftovers and found:
        doubtful = phrase[leftovers[0].start : leftovers[-1].end]
    elif leftovers:
        doubtful = phrase
    else:
        return [phrase[card.span] for card in found]

    where = "" if doubtful == typed else f" in '{typed}'"
    raise InputError(table.say("not_a_card", part=doubtful, where=where))


def _capability_of(table: Table, name: str, driver: Callable[[], Optional[str]]) -> str:
    arm = cards.arm(name)
    if arm:
        raise Undecided(arm)
    found = cards.named(name)
    if len(found) != 1:
        found = cards.named(name, driver())
    if len(found) != 1:
        choices = ", and with ".join(found)
        raise Undecided(table.say("several_chips", name=name, capabilities=choices))
    return found[0]
