"""The generator's table of verdicts. Every compatibility rule was applied there; this side only looks things up."""

from typing import Any, Callable, Dict, Iterable, Mapping, NamedTuple, Optional

from tfgpu_cli import data, reader, releases


class Sentence(str):
    """Text that knows its code, so that nothing has to read its words."""

    code: str

    def __new__(cls, text: str, code: str = "") -> "Sentence":
        sentence = super().__new__(cls, text)
        sentence.code = code
        return sentence


class Cell(NamedTuple):
    """`Cell` and `Row` in the generator's judging/verdicts.py say what the members of this and of `Stack` hold."""

    why: Optional[str] = None
    driver: Optional[str] = None
    warning: Optional[str] = None
    code: Optional[str] = None
    advice: Optional[str] = None
    evidence: Optional[str] = None
    compiles: Optional[bool] = None
    adapted: Optional[bool] = None


class Stack(NamedTuple):
    """`tensorflow` is the exact release. It is the `locked` one, unless the request asked for another patch."""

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

    @property
    def series(self) -> str:
        return ".".join(self.tensorflow.split(".")[:2])

    def title_for(self, cards: Iterable[str], edition: str) -> str:
        return ((self.cells(cards, "adapted") and self.adapted_titles) or self.titles)[edition]

    def cells(self, cards: Iterable[str], part: str) -> Dict[str, Any]:
        """Card => that part of its verdict, where it has one."""
        return {
            card: getattr(self.verdicts[card], part)
            for card in cards
            if getattr(self.verdicts[card], part)
        }


class Card(NamedTuple):
    architecture: str
    examples: str
    last_driver: Optional[int] = None
    instead: Optional[str] = None


class Wording:
    """The sentences of the generator's judging/sentences.py, for one reader."""

    def __init__(self, sentences: Mapping[str, str], reader: reader.Reader) -> None:
        self._sentences, self.reader = sentences, reader

    def say(self, key: str, **values: object) -> Sentence:
        return Sentence(self._sentences[key].format(tfgpu=self.reader.program, **values), key)


class Table(Wording):
    """`stacks` is in order of preference, and `levels` of evidence run from the weakest.

    `releases` is called only for a request that names a release.
    """

    def __init__(self, content: Mapping[str, Any], reader: reader.Reader) -> None:
        super().__init__(content["sentences"], reader)
        self.tap, self.spellings = content["tap"], content["spellings"]
        self.cuda_releases, self.levels = content["cuda_releases"], content["levels"]
        self.releases: Callable[[], Mapping[str, releases.Release]] = dict
        self.cards = {card: Card(**row) for card, row in content["cards"].items()}
        self.stacks = [
            Stack(**{**row, "verdicts": cells}, locked=row["tensorflow"])
            for row in content["stacks"]
            for cells in [{card: Cell(**cell) for card, cell in row["verdicts"].items()}]
        ]

    @classmethod
    def default(cls) -> "Table":
        table = cls(data.load("verdicts"), reader.current())
        table.releases = releases.load
        return table

    def stack(self, name: str) -> Optional[Stack]:
        return next((stack for stack in self.stacks if stack.id == name), None)

    def last_drivers(self, cards: Iterable[str]) -> Dict[str, int]:
        """Card => its last driver branch, where it has one."""
        return {card: last for card in cards for last in [self.cards[card].last_driver] if last}
