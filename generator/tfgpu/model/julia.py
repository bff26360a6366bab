"""What TensorFlow.jl needs of libtensorflow, for that formula's caveats."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfgpu.files import document
from tfgpu.files.yaml_tree import Problems
from tfgpu.model.stack import System
from tfgpu.model.version import Version


@dataclass(frozen=True, kw_only=True)
class Offer:
    release: Version
    package: Version


@dataclass(frozen=True, kw_only=True)
class Julia:
    source: str
    oldest: Version
    too_new: Version
    offers: Mapping[System, Offer]


def load(matrix: Path, problems: Problems) -> Julia | None:
    """A matrix without the file says nothing of Julia."""
    path = matrix / "bindings/julia.yaml"
    return document.read(path, Julia, problems) if path.exists() else None
