"""Which package gives a module. A name that is not in the tables is never guessed."""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

_SEEN = "*"
_NO_PACKAGE = "-"


def package_for(module: str) -> str | None:
    """Returns the package that is best known for a dotted module, or None for an unknown one."""
    return next(iter(providers(module)), None)


def providers(module: str) -> list[str]:
    """Returns all the well-known packages that give a dotted module, the usual one first."""
    return list(_longest_entry(module) or ())


@functools.cache
def is_known(module: str) -> bool:
    """Returns whether a module is a well-known one, whether or not the index has it."""
    return _longest_entry(module) is not None or is_ever_standard(module)


def needs_compiler_or_system(package: str) -> bool:
    """Returns whether a package is not to be installed unasked. `why_not_unasked` says why."""
    return why_not_unasked(package) is not None


def why_not_unasked(package: str) -> str | None:
    """Returns words that follow the package's name, such as "has to be compiled"."""
    return _demanding().get(canonicalize_name(package))


def is_standard(module: str, python: str) -> bool:
    """Returns whether the standard library of a Python, such as "3.8", has a dotted module."""
    top = module.partition(".")[0]
    if top in _changing():
        return python in _changing()[top]
    return top in sys.stdlib_module_names


def is_ever_standard(module: str) -> bool:
    """Returns whether the standard library of any Python has a module, Python 2's included."""
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or top in _changing()


def _longest_entry(module: str) -> tuple[str, ...] | None:
    table = _providers()
    while module and module not in table:
        module = module.rpartition(".")[0]
    return table.get(module)


@functools.cache
def _providers() -> dict[str, tuple[str, ...]]:
    return {
        module: tuple(word.removesuffix(_SEEN) for word in packages if word != _NO_PACKAGE)
        for module, packages in _rows("modules.txt")
    }


@functools.cache
def _demanding() -> dict[str, str]:
    rows = _rows("demanding_packages.txt")
    return {package: why for why, packages in rows for package in packages}


@functools.cache
def _changing() -> dict[str, SpecifierSet]:
    rows = _rows("standard_modules.txt")
    return {module: SpecifierSet(pythons) for pythons, names in rows for module in names}


def _rows(file: str) -> Iterator[tuple[str, list[str]]]:
    """Yields the key and the words of each row. An indented line continues the row above."""
    text = Path(__file__).with_name(file).read_text(encoding="utf-8")
    for line in text.replace("\n ", " ").splitlines():
        if line and not line.startswith("#"):
            key, _, words = line.partition(":")
            yield key, words.split()
