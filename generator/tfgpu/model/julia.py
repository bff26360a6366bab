"""What TensorFlow.jl needs of libtensorflow, for that formula's caveats."""

from dataclasses import dataclass
from pathlib import Path

from tfgpu.files import document
from tfgpu.files.document import Entries, Record
from tfgpu.files.yaml_tree import Problems
from tfgpu.model.stack import System
from tfgpu.model.version import Version


@dataclass(frozen=True, kw_only=True)
class Offer(Record):
    release: Version
    package: Version


@dataclass(frozen=True, kw_only=True)
class Julia(Record):
    source: str
    oldest: Version
    too_new: Version
    offers: Entries[System, Offer]


def load(matrix: Path, problems: Problems) -> Julia | None:
    """Return what a matrix says of Julia, or None if it lacks the file."""
    return document.read_if_present(matrix / "bindings/julia.yaml", Julia, problems)
