"""The Pythons that each TensorFlow release has a wheel for.

`tfgpu releases` measures them. A matrix from before that command lists them by hand, in
bindings/python.yaml.
"""

from dataclasses import dataclass, field
from pathlib import Path

from tfgpu.files import document, yaml_tree
from tfgpu.files.document import Entries, Items, Record
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import releases
from tfgpu.model.matrix import Matrix
from tfgpu.model.releases import OLDEST_PYTHON
from tfgpu.model.stack import Stack, System
from tfgpu.model.version import Version

_BY_HAND = "bindings/python.yaml"


@dataclass(frozen=True, kw_only=True)
class Pythons(Record):
    source: str = ""
    pythons: Entries[Version, Items[Version]] = field(default_factory=dict)

    def of(self, stack: Stack) -> list[Version]:
        """Return the Pythons that a stack can be installed on, oldest first."""
        if stack.recipe or stack.runtime or stack.system is not System.LINUX:
            return [stack.python]
        return sorted({stack.python, *self.pythons.get(stack.tensorflow, ())})


def load(matrix: Path, problems: Problems) -> Pythons:
    """Return the measured Pythons of each release, or those listed by hand where there are any."""
    listed = _listed_by_hand(matrix, problems)
    measured = {
        number.base: patch.pythons
        for number, patch in releases.load(matrix, problems).items()
        if number.is_final
    }
    return Pythons(source=listed.source, pythons={**measured, **listed.pythons})


def check(folder: Path, matrix: Matrix, problems: Problems) -> None:
    """Report a listed release that the matrix lacks, and a slip such as Python 3.1 for 3.10."""
    listed = _listed_by_hand(folder, problems).pythons
    if not listed:
        return
    root = yaml_tree.parse(folder / _BY_HAND, problems)  # for the line of each release
    if root is None:
        return
    for release, pythons in listed.items():
        where = root.entries["pythons"].entries[release.text].where
        if release not in matrix.tensorflow:
            hint = document.suggestion(release.text, matrix.tensorflow)
            cause = f"{release.text!r} is not under `tensorflow`; add it there, or {hint}"
            problems.add(where, cause)
        for python in pythons:
            if not _is_usable(python):
                problems.add(
                    where,
                    f"{python} is not a Python that stacks use; write X.Y, from {OLDEST_PYTHON} on",
                )


def _is_usable(python: Version) -> bool:
    is_series = len(python.parts) == 2
    return is_series and python.major == OLDEST_PYTHON.major and python >= OLDEST_PYTHON


def _listed_by_hand(matrix: Path, problems: Problems) -> Pythons:
    return document.read_if_present(matrix / _BY_HAND, Pythons, problems) or Pythons()
