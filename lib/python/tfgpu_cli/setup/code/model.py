"""What a project's code uses."""

from dataclasses import dataclass, field

from tfgpu_cli.setup.reading.files import Location
from tfgpu_cli.setup.reading.listing import Change


@dataclass(frozen=True)
class CellLocation(Location):
    """A line of a notebook's cell. Cells of every kind are counted, from 1."""

    cell: int = 1

    def __str__(self) -> str:
        return f"{self.file}, cell {self.cell}, line {self.line}"


@dataclass(frozen=True)
class Use:
    """A name, at the most telling of the places that use it.

    `is_optional` says that the code may run without it, and `is_deferred` that this is only so
    because the import waits for a call or an ordinary branch. `is_main` is false in side scripts.
    `is_central` says that the project as a whole cannot run without it, where a use that is only
    main may stop one of several programs. `files` is the number of files that use it
    unconditionally.
    """

    name: str
    location: Location
    is_optional: bool
    is_main: bool
    is_deferred: bool = False
    files: int = 1
    is_central: bool = False


@dataclass(frozen=True)
class Code:
    """All the Python files and notebooks of a project. Each list has its most telling use first.

    `imports` are the dotted paths that are imported from outside the project, and `names` those
    that are used from TensorFlow, Keras and NumPy. A Use in `notebooks` or `python_2` is named
    after its file. `files` is the number of files that were read.
    """

    imports: list[Use] = field(default_factory=list)
    names: list[Use] = field(default_factory=list)
    own_modules: frozenset[str] = frozenset()
    notebooks: list[Use] = field(default_factory=list)
    python_2: list[Use] = field(default_factory=list)
    unread: list[Change] = field(default_factory=list)
    files: int = 0
