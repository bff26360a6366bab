"""What old code needs of its packages and of Python. `setup` and `doctor` share this table."""

import functools
from typing import Dict, Iterable, List, NamedTuple, Optional, Tuple

from tfgpu_cli import data
from tfgpu_cli.releases import Specifier


class Removal(NamedTuple):
    """Names that a later release has removed. The head of `removed` in bounds.yaml has more.

    `needs` are requirements as pip reads them. `python` is a specifier such as "<3.12".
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


@functools.lru_cache(maxsize=None)
def _removals_by_name() -> Dict[str, Removal]:
    by_name = {}
    for entry in data.load("bounds")["removed"]:
        removal = Removal(
            tuple(entry["uses"]), tuple(entry["needs"]), entry["python"], entry["because"]
        )
        for name in removal.uses:
            by_name[name] = removal
    return by_name
