"""A stack: one TensorFlow release with one CUDA, cuDNN and Python, on one system, by one route."""

from dataclasses import dataclass, field
from enum import StrEnum

from tfgpu.files.document import Entries, Items, Record
from tfgpu.files.yaml_tree import NOWHERE, Location
from tfgpu.model.capability import Capability
from tfgpu.model.facts import CondaSpec, Name, PipSpec
from tfgpu.model.version import Version
from tfgpu_keg.kepler import kernels


class Family(StrEnum):
    """A formula together with its @X.Y versions."""

    PYTHON = "tensorflow-gpu"
    LIBRARY = "libtensorflow"


WITHOUT_CUDA = "without-cuda"  # libtensorflow for the CPU alone
# An adapted wheel has the official one's PTX for the first, rewritten for the second.
ADAPTED_FROM = Capability.from_number(kernels.FROM)
ADAPTED_FOR = Capability.from_number(kernels.FOR)


class Route(StrEnum):
    WHEEL = "wheel"
    SOURCE = "source"


class System(StrEnum):
    LINUX = "linux"
    MACOS = "macos"


class Supplier(StrEnum):
    """Where the keg's CUDA and cuDNN libraries come from."""

    PIP = "pip"
    CONDA = "conda"
    ARCHIVES = "archives"


class Level(StrEnum):
    DOCUMENTED = "documented"
    INSPECTED = "inspected"
    INSTALLED = "installed"
    REHEARSED = "rehearsed"
    GPU_VERIFIED = "gpu-verified"


LEVEL_MEANINGS = {
    Level.DOCUMENTED: "The versions agree with upstream's documents. Nothing was run.",
    Level.INSPECTED: (
        "Kernels were read from the binary, or the release's own configure took the variables."
    ),
    Level.INSTALLED: (
        "Installed from its lock; the real CUDA libraries load; the MatMul is right on the CPU."
    ),
    Level.REHEARSED: (
        "Installed, and run on a stand-in driver: each kernel that it loaded had code for the card."
    ),
    Level.GPU_VERIFIED: "The placement probe passed on a real card.",
}


@dataclass(frozen=True, kw_only=True)
class Evidence(Record):
    """How far a stack has been proved. `card` is required for gpu-verified."""

    level: Level
    note: str = ""
    card: str | None = None


@dataclass(frozen=True, kw_only=True)
class Stack(Record):
    """With a `recipe` it is built from source. docs/maintainers/matrix.md describes each key."""

    tensorflow: Version
    cuda: Version
    cudnn: Version
    python: Version
    system: System = System.LINUX
    recipe: Name | None = None
    c_library: bool = False  # the wheel holds the C library
    c_headers: PipSpec | None = None  # the wheel that lends its C headers to one that has none
    libraries: Supplier = Supplier.PIP
    archives: Entries[Name, Name] = field(default_factory=dict)
    pip: Items[PipSpec] = ()
    without: Items[str] = ()
    for_several_cards: Items[Name] = ()  # the NCCL packages, which one card does without
    conda: Items[CondaSpec] = ()
    toolchain: Items[CondaSpec] = ()
    ptxas: Version | None = None  # the later CUDA release whose ptxas is among `pip`
    adapted: bool = False  # the install adapts the wheel for a card of ADAPTED_FOR
    runtime: Version | None = None  # the later release whose wheel computes for this one
    oldest: Capability | None = None  # earlier cards are left to the release's other stacks
    forward_compatible: bool = False  # on request, it is offered for cards later than its CUDA
    evidence: Evidence | None = None
    where: Location = NOWHERE

    @property
    def compiled_release(self) -> Version:
        """The release whose kernels and compiled libraries do the work."""
        return self.runtime or self.tensorflow

    @property
    def route(self) -> Route:
        return Route.SOURCE if self.recipe else Route.WHEEL
