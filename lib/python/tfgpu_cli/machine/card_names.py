"""Finds the products that a phrase names, and accounts for each of its other words."""

import re
from itertools import takewhile
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

_MAKER = {"nvidia", "geforce", "corporation"}
# People leave these out or mix them up. "Quadro" stays if it is all that precedes the number.
_SERIES = re.compile(r"^(?:tesla|grid|quadro(?=[a-z])|gtx|gts|gt|rtx)+")
_BRAND = re.compile(r"nvidia|geforce|tesla|grid|quadro|gtx|rtx|gt|titan|jetson")
_MOBILE = {"mobile", "laptop", "notebook"}
_SYNONYMS = {"xx": "series", "x0": "series"}
_CHIP_SUFFIXES = ("", "b", "m", "gl", "glm")
_MOST_WORDS_IN_A_NAME = 7
# Text that says nothing of the chip.
_DETAIL = (
    # A memory size.
    r"\d+(?:\.\d+)? ?(?:[gm]i?b|g)\b"
    # A number of cards.
    r"|\d\d?(?:[x\u00D7](?![x0])| [x\u00D7*] )|(?<!titan )\bx \d\d?\b(?!\.)|\u00D7 ?\d\d?"
    # A virtual GPU's share, as in "V100D-8Q".
    r"|(?<=\d)[a-z]{0,2}(?:-\d)?-\d+[abcq]\b"
    # Trade marks, and facts about the board.
    r"|\((?:r|tm)\)|(?:g?ddr|hbm)\d[ex]?\b|pci-?e ?\d\.\d|rev\.? ?\w\d?\b|with(?= max-q| \d)"
    # The article, which would make an RTX 3050 an RTX 3050 A.
    r"|(?-i:\ba(?= [a-z]))"
)
# A word ends with its number: "GTX1660S" is "gtx1660" and "s".
_WORD = re.compile(
    rf"(?P<detail>{_DETAIL})|nvidia|geforce|(?:ti|super)(?=\d)|[a-z]+\d*|\d+(?:\.\d+)*|[^\W_]+",
    re.IGNORECASE,
)
# What may be a card, a capability, or the label of a number that is neither. The size of a cloud
# instance is such a label: an m4.large has no Tesla M4.
_NUMBER_OR_LABEL = re.compile(
    r"\d\d|^[a-z]?\d|^(?:cuda|cudnn|driver|x?large|medium|small|micro|metal)$"
)


class Chip(NamedTuple):
    """A row of lib/data/gpus.json."""

    name: str
    capability: str
    architecture: str
    last_driver: Optional[int]
    dropped_by: Optional[int]
    open_module_only: bool
    ids: List[str]
    cards: List[str]


class Product(NamedTuple):
    name: str
    chip: Chip


class Word(NamedTuple):
    """A word and its offsets in the phrase. A detail such as a memory size has no `text`."""

    text: str
    start: int
    end: int


class Card(NamedTuple):
    """A card's name in a phrase."""

    # The name, with the known words around it.
    words: List[Word]
    products: List[Product]
    # The products that one more word could make of it, as "Mobile" does of "GTX 780".
    variants: List[Product]

    @property
    def span(self) -> slice:
        return slice(self.words[0].start, self.words[-1].end)


