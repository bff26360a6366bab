"""The Pythons that each TensorFlow release has a wheel for.

`tfgpu releases` measures them. A matrix from before that command lists them by hand in bindings/python.yaml.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfgpu.files import document, yaml_tree
from tfgpu.files.yaml_tree import Problems
from tfgpu.model import releases
from tfgpu.model.matrix import Matrix
from tfgpu.model.releases import OLDEST_PYTHON
from tfgpu.model.stack import Stack, System
from tfgpu.model.version import Version

_BY_HAND = "bindings/python.yaml"


@dataclass(frozen=True, kw_only=True)
class Pythons:
    source: str = ""
    pythons: Mapping[Version, tuple[Version, ...]] = field(default_factory=dict)

    def of(self, stack: Stack) -> list[Version]:
        others = (
            ()
            if stack.recipe or stack.system is not System.LINUX
            else self.pythons.get(stack.tensorflow, ())
        )
        return sorted({stack.python, *others})


def load(matrix: Path, problems: Problems) -> Pythons:
    listed = _listed_by_hand(matrix, problems)
    measured = {
        each.base: patch.pythons
        for each, patch in releases.load(matrix, problems).items()
        if each.is_final
    }
    return Pythons(source=listed.source, pythons={**measured, **listed.pythons})


def check(folder: Path, matrix: Matrix, problems: Problems) -> None:
    """Reports a release that the matrix lacks, and a Python that cannot be meant, such as 3.1 for 3.10."""
    listed = _listed_by_hand(folder, problems).pythons
    tree: Any = yaml_tree.parse(folder / _BY_HAND, problems) if listed else None
    for release, versions in listed.items():
        where = tree.value["pythons"].value[release.text].where
        if release not in matrix.tensorflow:
            hint = document.suggestion(release.text, matrix.tensorflow)
            problems.add(
                where, f"{release.text!r} is not under `tensorflow`; add it there, or {hint}"
            )
        for each in versions:
            if len(each.parts) != 2 or each.major != OLDEST_PYTHON.major or each < OLDEST_PYTHON:
                problems.add(
                    where,
                    f"{each} is not a Python that stacks use; write X.Y, from {OLDEST_PYTHON} on",
                )


def _listed_by_hand(matrix: Path, problems: Problems) -> Pythons:
    path = matrix / _BY_HAND
    return (document.read(path, Pythons, problems) if path.exists() else None) or Pythons()
