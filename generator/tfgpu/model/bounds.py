"""What packages need beside TensorFlow and do not declare."""

from dataclasses import dataclass, field
from pathlib import Path

from tfgpu.files import document
from tfgpu.files.document import Entries, Items, Record, Text
from tfgpu.files.yaml_tree import Problems


class Releases(Text):
    pattern = r"(>=|<)\d+\.\d+(,<\d+\.\d+)?"
    form = "a range of series; write it as in >=2.0,<2.5"


class Need(Text):
    pattern = r"[a-z][a-z0-9-]*(==SERIES\.\*|(>=|<)\d+(\.\d+)*(,<\d+(\.\d+)*)?)?"
    form = "a package with its bounds; write it as in keras>=2.3,<2.5 or tf-keras==SERIES.*"


@dataclass(frozen=True, kw_only=True)
class Bound(Record):
    package: str
    tensorflow: Releases | None = None
    needs: Need
    because: str


@dataclass(frozen=True, kw_only=True)
class Bounds(Record):
    companions: Items[str] = ()
    replaced: Entries[str, str] = field(default_factory=dict)
    bounds: Items[Bound] = ()


def load(matrix: Path, problems: Problems) -> Bounds:
    """Return the bounds of a matrix. One without the file has none."""
    return document.read_if_present(matrix / "bindings/bounds.yaml", Bounds, problems) or Bounds()