class CardNames:
    """An index of names. `filler` holds the words that never change which chip a name means."""

    def __init__(self, chips: Sequence[Chip], filler: Iterable[str]) -> None:
        self._architectures = {chip.architecture.lower() for chip in chips}
        self._known = {"", "pro", *_MAKER, *_MOBILE, *self._architectures, *map(str.lower, filler)}
        self._by_full_name: Dict[str, List[Product]] = {}
        # Without the series, and also without the architecture.
        self._by_short_name: Dict[str, List[Product]] = {}
        for chip in chips:
            self._index(chip)

    def read(self, phrase: str) -> Tuple[List[Card], List[Word]]:
        """Returns the cards in a phrase, and those other words that could change the answer."""
        rest = _words(phrase)
        cards = []
        others = []
        after_foreign_word = False
        while rest:
            # "Radeon RX 580" is no GTX 580.
            card = self._card_at(rest, needs_brand=after_foreign_word)
            if card:
                cards.append(card)
                rest = rest[len(card.words) :]
            else:
                others.append(rest.pop(0))
            after_foreign_word = card is None
        return cards, [word for word in others if self._matters(word, cards)]

    def first(self, phrase: str) -> Optional[Card]:
        """Returns the card with which the phrase starts."""
        return self._card_at(_words(phrase), needs_brand=False)

    def starting_with(self, phrase: str) -> List[Product]:
        """Returns the products that fit a name which nvidia-smi has cut off."""
        stem = _key(_words(phrase))
        # "NVIDIA GeForce RTX ..." tells nothing.
        if not re.search(r"\d|tit", stem):
            return []
        found = []
        for name, products in self._by_full_name.items():
            if name.startswith(stem):
                found += products
        return found

    def _index(self, chip: Chip) -> None:
        for name in chip.cards:
            product = Product(name, chip)
            words = _words(name)
            self._by_full_name.setdefault(_key(words), []).append(product)
            without_architecture = [word for word in words if word.text not in self._architectures]
            for key in {_key(words), _key(without_architecture)}:
                self._by_short_name.setdefault(_without_series(key), []).append(product)
        for suffix in _CHIP_SUFFIXES:
            self._by_short_name.setdefault(chip.name.lower() + suffix, [Product(chip.name, chip)])

    def _is_known(self, word: Word) -> bool:
        return word.text in self._known or bool(re.fullmatch(r"x\d\d?", word.text))

    def _card_at(self, words: List[Word], needs_brand: bool) -> Optional[Card]:
        """Returns the card with the longest name at the start of the words."""
        before = list(takewhile(self._is_known, words))
        start = len(before)
        if needs_brand and not any(_BRAND.match(word.text) for word in words[: start + 1]):
            return None
        for end in range(min(start + _MOST_WORDS_IN_A_NAME, len(words)), start, -1):
            after = list(takewhile(self._is_known, words[end:]))
            key = _key(words[start:end])
            products = self._products(key, {word.text for word in before + after})
            if products:
                return Card(words[:end] + after, products, self._variants(key))
        return None

    def _variants(self, key: str) -> List[Product]:
        short = _without_series(key)
        variants = []
        for name in (short, f"{short}m", f"pro{short}"):
            variants += self._by_short_name.get(name, [])
        return variants

    def _products(self, key: str, around: Set[str]) -> List[Product]:
        """Returns the products with that name, given the known words around it."""
        architectures = self._architectures & around
        # An RTX 500 Ada is called "RTX 500" too, but "500" and "GTX 500" mean no card.
        is_round_number = re.fullmatch(r"\d+00", _without_series(key))
        if is_round_number and "rtx" not in key and not architectures:
            return []
        for name in _keys_to_try(key, around):
            by_full_name = self._by_full_name.get(name, [])
            by_short_name = self._by_short_name.get(_without_series(name), [])
            for products in (by_full_name, by_short_name):
                fitting = [
                    product
                    for product in products
                    if architectures <= {product.chip.architecture.lower()}
                ]
                if fitting:
                    return fitting
        return []

    def _matters(self, word: Word, cards: List[Card]) -> bool:
        """Whether a word that is part of no name could change which cards are meant."""
        is_known = self._is_known(word)
        if _NUMBER_OR_LABEL.search(word.text) and not is_known:
            return True
        if word.text in self._by_short_name or word.text in self._architectures:
            return True
        if not cards:
            return not is_known or word.text in _MOBILE or word.text == "pro"
        return any(_capabilities(card.variants) - _capabilities(card.products) for card in cards)


def _words(phrase: str) -> List[Word]:
    words = []
    for match in _WORD.finditer(phrase):
        text = match[0].lower()
        if match["detail"]:
            text = ""
        words.append(Word(_SYNONYMS.get(text, text), match.start(), match.end()))
    return words


def _key(words: Iterable[Word]) -> str:
    """Joins words for a lookup. Spaces do not count, except between two numbers."""
    joined = " ".join(word.text for word in words if word.text and word.text not in _MAKER)
    return re.sub(r"(?<!\d) | (?!\d)", "", joined)


def _without_series(key: str) -> str:
    return _SERIES.sub("", key)


def _keys_to_try(key: str, around: Set[str]) -> List[str]:
    keys = []
    if "pro" in around or "blackwell" in around:
        keys.append(f"pro{_without_series(key)}")
    if _MOBILE & around:
        keys.append(f"{key}m")
    keys.append(key)
    if re.fullmatch(r"[gr]tx\d\d", key):
        keys.append(f"{key}series")
    return keys


def _capabilities(products: List[Product]) -> Set[str]:
    return {product.chip.capability for product in products}
