"""The Pythons that each TensorFlow release has a wheel for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tfgpu.files import document
from tfgpu.files.yaml_tree import Problems
from tfgpu.model.stack import Stack, System
from tfgpu.model.version import Version


@dataclass(frozen=True, kw_only=True)
class Pythons:
    source: str = ""
    pythons: Mapping[Version, tuple[Version, ...]] = field(default_factory=dict)

    def of(self, stack: Stack) -> list[Version]:
        others = () if stack.recipe or stack.system is not System.LINUX else self.pythons.get(stack.tensorflow, ())
        return sorted({stack.python, *others})


def load(matrix: Path, problems: Problems) -> Pythons:
    path = matrix / "bindings/python.yaml"
    return (document.read(path, Pythons, problems) if path.exists() else None) or Pythons()
