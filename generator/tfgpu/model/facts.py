"""What is known about cards, drivers, CUDA, cuDNN and TensorFlow. Each fact names its sources."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from packaging.requirements import InvalidRequirement, Requirement

from tfgpu.files.document import Count, Items, Record, Text
from tfgpu.files.yaml_tree import NOWHERE, Location
from tfgpu.model.capability import Capability
from tfgpu.model.version import Version


class Name(Text):
    """A name that is safe as part of a file name."""

    pattern = r"[a-z0-9][a-z0-9._-]{0,79}"
    form = (
        "a name; use lower-case letters, digits, '.', '_' and '-', "
        "starting with a letter or a digit"
    )


class TapName(Text):
    pattern = r"[a-z0-9][a-z0-9_-]*/[a-z0-9][a-z0-9_-]*"
    form = "a tap's name; write it as in org/tfgpu"


class Sha256(Text):
    pattern = r"[0-9a-f]{64}"
    form = "a SHA-256 checksum; give its 64 lower-case hexadecimal digits"


class Url(Text):
    pattern = r"https?://\S+"
    form = "an http(s) address"


class CondaSpec(Text):
    """A requirement that cannot pass for an option, or name a URL or a channel."""

    pattern = r"[A-Za-z0-9_][A-Za-z0-9._-]*( ?[<>=!~][A-Za-z0-9._*,<>=!~+ -]*)?"
    form = "a requirement; write it as in numpy<2 or python=3.12"


class PipSpec(CondaSpec):
    form = "a requirement; write it as in numpy<2 or six==1.17.0"

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            Requirement(text)
        except InvalidRequirement:
            raise ValueError(f"{text!r} is not {cls.form}") from None
        return super().parse(text)


class Virtual(StrEnum):
    """A kind of machine that is not the card's only owner."""

    WSL2 = "wsl2"
    VGPU = "vgpu"


@dataclass(frozen=True, kw_only=True)
class Fact(Record):
    source: Items[Name]
    where: Location = NOWHERE

    def faults(self) -> Iterator[str]:
        """Yield what is wrong with the entry, although each key has the right form."""
        if not self.source:
            yield "source is empty; name where this fact comes from"


@dataclass(frozen=True, kw_only=True)
class Baseline(Fact):
    """The machine that locks are resolved for, whichever one makes them."""

    glibc: Version
    macos: Version
    driver_cuda: Version


@dataclass(frozen=True, kw_only=True)
class Card(Fact):
    """The cards of one compute capability."""

    architecture: str
    examples: str = ""
    instead: str | None = None


@dataclass(frozen=True, kw_only=True)
class DriverBranch(Fact):
    """A branch of NVIDIA's driver. From `dropped_by` on, none drives the cards it is `last_for`."""

    last_for: Items[str] = ()
    dropped_by: Count | None = None


@dataclass(frozen=True, kw_only=True)
class Cuda(Fact):
    oldest: Capability
    newest: Capability
    lacks: Items[Capability] = ()
    oldest_driver: Version
    own_driver: Version | None = None
    ptx: Version | None = None
    pip: Items[PipSpec] = ()
    memory_growth: Items[Capability] = ()

    @property
    def full_driver(self) -> Version:
        """The first driver that knows this release's PTX and its newest cards."""
        return self.own_driver or self.oldest_driver

    def targets(self, capability: Capability) -> bool:
        return self.oldest <= capability <= self.newest and capability not in self.lacks


@dataclass(frozen=True, kw_only=True)
class Cudnn(Fact):
    oldest: Capability


@dataclass(frozen=True, kw_only=True)
class FaultyPackage(Fact):
    """Releases of a locked package that are wrong for the capability `oldest` and later ones.

    They run from `first` to before `mended`.
    """

    first: Version
    mended: Version
    oldest: Capability
    what: str

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        if self.mended <= self.first:
            yield (
                f"no release lies from {self.first} to before {self.mended}; "
                "`mended` has to be later than `first`"
            )


@dataclass(frozen=True, kw_only=True)
class DriverFloor(Fact):
    driver: Version
    because: str


@dataclass(frozen=True, kw_only=True)
class ReportedFailure(Fact):
    """A failure of the official wheel that users report, and that cannot be rehearsed.

    It hits the capability `oldest` and later ones, or a `virtual` kind of machine.
    """

    oldest: Capability | None = None
    virtual: Items[Virtual] = ()
    what: str

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        if not self.oldest and not self.virtual:
            yield (
                "reported_failure does not say who is hit; "
                "add `oldest: CAPABILITY` or `virtual: wsl2`"
            )


@dataclass(frozen=True, kw_only=True)
class Release(Fact):
    """A TensorFlow release.

    `published`: an index has its package.
    `avx`: its wheel needs a CPU with AVX.
    `left_out`: why it has no stack.
    `needs_cuda`: its wheel is linked to CUDA, and does not load without it.
    `nccl_lacks_ptx`: its only kernels without PTX are NCCL's, and it starts on a card that those
    do not serve.
    """

    package: Name = Name("tensorflow")  # noqa: RUF009 (a Name is a str)
    published: bool = True
    avx: bool = True
    driver_floor: DriverFloor | None = None
    reported_failure: ReportedFailure | None = None
    left_out: str | None = None
    needs_cuda: bool = False
    nccl_lacks_ptx: bool = False


@dataclass(frozen=True, kw_only=True)
class Archive(Fact):
    """A download that Homebrew fetches.

    Without `sha256`, `tfgpu lock` measures it. `size` is in bytes.
    """

    url: Url
    sha256: Sha256 | None = None
    size: Count | None = None

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True, kw_only=True)
class Advice(Fact):
    """More words for a refusal.

    They apply to the releases before `before`, on the capability `oldest` and later ones.
    """

    before: Version
    oldest: Capability
    text: str
