"""What old code needs of its packages and of Python. `setup` and `doctor` share this table."""

import functools
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Tuple

from tfgpu_cli import data
from tfgpu_cli.releases import Specifier


class Removal(NamedTuple):
    """Names that a later release has removed. The head of `removed` in bounds.yaml has more.

    `needs` are requirements as pip reads them. `python` is a specifier such as "<3.12". `uses` is
    empty where it is a behaviour that has gone, and not a name.
    """

    uses: Tuple[str, ...]
    needs: Tuple[str, ...]
    python: Optional[str]
    because: str

    def allows_python(self, python: str) -> bool:
        """Returns whether the names can be had on a Python such as "3.11"."""
        return not self.python or python in Specifier(self.python)


def removals(names: Iterable[str]) -> Dict[Removal, List[str]]:
    """Returns the entries that apply to code with these dotted names, each with its own of them.

    A name is written in full, as in "numpy.float" or "sklearn.externals.joblib.load".
    """
    found: Dict[Removal, List[str]] = {}
    for name in names:
        removal = removal_of(name)
        if removal:
            found.setdefault(removal, []).append(name)
    return found


def removal_of(name: str) -> Optional[Removal]:
    """Returns the entry for a dotted name, or else that of the nearest module around it."""
    by_name = _removals_by_name()
    while name and name not in by_name:
        name = name.rpartition(".")[0]
    return by_name.get(name)


def named(key: str) -> Optional[Removal]:
    """Returns the entry of `changed` with this key, or that of `removed` with this name."""
    entry = data.load("bounds")["changed"].get(key)
    if entry:
        return _removal(entry)
    return removal_of(key)


def upper_bound_on(package: str) -> Optional[Removal]:
    """Returns the entry of `bounds` that keeps a package itself below some release."""
    for entry in data.load("bounds")["bounds"]:
        if entry["package"] == package and entry["needs"].startswith(f"{package}<"):
            return Removal((), (entry["needs"],), None, entry["because"])
    return None


def _removal(entry: Dict[str, Any]) -> Removal:
    uses = entry.get("uses", ())
    return Removal(tuple(uses), tuple(entry["needs"]), entry["python"], entry["because"])


@functools.lru_cache(maxsize=None)
def _removals_by_name() -> Dict[str, Removal]:
    by_name = {}
    for entry in data.load("bounds")["removed"]:
        removal = _removal(entry)
        for name in removal.uses:
            by_name[name] = removal
    return by_name
