"""A request, read from what people type. lib/tfgpu/choice/request.rb is its twin."""

import re
from dataclasses import dataclass

from tfgpu.errors import InputError
from tfgpu.judging.sentences import say
from tfgpu.judging.verdicts import Table
from tfgpu.model.facts import Virtual
from tfgpu.model.stack import Family

_EXAMPLES = {"CUDA": "12.5", "cuDNN": "9.10", "TensorFlow": "2.16", "driver": "535.183.01"}
_DECIMAL_COMMA = re.compile(r"(?<![\w.])([0-9]{1,2}), ?([0-9])(?![\w.])", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Request:
    """`capabilities` may hold numbers that name no capability; the search refuses those."""

    capabilities: tuple[str, ...]
    formula: str = Family.PYTHON.value
    release: str | None = None
    os: str = "linux"
    driver: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    source: bool = False
    avx: bool = True
    virtual: str | None = None

    @property
    def edition(self) -> str:
        """What is installed: the key of a stack's `downloads`."""
        return self.formula if self.capabilities else "without-cuda"


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def parse_capabilities(text: str, table: Table) -> tuple[str, ...]:
    typed = " ".join(text.split())
    if _DECIMAL_COMMA.search(typed):
        raise InputError(say("comma", text=typed, guess=_DECIMAL_COMMA.sub(r"\1.\2", typed)))
    words = re.findall(r"""[^ ,;"'\[\]]+""", typed.lower())
    if not words:
        raise InputError(say("empty"))
    return tuple(sorted({_capability(word, table) for word in words}, key=numbers))


def parse_version(text: str | None, what: str) -> str | None:
    """`v7.6`, `CUDA 11.8` and `R535` are versions too."""
    typed = " ".join((text or "").split())
    if not typed:
        return None
    bare = re.sub(r"^(cudnn|cuda|tensorflow)?[ -]?[vr]?", "", typed.lower().strip("\"'"))
    if re.fullmatch(r"[0-9]{1,3},[0-9]{1,2}", bare):
        raise InputError(say("comma", text=typed, guess=bare.replace(",", ".")))
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6}){0,3}", bare):
        raise InputError(say("not_a_version", text=typed, what=what, example=_EXAMPLES[what]))
    return bare


def parse_virtual(text: str | None) -> str | None:
    typed = " ".join((text or "none").lower().split())
    if typed not in (*Virtual, "wsl", "none"):
        raise InputError(say("not_a_machine", text=typed))
    return {"none": None, "wsl": Virtual.WSL2.value}.get(typed, typed)


def parse_formula(text: str) -> tuple[str, str | None]:
    """The family and the release that `org/tfgpu/tensorflow-gpu@2.14` names."""
    family, _, release = text.strip().lower().rpartition("/")[2].partition("@")
    if family not in tuple(Family):
        raise InputError(say("no_formula", text=text))
    return family, parse_version(release, "TensorFlow")


def _capability(word: str, table: Table) -> str:
    match = re.fullmatch(r"(?:(sm|compute)[_-]?)?([0-9]{1,3}(?:\.[0-9]{1,3}){0,2})[af]?(?:\+ptx)?", word)
    if not match:
        raise InputError(say("unreadable", text=word))
    prefix, number = match.groups()
    if "." in number:
        return number
    known = table.spellings.get(f"{prefix}_{number}") or table.spellings.get(number)
    return known or (f"{number}.0" if int(number) < 20 else f"{number[:-1]}.{number[-1]}")
