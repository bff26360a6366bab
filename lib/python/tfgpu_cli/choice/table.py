"""The generator's table of verdicts.

Every compatibility rule was applied there. This side only looks things up.
"""

import re
from typing import Any, Callable, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence

from tfgpu_cli import data, reader, releases
from tfgpu_cli.versions import numbers


class Sentence(str):
    """Text that carries a code, so that no program has to parse its words."""

    code: str

    def __new__(cls, text: str, code: str = "") -> "Sentence":
        sentence = super().__new__(cls, text)
        sentence.code = code
        return sentence


class Cell(NamedTuple):
    """One stack's verdict on one card. `Cell` in judging/verdicts.py describes the members."""

    why: Optional[str] = None
    driver: Optional[str] = None
    warning: Optional[str] = None
    code: Optional[str] = None
    advice: Optional[str] = None
    evidence: Optional[str] = None
    compiles: Optional[bool] = None
    adapted: Optional[bool] = None
    from_ptx: Optional[bool] = None
    # The members of another Cell, which `Stack.forward_to` puts in this one's place.
    on_request: Optional[Dict[str, Any]] = None
    forward_compatible: Optional[bool] = None


class Stack(NamedTuple):
    """One row of the table. `Row` in judging/verdicts.py describes the members.

    `tensorflow` is the exact release: the `locked` one, unless the request named another patch.
    """

    id: str
    tensorflow: str
    locked: str
    route: str
    os: str
    cuda: str
    cudnn: str
    python: str
    revision: int
    avx: bool
    evidence: str
    downloads: Dict[str, Dict[str, int]]
    archives: Dict[str, Dict[str, str]]
    verdicts: Dict[str, Cell]
    titles: Dict[str, str]
    virtual: Dict[str, str]
    libraries: str
    evidence_note: str
    packages: Dict[str, Any]
    build: Optional[Dict[str, Any]] = None
    caution: Optional[str] = None
    other_kernels: bool = False
    adapted_titles: Optional[Dict[str, str]] = None
    runtime: Optional[str] = None
    for_several_cards: Sequence[str] = ()

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> "Stack":
        members = dict(row)
        members["locked"] = row["tensorflow"]
        members["verdicts"] = {card: Cell(**cell) for card, cell in row["verdicts"].items()}
        return cls(**members)

    @property
    def series(self) -> str:
        return ".".join(self.tensorflow.split(".")[:2])

    def forward_to(self, cards: Iterable[str]) -> "Stack":
        """Returns the stack as it is with forward compatibility on these cards."""
        cells = {card: Cell(**cell) for card, cell in self.cells(cards, "on_request").items()}
        return self._replace(verdicts={**self.verdicts, **cells})

    def title_for(self, cards: Iterable[str], edition: str) -> str:
        if self.adapted_titles and self.cells(cards, "adapted"):
            return self.adapted_titles[edition]
        return self.titles[edition]

    def oldest_driver(self, cards: Iterable[str]) -> Optional[str]:
        """Returns the oldest driver with which the stack runs on all these cards."""
        return max(self.cells(cards, "driver").values(), key=numbers, default=None)

    def cells(self, cards: Iterable[str], part: str) -> Dict[str, Any]:
        """Maps each card to one member of its verdict, where that is set."""
        values = {card: getattr(self.verdicts[card], part) for card in cards}
        return {card: value for card, value in values.items() if value}


class Card(NamedTuple):
    """The facts about one compute capability. `instead` is set if no stack serves it."""

    architecture: str
    examples: str
    last_driver: Optional[int] = None
    instead: Optional[str] = None
    # The first branch that no longer drives it. Windows has numbers between the two.
    dropped_by: Optional[int] = None

    def is_dropped_by(self, driver: Optional[str]) -> bool:
        """Whether that driver is too new for the card."""
        if not driver or not self.dropped_by:
            return False
        return numbers(driver)[0] >= self.dropped_by


class Wording:
    """The sentences of the generator's judging/sentences.py, for one reader."""

    def __init__(self, sentences: Mapping[str, str], reader: reader.Reader) -> None:
        self._sentences = sentences
        self.reader = reader

    def say(self, key: str, **values: object) -> Sentence:
        return Sentence(self._sentences[key].format(tfgpu=self.reader.program, **values), key)


class Table(Wording):
    """The content of lib/data/verdicts.json, or of a matrix that has not been rendered."""

    def __init__(self, content: Mapping[str, Any], reader: reader.Reader) -> None:
        super().__init__(content["sentences"], reader)
        self.tap = content["tap"]
        self.spellings = content["spellings"]
        self.cuda_releases = content["cuda_releases"]
        # The levels of evidence, the weakest first.
        self.levels = content["levels"]
        self.cards = {card: Card(**row) for card, row in content["cards"].items()}
        # In order of preference.
        self.stacks = [Stack.from_json(row) for row in content["stacks"]]
        # A function, since only a request that names a release needs them.
        self.releases: Callable[[], Mapping[str, releases.Release]] = dict

    @classmethod
    def default(cls) -> "Table":
        table = cls(data.load("verdicts"), reader.current())
        table.releases = releases.load
        return table

    def stack(self, name: str) -> Optional[Stack]:
        """Returns the stack with this id, or the one that took its place with another patch.

        Kegs and environments keep the id that they were installed with.
        """
        found = [stack for stack in self.stacks if stack.id == name]
        found += [
            stack for stack in self.stacks if _without_patch(stack.id) == _without_patch(name)
        ]
        return next(iter(found), None)

    def served(self, cards: Iterable[str]) -> List[str]:
        """Returns those of the capabilities for which the stacks have verdicts."""
        return [card for card in cards if card in self.cards and not self.cards[card].instead]

    def last_drivers(self, cards: Iterable[str]) -> Dict[str, int]:
        """Maps each card that new drivers have dropped to its last driver branch."""
        branches = {card: self.cards[card].last_driver for card in cards}
        return {card: branch for card, branch in branches.items() if branch}


def _without_patch(stack_id: str) -> str:
    """Returns an id less the patch number of the release that it starts with."""
    return re.sub(r"^(\d+\.\d+)\.\d+", r"\1", stack_id)
