"""What is asked for."""

from typing import Any, Mapping, NamedTuple, Optional, Tuple


class Request(NamedTuple):
    """The cards, the machine and the user's pins."""

    # Empty for the CPU alone. The search refuses numbers that name no capability.
    capabilities: Tuple[str, ...]
    formula: str = "tensorflow-gpu"
    release: Optional[str] = None
    os: str = "linux"
    driver: Optional[str] = None
    cuda: Optional[str] = None
    cudnn: Optional[str] = None
    source: bool = False
    avx: bool = True
    virtual: Optional[str] = None
    # The members that the user gave for another machine than this one: avx, os, driver, virtual.
    stated: Tuple[str, ...] = ()
    # The major version that an installed keg holds the plan to. It is not stored.
    major: Optional[int] = None
    # Whether a stack that NVIDIA does not support on the cards will do, where no other fits.
    forward_compatible: bool = False

    @property
    def edition(self) -> str:
        """The name of what is installed. It is the key of a stack's `downloads`."""
        return self.formula if self.capabilities else "without-cuda"

    @property
    def name(self) -> str:
        """The formula's name, with its @X.Y if it has one."""
        if self.release:
            return f"{self.formula}@{self.release}"
        return self.formula

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Request":
        known = {key: record[key] for key in cls._fields if record.get(key) is not None}
        known["capabilities"] = tuple(known["capabilities"])
        known["stated"] = tuple(known.get("stated", ()))
        return cls(**known)
