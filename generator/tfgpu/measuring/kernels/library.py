"""The GPU code of one library."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from tfgpu.model.capability import Capability
from tfgpu.model.version import Version


@dataclass(frozen=True, order=True)
class Ptx:
    """Code that the driver compiles for the card, if it knows this `version` of PTX.

    An `exact` target, such as sm_90a, is of no use to later cards. One that is also `family`, such
    as sm_100f, makes an exception for the later cards of its own major number.
    """

    capability: Capability
    version: Version
    exact: bool
    family: bool = False

    @property
    def suffix(self) -> str:
        if self.family:
            return "f"
        if self.exact:
            return "a"
        return ""

    def compiles_for(self, card: Capability) -> bool:
        if self.family:
            return card.runs_machine_code_for(self.capability)
        if self.exact:
            return card == self.capability
        return card >= self.capability


@dataclass(frozen=True)
class Group:
    """The containers that hold the same targets.

    `exact_sm` is the part of `sm` that is built only for that one capability, as sm_90a is.
    """

    sm: tuple[Capability, ...]
    ptx: tuple[Ptx, ...]
    containers: int
    exact_sm: tuple[Capability, ...] = ()

    def has_machine_code_for(self, card: Capability) -> bool:
        return card in self.sm or any(
            card.runs_machine_code_for(sm) for sm in self.sm if sm not in self.exact_sm
        )

    def serves(self, card: Capability) -> bool:
        """Return whether the card can run these containers, given a driver that is new enough."""
        return self.has_machine_code_for(card) or any(ptx.compiles_for(card) for ptx in self.ptx)


@dataclass(frozen=True)
class Library:
    """`name` is the path inside the package. The largest group comes first."""

    name: str
    groups: tuple[Group, ...]

    @classmethod
    def of(cls, name: str, containers: Iterable[Group]) -> Self:
        """Make a library from its containers, each a group of one."""
        groups = [replace(group, containers=count) for group, count in Counter(containers).items()]
        groups.sort(key=lambda group: (-group.containers, group.sm, group.ptx, group.exact_sm))
        return cls(name, tuple(groups))

    @property
    def containers(self) -> int:
        return sum(group.containers for group in self.groups)
