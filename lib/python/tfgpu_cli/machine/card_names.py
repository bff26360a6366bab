"""Finds the products that a phrase names, and accounts for each of its other words."""

import re
from itertools import takewhile
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

_MAKER = {"nvidia", "geforce", "corporation"}
# People leave these out or mix them up. "Quadro" stays where it is all that stands before the number.
_SERIES = re.compile(r"^(?:tesla|grid|quadro(?=[a-z])|gtx|gts|gt|rtx)+")
_BRAND = re.compile(r"nvidia|geforce|tesla|grid|quadro|gtx|rtx|gt|titan|jetson")
_MOBILE = {"mobile", "laptop", "notebook"}
_LONGEST = 7
# A memory size, a count, a virtual GPU's share as in "V100D-8Q", details of the board, and the article that would
# make an RTX 3050 an RTX 3050 A.
_ASIDE = (
    r"\d+(?:\.\d+)? ?(?:[gm]i?b|g)\b"
    r"|\d\d?(?:[x\u00D7](?![x0])| [x\u00D7*] )|(?<!titan )\bx \d\d?\b(?!\.)|\u00D7 ?\d\d?"
    r"|(?<=\d)[a-z]{0,2}(?:-\d)?-\d+[abcq]\b"
    r"|\((?:r|tm)\)|(?:g?ddr|hbm)\d[ex]?\b|pci-?e ?\d\.\d|rev\.? ?\w\d?\b|with(?= max-q| \d)"
    r"|(?-i:\ba(?= [a-z]))"
)
# A word ends with its number: "GTX1660S" is "gtx1660" and "s".
_WORD = re.compile(
    rf"({_ASIDE})|nvidia|geforce|(?:ti|super)(?=\d)|[a-z]+\d*|\d+(?:\.\d+)*|[^\W_]+", re.I
)
# What may be a card, a capability, or the label of a number that is neither.
_TELLING = re.compile(r"\d\d|^[a-z]?\d|^(?:cuda|cudnn|driver)$")


class Chip(NamedTuple):
    """A row of lib/data/gpus.json."""

    name: str
    capability: str
    architecture: str
    last_driver: Optional[int]
    open_module_only: bool
    ids: List[str]
    cards: List[str]
    dropped_by: Optional[int] = None


class Product(NamedTuple):
    name: str
    chip: Chip


class Word(NamedTuple):
    """`start` and `end` are offsets into the phrase. A memory size and the like is a word with no `text`."""

    text: str
    start: int
    end: int


class Card(NamedTuple):
    """`words` holds the name with the known words around it. `rivals` are the products that one more word could
    make of it, as "Mobile" does of "GTX 780"."""

    words: List[Word]
    products: List[Product]
    rivals: List[Product]


class CardNames:
    def __init__(self, chips: Sequence[Chip], filler: Iterable[str]) -> None:
        """`filler` holds the words that never change which chip a name means."""
        self._architectures = {chip.architecture.lower() for chip in chips}
        self._known = {"", "pro", *_MAKER, *_MOBILE, *self._architectures, *map(str.lower, filler)}
        self._exact: Dict[str, List[Product]] = {}
        self._loose: Dict[str, List[Product]] = {}
        for chip in chips:
            for name in chip.cards:
                words = _words(name)
                self._exact.setdefault(_key(words), []).append(Product(name, chip))
                for key in {
                    _key(words),
                    _key(word for word in words if word.text not in self._architectures),
                }:
                    self._loose.setdefault(_SERIES.sub("", key), []).append(Product(name, chip))
            for suffix in ("", "b", "m", "gl", "glm"):
                self._loose.setdefault(chip.name.lower() + suffix, [Product(chip.name, chip)])

    def read(self, phrase: str) -> Tuple[List[Card], List[Word]]:
        """The cards, and the words besides them that could change the answer."""
        rest, after_other = _words(phrase), False
        cards, others = [], []
        while rest:
            # "Radeon RX 580" is no GTX 580: after a foreign word, a name has to start with one of NVIDIA's.
            card = self._card_at(rest, branded=after_other)
            if card:
                cards.append(card)
            else:
                others.append(rest[0])
            rest, after_other = rest[len(card.words) if card else 1 :], not card
        return cards, [word for word in others if self._is_telling(word, cards)]

    def first(self, phrase: str) -> Optional[Card]:
        """The card with which the phrase starts."""
        return self._card_at(_words(phrase), branded=False)

    def starting_with(self, phrase: str) -> List[Product]:
        """For a name that nvidia-smi has cut. "NVIDIA GeForce RTX ..." tells nothing."""
        stem = _key(_words(phrase))
        keys = (
            [key for key in self._exact if key.startswith(stem)]
            if re.search(r"\d|tit", stem)
            else []
        )
        return [product for key in keys for product in self._exact[key]]

    def _is_known(self, word: Word) -> bool:
        return word.text in self._known or bool(re.fullmatch(r"x\d\d?", word.text))

    def _card_at(self, words: List[Word], branded: bool) -> Optional[Card]:
        start = len(list(takewhile(self._is_known, words)))
        if branded and not any(_BRAND.match(word.text) for word in words[: start + 1]):
            return None
        for end in range(min(start + _LONGEST, len(words)), start, -1):
            after = list(takewhile(self._is_known, words[end:]))
            key = _key(words[start:end])
            products = self._products(key, [word.text for word in words[:start] + after])
            if products:
                bare = _SERIES.sub("", key)
                rivals = [
                    each
                    for name in (bare, f"{bare}m", f"pro{bare}")
                    for each in self._loose.get(name, [])
                ]
                return Card(words[:end] + after, products, rivals)
        return None

    def _products(self, key: str, around: List[str]) -> List[Product]:
        bare, architectures = _SERIES.sub("", key), self._architectures.intersection(around)
        # An RTX 500 Ada is called "RTX 500" too, but "500" and "GTX 500" mean no card.
        if re.fullmatch(r"\d+00", bare) and "rtx" not in key and not architectures:
            return []
        keys = [f"pro{bare}"] if "pro" in around or "blackwell" in around else []
        keys += [f"{key}m", key] if _MOBILE.intersection(around) else [key]
        keys += [f"{key}series"] if re.fullmatch(r"[gr]tx\d\d", key) else []
        for each in keys:
            for listed in (self._exact.get(each, []), self._loose.get(_SERIES.sub("", each), [])):
                fitting = [
                    product
                    for product in listed
                    if architectures <= {product.chip.architecture.lower()}
                ]
                if fitting:
                    return fitting
        return []

    def _is_telling(self, word: Word, cards: List[Card]) -> bool:
        known = self._is_known(word)
        if (
            (_TELLING.search(word.text) and not known)
            or word.text in self._loose
            or word.text in self._architectures
        ):
            return True
        if not cards:
            return not known or word.text in _MOBILE or word.text == "pro"
        return any(
            {p.chip.capability for p in c.rivals} - {p.chip.capability for p in c.products}
            for c in cards
        )


def _words(phrase: str) -> List[Word]:
    found = (("" if match[1] else match[0].lower(), match) for match in _WORD.finditer(phrase))
    return [
        Word("series" if text in ("xx", "x0") else text, *match.span()) for text, match in found
    ]


def _key(words: Iterable[Word]) -> str:
    """Spaces do not count, except between two numbers."""
    return re.sub(
        r"(?<!\d) | (?!\d)", "", " ".join(w.text for w in words if w.text and w.text not in _MAKER)
    )
