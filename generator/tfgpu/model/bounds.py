"""What packages and old code need, and do not declare."""

from dataclasses import dataclass, field
from pathlib import Path

from tfgpu.files import document
from tfgpu.files.document import Entries, Items, Record, Text
from tfgpu.files.yaml_tree import Location, Problems

_PACKAGE = r"[a-z][a-z0-9-]*"
_RANGE = r"(>=|<)\d+(\.\d+)*(,<\d+(\.\d+)*)?"
_NOT_A_SERIES = r"!=\d+\.\d+\.\*"


class Releases(Text):
    pattern = r"(>=|<)\d+\.\d+(,<\d+\.\d+)?"
    form = "a range of series; write it as in >=2.0,<2.5"


class Need(Text):
    pattern = rf"{_PACKAGE}(==SERIES\.\*|{_RANGE})?"
    form = "a package with its bounds; write it as in keras>=2.3,<2.5 or tf-keras==SERIES.*"


class OldReleases(Text):
    pattern = rf"{_PACKAGE}({_RANGE}|{_NOT_A_SERIES}(,{_NOT_A_SERIES})*)?"
    form = "a package with its bounds; write it as in numpy<1.24 or numpy!=1.24.*,!=1.25.*"


class OldPythons(Text):
    pattern = r"<\d+\.\d+"
    form = "an upper bound on Python; write it as in <3.12"


class DottedName(Text):
    pattern = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*"
    form = "a module or a name in one; write it as in numpy.float"


@dataclass(frozen=True, kw_only=True)
class Bound(Record):
    package: str
    tensorflow: Releases | None = None
    needs: Need
    because: str


@dataclass(frozen=True, kw_only=True)
class Removal(Record):
    """Names that old code uses, and the releases that still have them."""

    where: Location
    uses: Items[DottedName]
    needs: Items[OldReleases] = ()
    python: OldPythons | None = None
    because: str


@dataclass(frozen=True, kw_only=True)
class Change(Record):
    """A behaviour that code relies on, and the releases that have it."""

    needs: Items[OldReleases]
    python: OldPythons | None = None
    because: str


@dataclass(frozen=True, kw_only=True)
class Bounds(Record):
    companions: Items[str] = ()
    replaced: Entries[str, str] = field(default_factory=dict)
    bounds: Items[Bound] = ()
    removed: Items[Removal] = ()
    changed: Entries[str, Change] = field(default_factory=dict)

    def by_name(self) -> dict[str, Removal | Change]:
        """Return the entries by the names under which the doctor's signatures refer to them."""
        removals = {str(name): removal for removal in self.removed for name in removal.uses}
        return {**removals, **self.changed}


def load(matrix: Path, problems: Problems) -> Bounds:
    """Return the bounds of a matrix. One without the file has none."""
    table = document.read_if_present(matrix / "bindings/bounds.yaml", Bounds, problems) or Bounds()
    for removal in table.removed:
        if not removal.needs and not removal.python:
            problems.add(removal.where, "removed: this entry bounds nothing; add needs or python")
    return table
